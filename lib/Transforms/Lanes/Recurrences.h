// Variables that each iteration computes cheaply from their last values, such as the state of a
// random generator or a phase. A kernel runs those steps first, one after another, and the library
// calls that depend on them can then have lanes.
#pragma once

#include "pvjit/Analysis/Slopes.h"

namespace pvjit {

struct Recurrences {
  Recurrences() = default;
  /// Takes those that some call depends on. `isScalar` ops that need nothing else join them.
  Recurrences(const Loop &loop, Slopes &slopes,
              llvm::function_ref<bool(mlir::Operation *)> isScalar);

  bool contains(mlir::Value value) const {
    return variables.contains(value) || steps.contains(value.getDefiningOp());
  }

  /// Each with its next value.
  llvm::MapVector<mlir::Value, mlir::Value> variables;
  /// In the loop's order.
  llvm::SetVector<mlir::Operation *> steps;
};

/// Whether it becomes a call of libm or of one of NumPy's loops.
bool isLibraryCall(mlir::Operation *op);

} // namespace pvjit
