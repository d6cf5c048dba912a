#include "SpeedCheck.h"

#include "JitTuning.h"

#include "Dispatch/Driver.h"

#include <fmt/format.h>

namespace pvjit {

bool SpeedCheck::applies(const Options &options) {
  return options.mode == Options::Mode::Auto && options.fallback &&
         options.verify == Options::Verify::Off && options.testing.learns &&
         !options.testing.eager && options.testing.exitPeriod == 0;
}

std::optional<PyObject *> SpeedCheck::call(const BoundCall &call) {
  if (referenceRuns != 0)
    return program.callNatively(call);
  if (timed)
    return timed == PyThreadState_Get() && !isTimedNatively ? std::nullopt
                                                            : program.callNatively(call);
  if (state == State::Waiting)
    considerComparing();
  else if (state == State::GivenBack && roughTime() >= dueAt)
    state = State::Comparing;
  if (state != State::GivenBack)
    return state == State::Comparing ? time(call) : program.callNatively(call);
  ++program.stats.fallbackCalls;
  return std::nullopt;
}

void SpeedCheck::considerComparing() {
  Stats before = std::exchange(stats, program.stats);
  if (stats.versions() != before.versions())
    dueAt = std::max(dueAt, roughTime() + tuning::settlingTime);
  bool mayLose = program.observationCount > 0 || stats.exits() != before.exits();
  if (mayLose && stats.fallbackCalls == before.fallbackCalls && roughTime() >= dueAt)
    state = State::Comparing;
}

std::optional<PyObject *> SpeedCheck::time(const BoundCall &call) {
  uint64_t versions = program.stats.versions(), observations = program.observationCount;
  timed = PyThreadState_Get();
  isTimedNatively = comparison.isNativeNext();
  Clock::time_point start = Clock::now();
  std::optional<PyObject *> result =
      isTimedNatively ? program.callNatively(call) : call.runInCPython(program.source.get());
  Duration elapsed = Clock::now() - start;
  timed = nullptr;
  if (program.stats.versions() != versions || !result) {
    // Something was compiled or the call was declined, so the times so far say nothing.
    comparison = {};
    state = State::Waiting;
    return result;
  }
  if (isTimedNatively)
    comparison.addNative(elapsed, /*hasCompiled=*/false, program.observationCount - observations);
  else
    comparison.addInCPython(elapsed);
  if (comparison.isNativeFaster().has_value())
    conclude();
  return result;
}

void SpeedCheck::conclude() {
  Duration natively = comparison.typicalNative(), inCPython = comparison.typicalInCPython();
  bool hasLost = natively > inCPython * tuning::toleratedLoss + tuning::toleratedTime;
  state = hasLost ? State::GivenBack : State::Waiting;
  if (hasLost)
    program.fallbackReason = fmt::format(
        "native code was slower than CPython ({} ns against {} ns a call), so it was given back",
        natively.count(), inCPython.count());
  dueAt = roughTime() +
          comparison.nextAfter(std::min(comparisonCount++, hasLost ? tuning::doublingsAfterLoss
                                                                   : tuning::doublingsAfterWin));
  comparison = {};
}

} // namespace pvjit
