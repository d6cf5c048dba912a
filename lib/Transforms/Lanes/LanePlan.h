// What part of a loop's body can run for many iterations at once.
//
// If the iterations are independent the kernel does the whole body, and holds its stores back until
// every check has passed. Otherwise it computes what depends on neither the loop's variables nor
// its stores, and a scalar pass does the rest in order. Each value sees the same operations either
// way.
#pragma once

#include "../Loops/Dependences.h"

namespace pvjit {

/// An element that each lane keeps to itself until the end of the block.
struct Cell {
  Access element;
  bool isRead = false;
};

class LanePlan {
public:
  explicit LanePlan(const Loop &loop);
  LanePlan(const LanePlan &) = delete;
  LanePlan &operator=(const LanePlan &) = delete;

  bool isWhole() const { return whyNotWhole.empty(); }
  bool hasLanes(mlir::Operation *op) const {
    return blocks.contains(op->getBlock()) && !scalarOps.contains(op);
  }
  bool hasLanes(mlir::Value value) const;
  /// The number of the cell that a load or store uses.
  std::optional<size_t> cellOf(const Access &access) const;

  const Loop &loop;
  Slopes slopes;
  std::optional<Dependences> dependences;
  llvm::SetVector<mlir::Operation *> coveredChecks;
  /// Why it needs a scalar pass, or "".
  llvm::StringRef whyNotWhole;
  /// The blocks that the kernel has.
  Blocks blocks;
  std::vector<Cell> cells;

private:
  llvm::StringRef planWhole();
  llvm::StringRef findCells();
  bool isUnchanged(const Access &load);
  void divide(const llvm::DenseSet<mlir::Operation *> &excluded);
  bool divideOnce(llvm::DenseSet<mlir::Block *> &scalarBlocks);
  bool needsScalarPass(const Loop &part) const;

  llvm::DenseSet<mlir::Operation *> scalarOps;
  llvm::DenseSet<mlir::Value> scalarArguments;
};

/// What a kernel leaves out because it only serves exits.
bool onlyServesExits(mlir::Operation *op);
/// The values that branches pass to a block's argument.
llvm::SmallVector<mlir::Value> incomingValues(mlir::BlockArgument argument);

struct LaneCosts {
  unsigned lanes;
  /// Rough cycles for each iteration.
  double scalar;
  double vector;
  /// With fewer iterations left than this, scalar code is quicker.
  unsigned fewestIterations;
  /// Likewise for the lanes that are still busy in an inner loop.
  unsigned fewestBusy;
};

/// For the loop as it is, in which LLVM may yet vectorise the innermost loops.
double scalarCost(const Loop &loop);
double assumedIterations(const Loop &loop);
LaneCosts estimateCosts(LanePlan &plan, unsigned vectorBytes);

} // namespace pvjit
