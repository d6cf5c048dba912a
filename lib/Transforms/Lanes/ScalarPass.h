// A copy of the loop that takes from the kernel's records whatever the kernel has computed. Its
// checks exit as the loop's own do.
#pragma once

#include "LaneKernel.h"

namespace pvjit {

/// Writes the loop that does the rest of the iterations from `first` up to `end`. Returns its
/// header, which takes the loop's variables. When it is done it passes them and `extra` to `next`.
mlir::Block *writeScalarPass(LanePlan &plan, SafeRange &range, LaneKernel &kernel,
                             mlir::Value buffer, mlir::Value first, mlir::Value end,
                             mlir::Block *next, mlir::ValueRange extra);

} // namespace pvjit
