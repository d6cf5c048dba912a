// libm's commonest functions for all the lanes of a kernel at once.
#include "Rounded.h"
#include "RuntimeTuning.h"

#include "pvjit/Runtime/Helpers/Helpers.h"

namespace pvjit {
namespace {

using Function = double (*)(double);

/// Returns the lanes that are in doubt, as bits.
template <Function Rounded, int64_t Lanes>
PVJIT_INLINED uint64_t roundLanes(const double *__restrict from, double *__restrict to) {
  uint64_t doubts = 0;
#pragma clang loop vectorize_width(Lanes) unroll(disable)
  for (int64_t lane = 0; lane < Lanes; ++lane) {
    to[lane] = Rounded(from[lane]);
    doubts |= uint64_t(std::isnan(to[lane])) << lane;
  }
  return doubts;
}

/// Gives what libm does, in the lanes whose bits are in `mask`.
template <Function Rounded, Function Libms>
void applyToLanes(const double *from, double *to, uint64_t mask, int64_t lanes) {
  // The lanes in use are mostly the first.
  if (auto span = int64_t(std::bit_width(mask));
      std::popcount(mask) * tuning::lanesPerCall > span && span > 2 && lanes >= 8)
    mask &= span > 16  ? Cloned<roundLanes<Rounded, 32>>::call(from, to)
            : span > 8 ? Cloned<roundLanes<Rounded, 16>>::call(from, to)
                       : Cloned<roundLanes<Rounded, 8>>::call(from, to);
  for (; mask != 0; mask &= mask - 1)
    to[std::countr_zero(mask)] = Libms(from[std::countr_zero(mask)]);
}

} // namespace

llvm::ArrayRef<HelperSymbol> laneHelpers() {
  static const HelperSymbol symbols[] = {{"sinOfLanes", applyToLanes<rounded::sine, ::sin>},
                                         {"cosOfLanes", applyToLanes<rounded::cosine, ::cos>},
                                         {"expOfLanes", applyToLanes<rounded::exponential, ::exp>},
                                         {"logOfLanes", applyToLanes<rounded::logarithm, ::log>}};
  return symbols;
}

} // namespace pvjit
