// Indices that are clamped to an array, or wrap around it, such as `min(i + 1, n - 1)` and
// `(i + 1) % n`. Away from the borders of a loop they are plain, and so lanes read neighbours.
#pragma once

#include "pvjit/Analysis/NestRange.h"

namespace pvjit {

class Borders {
public:
  Borders(const Loop &loop, Slopes &slopes);

  /// Narrows the range to the iterations in which each of `inside` holds.
  void exclude(SafeRange &range) const;

  /// For each clamp or remainder, the value that it is equal to in those iterations.
  llvm::DenseMap<mlir::Value, mlir::Value> inside;

private:
  /// `moving` is at least, or at most, `limit + offset`. No limit is 0.
  struct Bound {
    mlir::Value moving, limit;
    bool isUpper;
    int64_t offset = 0;
  };

  /// 1 or -1 if each iteration adds that to it, whatever inner loops add. Else 0.
  int directionOf(mlir::Value value) const;
  /// The plain value behind an index, or null.
  mlir::Value settle(mlir::Value index);
  mlir::Value settleClamp(py::SelectOp select);
  bool isLoopsExtent(mlir::Value value) const;

  const Loop &loop;
  Slopes &slopes;
  llvm::SmallVector<Bound> bounds;
};

} // namespace pvjit
