// Rows that the lanes walk along in an inner loop, each its own, as in `a[i, k]`. Their elements
// are far apart, so a block copies them side by side into scratch memory, and back if it wrote
// them.
#pragma once

#include "pvjit/Analysis/Dependences.h"
#include "pvjit/Analysis/NestRange.h"

namespace pvjit {

struct LaneRow {
  /// All its accesses are to this element.
  Access element;
  /// The axis whose index differs between lanes. The walk is along the last.
  unsigned axis;
  /// The loop that walks it.
  const Loop *walker;
  bool isRead = false, isWritten = false;

  /// Before its check.
  mlir::Value index() const { return element.indices.back().getDefiningOp()->getOperand(0); }
};

/// The row that an access is part of, if copying it is right and is likely to pay.
std::optional<LaneRow> findRow(const Access &access, const Loop &loop, Slopes &slopes,
                               Dependences &dependences,
                               const llvm::SetVector<mlir::Operation *> &coveredChecks);

} // namespace pvjit
