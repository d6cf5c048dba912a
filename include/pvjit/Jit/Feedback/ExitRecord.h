// Notices a version that does nothing but exit, which is slower than CPython alone.
#pragma once

#include <chrono>
#include <cstdint>

namespace pvjit {

class ExitRecord {
public:
  void noteCompleted() { streak = quickRuns = 0; }
  /// Whether runs should now be timed. That costs too much to do always.
  bool isSuspect() const { return streak >= exitsBeforeTiming; }
  /// `duration` is that of the native part, and matters only if `isSuspect`.
  void noteExit(std::chrono::steady_clock::duration duration);
  /// Whether CPython should have this run. Native code gets another try after a while.
  bool takeRest() { return rest > 0 && rest-- > 0; }
  bool needsWatching() const { return isSuspect() || rest > 0; }

private:
  static constexpr unsigned exitsBeforeTiming = 500;

  unsigned streak = 0;
  unsigned quickRuns = 0;
  uint64_t rest = 0;
  uint64_t nextRest = 20'000;
};

} // namespace pvjit
