#include "CallTrial.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pvjit {
namespace {

/// Code that makes observations more often than this is soon replaced, so its speed says little.
constexpr Duration timePerObservation = 1us;
/// Native code has to be quicker by this share to be kept.
constexpr double leastGain = 0.03;
/// Between two long calls, so much is enough.
constexpr double plainLead = 0.25;
constexpr Duration longestWarmUp = 500ms;
constexpr double standardErrors = 3;
/// A few calls may agree closely by chance, so short ones have to be many.
constexpr unsigned leastShortPairs = 16;
constexpr double leastVariance = 0.01;

} // namespace

void CallTrial::Side::add(Duration time) {
  double logarithm = std::log(double(std::max(time, 1ns).count()));
  ++count;
  sum += logarithm;
  sumOfSquares += logarithm * logarithm;
  total += time;
  longest = std::max(longest, time);
}

double CallTrial::Side::varianceOfMean() const {
  return std::max((sumOfSquares - sum * mean()) / (count - 1), leastVariance) / count;
}

Duration CallTrial::Side::typical() const { return Duration(std::llround(std::exp(mean()))); }

bool CallTrial::isNativeNext() {
  // Native code first, since that tells how long to wait for CPython.
  if (native.count == 0 || native.count != cpython.count)
    return native.count <= cpython.count;
  return random() > std::minstd_rand::max() / 2;
}

void CallTrial::addNative(Duration time, bool hasCompiled, uint64_t observations) {
  bool isWarmingUp = hasCompiled || timePerObservation * observations > time;
  native.add(time);
  if (isWarmingUp && (warmUp == Duration() || warmUp + native.total < longestWarmUp))
    warmUp += std::exchange(native, {}).total;
}

void CallTrial::addInCPython(Duration time) { cpython.add(time); }

Duration CallTrial::timeToAfford() const {
  // Roughly how much longer it took than the quicker way alone would have. A winner stays warm.
  Duration cost = std::chrono::abs(native.total - cpython.total) +
                  (isNativeFaster() == true ? Duration() : warmUp);
  return length() * 2 + cost * 50;
}

std::optional<bool> CallTrial::isNativeFaster() const {
  unsigned pairs = std::min(native.count, cpython.count);
  if (pairs == 0)
    return std::nullopt;
  double lead = cpython.mean() - native.mean() - leastGain;
  if (pairs == 1)
    return std::min(native.total, cpython.total) >= 100ms && std::abs(lead) > plainLead
               ? std::optional(lead > 0)
               : std::nullopt;
  double error = std::sqrt(cpython.varianceOfMean() + native.varianceOfMean());
  // Native code improves as it warms up, so it takes longer to lose than to win.
  Duration counted = native.total + cpython.total;
  bool isClear = std::abs(lead) > standardErrors * error &&
                 (lead > 0 ? counted >= 2ms : native.total >= 20ms) &&
                 (pairs >= leastShortPairs || counted >= 100ms);
  bool isOverdue = length() >= (pairs >= 8 ? 300ms : 2000ms);
  return isClear || isOverdue ? std::optional(lead > 0) : std::nullopt;
}

} // namespace pvjit
