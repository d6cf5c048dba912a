// The settings of the floating-point unit that native code takes for granted.
#pragma once

#include <cfenv>
#include <cstdint>
#include <emmintrin.h>

namespace pvjit::cpython {

/// Rounding to nearest, with subnormal numbers. Constants are folded in it. One addition tells, and
/// takes a fraction of the time that reading the control register does.
inline bool hasUsualFloatMode() {
  constexpr float ulp = 0x1p-23F, tiny = 0x1p-149F;
  __m128 sums = _mm_set_ps(1, -1, tiny, 0);
  asm volatile("addps %1, %0" : "+x"(sums) : "x"(_mm_set_ps(0.75F * ulp, -0.75F * ulp, tiny, 0)));
  __m128 usual = _mm_set_ps(1 + ulp, -1 - ulp, 2 * tiny, 0);
  return _mm_movemask_epi8(_mm_cmpeq_epi32(_mm_castps_si128(sums), _mm_castps_si128(usual))) ==
         0xFFFF;
}

/// Vector lanes may compute what CPython would have skipped, which must not raise SIGFPE.
/// `feenableexcept` sets both control words, and the x87's is much the quicker to read.
inline bool trapsFloatExceptions() {
  // It is stored below the red zone, since a local would cost the caller its tail call.
  uint32_t control = 0;
  asm volatile("lea -136(%%rsp), %%rsp; fnstcw (%%rsp); movzwl (%%rsp), %0; lea 136(%%rsp), %%rsp"
               : "=r"(control));
  return (~control & FE_ALL_EXCEPT) != 0;
}

} // namespace pvjit::cpython
