// The arrays that an iteration of a loop makes, uses only by their elements, and drops. No Python
// code can see one unless the iteration exits, so a kernel keeps it in scratch memory.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

class PrivateArrays {
public:
  /// It finds none unless all that the loop makes are private.
  explicit PrivateArrays(const Loop &loop);

  /// Whether it is such an array, a view of one, or a state or the like that holds one.
  bool contains(mlir::Value value) const { return values.contains(value); }
  bool isAccess(mlir::Operation *op) const;
  /// Whether a kernel cannot have the op, for the objects or the memory that it needs.
  bool needsObjects(mlir::Operation *op) const;

  llvm::SetVector<mlir::Value> values;
  llvm::SmallVector<mlir::Operation *> allocations;

private:
  bool follow(mlir::OpOperand &use, const Loop &loop);
  bool isUnmixed(mlir::Value value) const;
};

} // namespace pvjit
