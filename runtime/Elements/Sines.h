// float64 sin and cos on blocks, with glibc's bits. Its result is the correctly rounded one unless
// the true value is near a tie, so vector code that is more precise can stand in for all the
// others.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>

namespace pvjit {

enum class Wave : uint8_t { Sine, Cosine };

using BlockFunction = llvm::function_ref<void(const double *from, double *to, int64_t count)>;

/// Whether `own` gives just what the C library does, also where that is not correctly rounded.
bool isLibms(Wave wave, BlockFunction own);

/// Leaves the doubtful elements to `own`. The two blocks are the same or apart. Of the flags
/// that NumPy warns of by default, it raises those that `own` would.
void guardedWave(Wave wave, const double *from, double *to, int64_t count, BlockFunction own);

} // namespace pvjit
