#include "CallComparison.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pvjit {

void CallComparison::Side::add(Duration time) {
  double logarithm = std::log(double(std::max(time, 1ns).count()));
  ++count;
  sum += logarithm;
  sumOfSquares += logarithm * logarithm;
  total += time;
  longest = std::max(longest, time);
}

double CallComparison::Side::varianceOfMean() const {
  return std::max((sumOfSquares - sum * mean()) / (count - 1), tuning::leastVariance) / count;
}

Duration CallComparison::Side::typical() const { return Duration(std::llround(std::exp(mean()))); }

bool CallComparison::isNativeNext() {
  // Native code first, since that tells how long to wait for CPython.
  if (native.count == 0 || native.count != cpython.count)
    return native.count <= cpython.count;
  return random() > std::minstd_rand::max() / 2;
}

void CallComparison::addNative(Duration time, bool hasCompiled, uint64_t observations) {
  bool isWarmingUp = hasCompiled || tuning::timePerObservation * observations > time;
  native.add(time);
  if (isWarmingUp && (warmUp == Duration() || warmUp + native.total < tuning::longestWarmUp))
    warmUp += std::exchange(native, {}).total;
}

void CallComparison::addInCPython(Duration time) { cpython.add(time); }

Duration CallComparison::timeToAfford() const {
  // Roughly the time that comparing lost against the quicker side alone. A winner's warm-up is not
  // lost, since its code stays.
  Duration cost = std::chrono::abs(native.total - cpython.total) +
                  (isNativeFaster() == true ? Duration() : warmUp);
  return length() * tuning::waitPerLength + cost * tuning::waitPerCost;
}

std::optional<bool> CallComparison::isNativeFaster() const {
  unsigned pairs = std::min(native.count, cpython.count);
  if (pairs == 0)
    return std::nullopt;
  double lead = cpython.mean() - native.mean() - tuning::leastCallGain;
  if (pairs == 1)
    return std::min(native.total, cpython.total) >= tuning::longSample &&
                   std::abs(lead) > tuning::plainLead
               ? std::optional(lead > 0)
               : std::nullopt;
  double error = std::sqrt(cpython.varianceOfMean() + native.varianceOfMean());
  // Native code improves as it warms up, so it takes longer to lose than to win.
  Duration counted = native.total + cpython.total;
  bool isClear =
      std::abs(lead) > tuning::standardErrors * error &&
      (lead > 0 ? counted >= tuning::leastTimeToWin : native.total >= tuning::leastTimeToLose) &&
      (pairs >= tuning::leastShortPairs || counted >= tuning::longSample);
  bool isOverdue = length() >= (pairs >= tuning::pairsForDeadline ? tuning::comparisonDeadline
                                                                  : tuning::deadlineWithFewPairs);
  return isClear || isOverdue ? std::optional(lead > 0) : std::nullopt;
}

} // namespace pvjit
