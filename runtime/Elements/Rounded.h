// sin, cos, exp and log in two words, written so that they can be vectorised. Each gives glibc's
// result, which is the correctly rounded one unless the true value is near a tie, and NaN where it
// is that near. docs/floats.md counts the errors.
#pragma once

#include "Cloned.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace pvjit::rounded {
namespace detail {

/// Adding this leaves the nearest whole number in the low bits.
constexpr double shift = 0x1.8p52;
constexpr uint64_t exponentBits = uint64_t(0x7FF) << 52;
constexpr double sixth = 1.0 / 6, sixthLow = sixth * 0x1p-54;

/// A value is `high + low`. `tail` is the part of `low` that was computed in one word.
struct Estimate {
  double high, low, tail;
};

struct Decision {
  double value;
  bool isCertain;
};

/// `excess` is in ulps beyond a half, and `tailError` in roundings of the tail.
PVJIT_INLINED Decision decide(Estimate estimate, double excess, double tailError) {
  auto [high, low, tail] = estimate;
  auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(high + low) & exponentBits);
  double margin = std::fma(binade, excess * 0x1p-52, std::abs(tail) * (tailError * 0x1p-53));
  double above = high + (low + margin), below = high + (low - margin);
  return {above, above == below};
}

/// 1/First! + x/(First + Step)! and so on, as far as Last.
template <int First, int Last, int Step>
PVJIT_INLINED double taylorFrom(double x) {
  constexpr double coefficient = [] {
    double factorial = 1;
    for (int factor = 2; factor <= First; ++factor)
      factorial *= factor;
    return 1 / factorial;
  }();
  if constexpr (First == Last)
    return coefficient;
  else
    return std::fma(x, taylorFrom<First + Step, Last, Step>(x), coefficient);
}

/// 2/First + square * 2/(First + 2) and so on, as far as Last.
template <int First, int Last>
PVJIT_INLINED double oddFractionsFrom(double square) {
  if constexpr (First == Last)
    return 2.0 / First;
  else
    return std::fma(square, oddFractionsFrom<First + 2, Last>(square), 2.0 / First);
}

/// Of `x + xLow`, which is within pi/4 of 0.
PVJIT_INLINED Estimate estimateWave(bool isCosine, double x, double xLow) {
  double square = x * x, squareLow = std::fma(x, x, -square);
  double cube = square * x, cubeLow = std::fma(squareLow, x, std::fma(square, x, -cube));
  double sine = std::fma(cube, -sixth, x), cosine = std::fma(square, -0.5, 1);
  double sineTail = cube * std::fma(square, taylorFrom<5, 17, 2>(-square), -sixthLow);
  double cosineTail = square * square * taylorFrom<4, 18, 2>(-square);
  double sineLow = std::fma(cubeLow, -sixth, std::fma(cube, -sixth, x - sine));
  double cosineLow = std::fma(squareLow, -0.5, std::fma(square, -0.5, 1 - cosine));
  double slope = isCosine ? -(sine + sineTail) : cosine + cosineTail;
  double tail = isCosine ? cosineTail : sineTail;
  return {isCosine ? cosine : sine, std::fma(xLow, slope, isCosine ? cosineLow : sineLow) + tail,
          tail};
}

} // namespace detail

/// The sine of the angle, once so many quarter turns have been added.
PVJIT_INLINED double wave(double angle, uint64_t quartersAhead) {
  using namespace detail;
  constexpr double halfPi = std::numbers::pi / 2, halfPiLow = 0x1.1a62633145c07p-54;
  // Between these, two words of pi/2 leave the remainder good to 2**-66 of itself.
  constexpr double largestAngle = 0x1p16, smallestRemainder = 0x1p-26;
  double shifted = std::fma(angle, 1 / halfPi, shift), quarters = shifted - shift;
  uint64_t quadrant = std::bit_cast<uint64_t>(shifted) + quartersAhead;
  double rough = std::fma(-quarters, halfPi, angle);
  double remainder = std::fma(-quarters, halfPiLow, rough);
  auto [value, isCertain] = decide(estimateWave((quadrant & 1) != 0, remainder,
                                                std::fma(-quarters, halfPiLow, rough - remainder)),
                                   0.05 + 0.002, 10);
  isCertain &= std::abs(angle) < largestAngle && std::abs(remainder) > smallestRemainder;
  return !isCertain ? NAN : (quadrant & 2) != 0 ? -value : value;
}

PVJIT_INLINED double sine(double angle) { return wave(angle, 0); }
PVJIT_INLINED double cosine(double angle) { return wave(angle, 1); }

PVJIT_INLINED double exponential(double x) {
  using namespace detail;
  constexpr double ln2 = std::numbers::ln2, ln2Low = 0x1.abc9e3b39803fp-56;
  // Below this the result is neither infinite nor subnormal.
  constexpr double largest = 700;
  double shifted = std::fma(x, 1 / ln2, shift), doublings = shifted - shift;
  double r = std::fma(-doublings, ln2, x), rLow = -doublings * ln2Low;
  double linear = 1 + r, half = 0.5 * r, high = std::fma(half, r, linear);
  double lost = ((1 - linear) + r) + std::fma(half, r, linear - high);
  double tail = r * r * r * taylorFrom<3, 14, 1>(r);
  auto [value, isCertain] =
      decide({high, std::fma(rLow, high + tail, lost) + tail, tail}, 0.014 + 0.001, 7);
  auto scaled = std::bit_cast<double>(std::bit_cast<uint64_t>(value) +
                                      (std::bit_cast<uint64_t>(shifted) << 52));
  return isCertain && std::abs(x) < largest ? scaled : NAN;
}

PVJIT_INLINED double logarithm(double x) {
  using namespace detail;
  // The first word has 42 bits, so its product with an exponent is exact.
  constexpr double ln2High = 0x1.62e42fefa38p-1, ln2Low = 0x1.ef35793c7673p-45;
  constexpr auto least = std::bit_cast<uint64_t>(1 / std::numbers::sqrt2);
  uint64_t moved = std::bit_cast<uint64_t>(x) + (std::bit_cast<uint64_t>(1.0) - least);
  double exponent =
      std::bit_cast<double>((moved >> 52) | std::bit_cast<uint64_t>(0x1p52)) - (0x1p52 + 1023);
  auto m = std::bit_cast<double>((moved & ((uint64_t(1) << 52) - 1)) + least);

  // log(m) is twice the inverse hyperbolic tangent of s.
  double above = m - 1, below = m + 1, belowLow = m - (below - 1), inverse = 1 / below;
  double s = above * inverse, square = s * s;
  double sLow = std::fma(-s, belowLow, std::fma(-s, below, above)) * inverse;
  double whole = exponent * ln2High, high = whole + (2 * s), lost = (whole - high) + (2 * s);
  double tail = square * s * oddFractionsFrom<3, 23>(square);
  double low = std::fma(exponent, ln2Low, std::fma(sLow, std::fma(square, 2, 2), lost));
  auto [value, isCertain] = decide({high, low + tail, tail}, 0.02 + 0.002, 8);
  return isCertain && x >= std::numeric_limits<double>::min() && x < INFINITY ? value : NAN;
}

} // namespace pvjit::rounded
