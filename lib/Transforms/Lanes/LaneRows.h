// Rows or columns that the lanes walk along in inner loops, each its own, as in `a[i, k]`. A block
// copies them side by side into scratch memory. There the lanes use whole vectors, and may write
// before every check has passed. What they wrote is then copied back.
#pragma once

#include "pvjit/Analysis/Dependences.h"
#include "pvjit/Analysis/NestRange.h"

namespace pvjit {

struct LaneRow {
  struct Walk {
    Access access;
    /// The innermost loop around it, if its index varies.
    const Loop *walker;
    /// Its place along the row, before any check that moves with it.
    mlir::Value index;
  };

  /// The first has a walker.
  llvm::SmallVector<Walk> walks;
  /// The axis whose index differs between lanes, and the one that they walk along.
  unsigned axis, along;
  /// The indices, on the former, at which the loop reads the array elsewhere. No lane may have one.
  llvm::SmallVector<mlir::Value> avoided;

  const Access &element() const { return walks.front().access; }
  bool isColumn() const { return axis + 1 == element().indices.size(); }
  bool isRead() const;
  bool isWritten() const;
};

/// The row that an access is part of, if copying it is right and is likely to pay.
std::optional<LaneRow> findRow(const Access &access, const Loop &loop, Slopes &slopes,
                               Dependences &dependences,
                               const llvm::SetVector<mlir::Operation *> &coveredChecks);

} // namespace pvjit
