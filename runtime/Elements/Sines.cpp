#include "Sines.h"

#include "Flags.h"
#include "Rounded.h"
#include "RuntimeTuning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace pvjit {
namespace {

PVJIT_INLINED void roundWave(Wave wave, const double *__restrict from, double *__restrict to,
                             int64_t count) {
  // Each step on one vector waits for the last, so several vectors are interleaved.
#pragma clang loop interleave_count(4)
  for (int64_t index = 0; index < count; ++index)
    to[index] = rounded::wave(from[index], wave == Wave::Cosine ? 1 : 0);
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

} // namespace pvjit
