// Ints to which a loop only adds small amounts, such as counts. One that is far from overflowing as
// a strip of iterations begins needs no check within it, and LLVM can then add in any order.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

struct Tallies {
  /// For an innermost loop, in strips of at most limits::operationsPerPoll operations.
  explicit Tallies(const Loop &loop);

  /// Whether all are far from overflowing. `variables` are like the arguments of the loop's header.
  mlir::Value haveRoom(mlir::ImplicitLocOpBuilder &builder, mlir::ValueRange variables) const;

  /// The additions to those that start small, if the loop runs at most limits::operationsPerBlock.
  static llvm::SmallVector<mlir::Operation *> safeInKernel(const Loop &loop);

  llvm::SmallVector<unsigned> numbers;
  llvm::SmallVector<mlir::Operation *> additions;
};

} // namespace pvjit
