// Extends SafeRange to checks that depend on the positions of inner loops, by interval arithmetic.
// Such a check holds for the whole nest or not at all, so only exact intervals are worth having:
// those of expressions in which no position counts twice.
#pragma once

#include "SafeRange.h"

namespace pvjit {

class NestRange {
public:
  NestRange(const Loop &loop, Slopes &slopes);

  bool canCover(mlir::Operation *op);
  /// Whether, besides, the program is unlikely to skip the op where it would fail.
  bool shouldCover(mlir::Operation *op);
  /// Call it after every SafeRange::cover, which may leave out the borders.
  void cover(mlir::Operation *op, SafeRange &range);

private:
  /// The positions that a value depends on, as bits. Nothing if it has no exact interval.
  using Positions = std::optional<uint64_t>;
  struct Interval {
    mlir::Value lowest;
    mlir::Value highest;
  };

  Positions positionsOf(mlir::Value value);
  Positions computePositions(mlir::Value value);
  /// If the value is the item of an inner loop over a range with step 1, that range.
  py::RangeLengthOp rangeOfItem(mlir::Value value);
  Interval intervalOf(mlir::Value value, SafeRange &range);
  Interval computeInterval(mlir::Value value, SafeRange &range);

  const Loop &loop;
  Slopes &slopes;
  /// The length of the inner loop of each position.
  llvm::MapVector<mlir::Value, mlir::Value> lengths;
  llvm::DenseMap<mlir::Value, Positions> positions;
  llvm::DenseMap<mlir::Value, Interval> intervals;
};

/// The checks in a loop that SafeRange or NestRange should cover.
llvm::SetVector<mlir::Operation *> coverableChecks(const Loop &loop, Slopes &slopes);
void coverChecks(llvm::ArrayRef<mlir::Operation *> checks, const Loop &loop, Slopes &slopes,
                 SafeRange &range);

} // namespace pvjit
