// Makes a kernel take a long block of iterations, a few lanes at a time. When many lanes have left
// its inner loop, the rest wait while those are given the next iterations.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

/// The kernel has one outermost loop, and no effect but to fill so many words of its buffer. In the
/// word after them it says whether this paid: whether its lanes ran for `leastSteps` between
/// refills.
void refillLanes(mlir::func::FuncOp kernel, unsigned lanes, unsigned words, int64_t leastSteps);

} // namespace pvjit
