// A py.remember in a kernel. Lanes run out of order and may be given up, so each only records what
// it last remembered, and the caller remembers that afterwards.
#pragma once

#include "LanePlan.h"

namespace pvjit {

class LaneMemory {
public:
  /// Takes words of the kernel's buffer from `wordCount` on.
  LaneMemory(LanePlan &plan, unsigned &wordCount);

  void open(mlir::ImplicitLocOpBuilder &kernel, mlir::Value buffer, mlir::Value lane) const;
  void record(mlir::ImplicitLocOpBuilder &kernel, py::RememberOp op, mlir::Value value,
              mlir::Value buffer, mlir::Value lane) const;
  /// For a scalar pass: remembers what one lane did in an inner loop.
  void recallLane(mlir::ImplicitLocOpBuilder &caller, const Loop &inner, mlir::Value buffer,
                  mlir::Value lane) const;
  /// For a kernel that does the whole body: remembers what the last of `count` lanes did.
  void recallBlock(mlir::ImplicitLocOpBuilder &caller, mlir::Value buffer, mlir::Value count) const;

private:
  struct Variable {
    /// The word that says which of the types a lane recorded, from 1, or 0 for none.
    unsigned tag = 0;
    /// Each with the word at which its value is.
    llvm::MapVector<mlir::Type, unsigned> types;
    /// Whether every lane records it.
    bool isCertain = false;
    /// Whether all lanes record it at once, and the same value too. The first then stands for all.
    bool isInStep = true, isUniform = true;

    bool needsTag() const { return !isCertain || types.size() > 1; }
  };
  using Key = std::pair<const Loop *, unsigned>;

  bool isInStep(mlir::Block *block) const;
  bool isUniform(mlir::Value value, unsigned depthLeft = 8) const;
  Key keyOf(py::RememberOp op) const;
  /// Goes on to `done`, or if the lane recorded nothing leaves the builder in a new block.
  static void recall(mlir::ImplicitLocOpBuilder &caller, unsigned number, const Variable &variable,
                     mlir::Value buffer, mlir::Value lane, mlir::Block *done);

  LanePlan &plan;
  llvm::MapVector<Key, Variable> variables;
};

} // namespace pvjit
