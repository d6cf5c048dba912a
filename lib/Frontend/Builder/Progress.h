// How far the interpretation of one native function has got, over all its paths.
#pragma once

#include "Frontend/FrontendTuning.h"
#include "Values.h"

#include <map>
#include <set>

namespace pvjit::frontend {

/// What unwinding needs of the code that is walking a frame.
class FrameWalker {
public:
  virtual ~FrameWalker() = default;
  virtual void leaveLoops() = 0;
  virtual void jump(unsigned instruction) = 0;
};

class Progress {
public:
  /// `direct` is the function, if it is one that is called directly and not the entry.
  explicit Progress(std::optional<ObjectId> direct) : direct(direct) {}

  std::optional<ObjectId> directFunction() const { return direct; }

  /// One for each running frame.
  ArrayRef<FrameWalker *> walkers() const { return frameWalkers; }
  void pushWalker(FrameWalker *walker) { frameWalkers.push_back(walker); }
  FrameWalker *popWalker() { return frameWalkers.pop_back_val(); }

  /// A generator's blocks are walked once from each block where it resumes. This is that block.
  unsigned pass() const { return resumedBlock; }
  void startPass(unsigned block) { resumedBlock = block; }

  /// Whether the current instruction has seldom run, as far as is known.
  bool isCold() const { return cold; }
  void setCold(bool isCold) { cold = isCold; }

  void noteInlined(ObjectId function, size_t instructions) {
    inlined.insert(function);
    inlinedSize += instructions;
  }
  bool hasInlined(ObjectId function) const { return inlined.contains(function); }
  size_t inlinedInstructions() const { return inlinedSize; }

  /// How many operations have been left to code that may be Python's.
  unsigned callsOut() const { return outward; }
  void noteCallOut() { ++outward; }
  /// Those, and the direct calls of functions that have some.
  unsigned fallibleCalls() const { return fallible; }
  void noteFallibleCall() { ++fallible; }

  /// Where an integer operator that can grow came from.
  std::optional<SiteKey> siteOf(mlir::Operation *op) const {
    auto found = sites.find(op);
    return found == sites.end() ? std::nullopt : std::optional(found->second);
  }
  void noteSite(mlir::Operation *op, SiteKey site) { sites[op] = site; }

private:
  std::optional<ObjectId> direct;
  SmallVector<FrameWalker *> frameWalkers;
  unsigned resumedBlock = 0;
  bool cold = false;
  std::set<ObjectId> inlined;
  size_t inlinedSize = 0;
  unsigned outward = 0, fallible = 0;
  llvm::DenseMap<mlir::Operation *, SiteKey> sites;
};

/// What the native functions of one module share.
class ModuleIndex {
public:
  unsigned nextAllocationSite() { return allocationSites++; }

  /// A native function, a function that is inlined in it, which of its frames, and a variable.
  using Variable = std::tuple<std::optional<ObjectId>, ObjectId, int64_t, unsigned>;
  unsigned numberOf(const Variable &remembered) {
    return variables.try_emplace(remembered, variables.size()).first->second;
  }

  void noteDirectCall(ObjectId function) { callees.insert(function); }
  ArrayRef<ObjectId> directCallees() const { return callees.getArrayRef(); }

  void noteState(size_t values, bool isInLoop) {
    excessValues += (values - std::min(values, tuning::plainStateSize)) *
                    (isInLoop ? tuning::loopStateWeight : 1);
  }
  /// Register allocation is quadratic in the number of values that are live across many exits.
  bool hasTooManyValues() const { return excessValues > tuning::excessStateValues; }

private:
  size_t excessValues = 0;
  unsigned allocationSites = 0;
  std::map<Variable, unsigned> variables;
  llvm::SetVector<ObjectId> callees;
};

} // namespace pvjit::frontend
