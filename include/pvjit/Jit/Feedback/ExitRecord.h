// Notices a version that does nothing but exit, which is slower than CPython alone.
#pragma once

#include <chrono>
#include <cstdint>

namespace pvjit {

class ExitRecord {
public:
  void noteCompleted() {
    streak = quickRuns = 0;
    isTimed = false;
  }
  /// Whether runs should now be timed. That costs too much to do always.
  bool isSuspect() const { return isTimed; }
  /// `duration` is that of the native part, and matters only if `isSuspect`.
  void noteExit(std::chrono::steady_clock::duration duration);
  /// Whether CPython should have this run. Native code gets another try after a while.
  bool takeRest() { return rest > 0 && rest-- > 0; }
  bool needsWatching() const { return isSuspect() || rest > 0; }

private:
  /// Runs in a row that have exited.
  unsigned streak = 0;
  unsigned quickRuns = 0;
  /// Runs that CPython has still to take, and how many it was last given.
  uint64_t rest = 0;
  uint64_t lastRest = 0;
  bool isTimed = false;
};

} // namespace pvjit
