#include "Sines.h"

#include "Cloned.h"
#include "Flags.h"
#include "RuntimeTuning.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

namespace pvjit {
namespace {

/// In ulps beyond a half: 0.05 is glibc's bound in s_sin.c, and the rest covers the errors below
/// that do not grow with the tail. docs/floats.md counts both kinds.
constexpr double excess = 0.05 + 0.002;
constexpr double tailError = 10 * 0x1p-53;
/// Between these, two words of pi/2 leave the remainder good to 2**-66 of itself.
constexpr double largestAngle = 0x1p16, smallestRemainder = 0x1p-26;
constexpr double halfPi = std::numbers::pi / 2, halfPiLow = 0x1.1a62633145c07p-54;
constexpr double sixth = 1.0 / 6, sixthLow = sixth * 0x1p-54;

/// A value is `high + low`. `tail` is the part of `low` that was computed in one word.
struct Estimate {
  double high, low, tail;
};

/// 1/First! - square/(First + 2)! and so on, as far as Last.
template <int First, int Last>
PVJIT_INLINED double taylorFrom(double square) {
  constexpr double coefficient = [] {
    double factorial = 1;
    for (int factor = 2; factor <= First; ++factor)
      factorial *= factor;
    return 1 / factorial;
  }();
  if constexpr (First == Last)
    return coefficient;
  else
    return std::fma(-square, taylorFrom<First + 2, Last>(square), coefficient);
}

/// Of `x + xLow`, which is within pi/4 of 0.
PVJIT_INLINED Estimate estimate(bool isCosine, double x, double xLow) {
  double square = x * x, squareLow = std::fma(x, x, -square);
  double cube = square * x, cubeLow = std::fma(squareLow, x, std::fma(square, x, -cube));
  double sine = std::fma(cube, -sixth, x), cosine = std::fma(square, -0.5, 1);
  double sineTail = cube * std::fma(square, taylorFrom<5, 17>(square), -sixthLow);
  double cosineTail = square * square * taylorFrom<4, 18>(square);
  double sineLow = std::fma(cubeLow, -sixth, std::fma(cube, -sixth, x - sine));
  double cosineLow = std::fma(squareLow, -0.5, std::fma(square, -0.5, 1 - cosine));
  double slope = isCosine ? -(sine + sineTail) : cosine + cosineTail;
  double tail = isCosine ? cosineTail : sineTail;
  return {isCosine ? cosine : sine, std::fma(xLow, slope, isCosine ? cosineLow : sineLow) + tail,
          tail};
}

/// NaN if it is in doubt.
PVJIT_INLINED double rounded(Wave wave, double angle) {
  // Adding this constant leaves the nearest whole number in the low bits.
  constexpr double shift = 0x1.8p52;
  constexpr uint64_t exponentBits = uint64_t(0x7FF) << 52;
  double shifted = std::fma(angle, 1 / halfPi, shift), quarters = shifted - shift;
  uint64_t quadrant = std::bit_cast<uint64_t>(shifted) + (wave == Wave::Cosine ? 1 : 0);
  double rough = std::fma(-quarters, halfPi, angle);
  double remainder = std::fma(-quarters, halfPiLow, rough);
  auto [high, low, tail] =
      estimate((quadrant & 1) != 0, remainder, std::fma(-quarters, halfPiLow, rough - remainder));
  auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(high + low) & exponentBits);
  double margin = std::fma(binade, excess * 0x1p-52, std::abs(tail) * tailError);
  double above = high + (low + margin), below = high + (low - margin);
  bool isCertain =
      above == below && std::abs(angle) < largestAngle && std::abs(remainder) > smallestRemainder;
  return !isCertain ? NAN : (quadrant & 2) != 0 ? -above : above;
}

PVJIT_INLINED void roundWave(Wave wave, const double *__restrict from, double *__restrict to,
                             int64_t count) {
  // Each step on one vector waits for the last, so several vectors are interleaved.
#pragma clang loop interleave_count(4)
  for (int64_t index = 0; index < count; ++index)
    to[index] = rounded(wave, from[index]);
}

/// Returns the lanes that are in doubt, as bits.
template <int64_t Lanes>
PVJIT_INLINED uint64_t roundLanes(Wave wave, const double *__restrict from, double *__restrict to) {
  uint64_t doubts = 0;
#pragma clang loop vectorize_width(Lanes) unroll(disable)
  for (int64_t lane = 0; lane < Lanes; ++lane) {
    to[lane] = rounded(wave, from[lane]);
    doubts |= uint64_t(std::isnan(to[lane])) << lane;
  }
  return doubts;
}

} // namespace

bool isLibms(Wave wave, BlockFunction own) {
  // glibc rounds the wrong way for about one in 700, and other code would for others.
  std::vector<double> angles(8192), results(angles.size());
  std::ranges::generate(angles, [angle = -4.0]() mutable { return angle += 1e-3; });
  own(angles.data(), results.data(), int64_t(angles.size()));
  return std::ranges::equal(results, angles, {}, {}, [&](double angle) {
    return wave == Wave::Sine ? std::sin(angle) : std::cos(angle);
  });
}

void guardedWave(Wave wave, const double *from, double *to, int64_t count, BlockFunction own) {
  constexpr int64_t batch = tuning::sineBatch, fourVectors = 32;
  int64_t rest = count % fourVectors;
  count -= rest;
  own(from + count, to + count, rest);
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init)
  std::array<double, batch> results, doubtful, answers;
  std::array<uint8_t, batch> places;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)
  for (int64_t done = 0; done < count; done += batch) {
    int64_t length = std::min(batch, count - done), doubts = 0;
    // It raises flags only for angles that it leaves in doubt, and then `own` decides.
    int clear = warningFlags & ~std::fetestexcept(warningFlags);
    Cloned<roundWave>::call(wave, from + done, results.data(), length);
    clearFlags(clear);
#pragma clang loop unroll_count(8)
    for (int64_t index = 0; index < length; ++index) {
      places[doubts] = uint8_t(index);
      doubts += std::isnan(results[index]) ? 1 : 0;
    }
    for (int64_t doubt = 0; doubt < doubts; ++doubt)
      doubtful[doubt] = from[done + places[doubt]];
    own(doubtful.data(), answers.data(), doubts);
    for (int64_t doubt = 0; doubt < doubts; ++doubt)
      results[places[doubt]] = answers[doubt];
    std::copy_n(results.data(), length, to + done);
  }
}

template <Wave Kind>
void waveOfLanes(const double *from, double *to, uint64_t mask, int64_t lanes) {
  if (int64_t(std::popcount(mask)) * tuning::lanesPerSine > lanes)
    mask &= lanes == 32   ? Cloned<roundLanes<32>>::call(Kind, from, to)
            : lanes == 16 ? Cloned<roundLanes<16>>::call(Kind, from, to)
            : lanes == 8  ? Cloned<roundLanes<8>>::call(Kind, from, to)
                          : mask;
  for (; mask != 0; mask &= mask - 1) {
    int lane = std::countr_zero(mask);
    to[lane] = Kind == Wave::Sine ? std::sin(from[lane]) : std::cos(from[lane]);
  }
}

template void waveOfLanes<Wave::Sine>(const double *, double *, uint64_t, int64_t);
template void waveOfLanes<Wave::Cosine>(const double *, double *, uint64_t, int64_t);

} // namespace pvjit
