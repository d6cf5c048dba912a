// Extends SafeRange to checks that depend on the positions of inner loops, by interval arithmetic.
// Such a check holds for the whole nest or not at all, so only exact intervals are worth having:
// those of expressions in which no position counts twice.
#pragma once

#include "pvjit/Analysis/SafeRange.h"

namespace pvjit {

class NestRange {
public:
  NestRange(const Loop &loop, Slopes &slopes);

  /// Lets it bound what is read from an index array, by looking at the whole array once. The nest
  /// must then keep the GIL, and run no signal handler.
  void allowIndexArrays() { allowsIndexArrays = true; }
  bool hasReadIndexArray() const { return !largest.empty(); }
  /// Whether the length of a counted loop inside the nest has a bound, and that bound.
  bool canBound(const Loop &inner);
  mlir::Value longestRun(const Loop &inner, SafeRange &range);

  struct Interval {
    mlir::Value lowest;
    mlir::Value highest;
  };
  bool hasInterval(mlir::Value value) { return bool(positionsOf(value)); }
  Interval intervalOf(mlir::Value value, SafeRange &range);
  /// Whether it has an interval, and takes the same values in each iteration of the outer loop.
  bool isAlikeInEachIteration(mlir::Value value) { return positionsOf(value).value_or(1) % 2 == 0; }

  bool canCover(mlir::Operation *op);
  /// The checks that this or SafeRange can cover, and that the program is unlikely to skip where
  /// they would fail.
  llvm::SetVector<mlir::Operation *> coverableChecks();
  void coverChecks(llvm::ArrayRef<mlir::Operation *> checks, SafeRange &range);

private:
  bool shouldCover(mlir::Operation *op);
  void cover(mlir::Operation *op, SafeRange &range);

  /// The positions that a value depends on, as bits. Nothing if it has no exact interval.
  using Positions = std::optional<uint64_t>;

  bool readsIndexArray(py::LoadOp load) const;
  Positions positionsOf(mlir::Value value);
  Positions computePositions(mlir::Value value);
  /// If the value is the item of an inner loop over a range with step 1, that range.
  py::RangeLengthOp rangeOfItem(mlir::Value value);
  Interval computeInterval(mlir::Value value, SafeRange &range);

  const Loop &loop;
  Slopes &slopes;
  /// The length of the inner loop of each position.
  llvm::MapVector<mlir::Value, mlir::Value> lengths;
  llvm::DenseMap<mlir::Value, Positions> positions;
  llvm::DenseMap<mlir::Value, Interval> intervals;
  bool allowsIndexArrays = false;
  /// By index array.
  llvm::DenseMap<mlir::Value, mlir::Value> largest;
};

inline llvm::SetVector<mlir::Operation *> coverableChecks(const Loop &loop, Slopes &slopes) {
  return NestRange(loop, slopes).coverableChecks();
}

} // namespace pvjit
