// Transforms a perfect affine nest as a schedule says.
#pragma once

#include "Schedule.h"

namespace pvjit {

/// False if the nest's bounds do not allow it, and then the block is of no more use.
bool applySchedule(const Schedule &schedule, mlir::Block &nest, bool isRectangular);

} // namespace pvjit
