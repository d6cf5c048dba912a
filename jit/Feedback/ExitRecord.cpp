#include "pvjit/Jit/Feedback/ExitRecord.h"

namespace pvjit {

void ExitRecord::noteExit(std::chrono::steady_clock::duration duration) {
  // The exit alone takes most of this, so there was no time to gain what it costs.
  constexpr std::chrono::nanoseconds quick(1500);
  constexpr unsigned timedRuns = 100;
  quickRuns += isSuspect() && duration < quick ? 1 : 0;
  if (++streak < exitsBeforeTiming + timedRuns)
    return;
  if (quickRuns > timedRuns / 2)
    rest = nextRest *= 2;
  noteCompleted();
}

} // namespace pvjit
