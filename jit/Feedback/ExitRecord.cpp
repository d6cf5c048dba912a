#include "pvjit/Jit/Feedback/ExitRecord.h"

#include "JitTuning.h"

namespace pvjit {

void ExitRecord::noteExit(std::chrono::steady_clock::duration duration) {
  quickRuns += isSuspect() && duration < tuning::quickExit ? 1 : 0;
  isTimed = ++streak >= tuning::exitsBeforeTiming;
  if (streak < tuning::exitsBeforeTiming + tuning::timedExits)
    return;
  if (quickRuns > tuning::timedExits / 2)
    rest = lastRest = lastRest == 0 ? tuning::firstRest : lastRest * 2;
  noteCompleted();
}

} // namespace pvjit
