// Decides from timed calls whether native code is the quicker. Calls differ in size, and some are
// interrupted, so it assigns them at random and compares the logarithms of their times.
#pragma once

#include "JitTuning.h"
#include "Time.h"

#include <optional>
#include <random>

namespace pvjit {

class CallComparison {
public:
  bool isNativeNext();
  /// `observations` are those that the call's probes made.
  void addNative(Duration time, bool hasCompiled, uint64_t observations);
  void addInCPython(Duration time);

  /// Nothing until there is enough evidence.
  std::optional<bool> isNativeFaster() const;
  Duration length() const { return warmUp + native.total + cpython.total; }
  /// The wait after which another such comparison would take only a small share of the time.
  Duration timeToAfford() const;
  /// The wait for the next comparison. It doubles, so that they take a falling share of the time.
  Duration nextAfter(unsigned doublings) const {
    return std::max<Duration>(tuning::leastComparisonWait, timeToAfford()) * (1 << doublings);
  }
  unsigned countInCPython() const { return cpython.count; }
  Duration longestInCPython() const { return cpython.longest; }
  Duration longestNative() const { return native.longest; }
  Duration typicalNative() const { return native.typical(); }
  Duration typicalInCPython() const { return cpython.typical(); }

private:
  struct Side {
    void add(Duration time);
    double mean() const { return sum / count; }
    double varianceOfMean() const;
    Duration typical() const;

    unsigned count = 0;
    double sum = 0, sumOfSquares = 0;
    Duration total{}, longest{};
  };

  Side native, cpython;
  /// Native time that does not count, because better code was compiled after it.
  Duration warmUp{};
  std::minstd_rand random{std::minstd_rand::result_type(Clock::now().time_since_epoch().count())};
};

} // namespace pvjit
