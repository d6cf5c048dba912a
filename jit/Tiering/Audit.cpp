#include "Audit.h"

#include "Dispatch/Driver.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

/// A function is left alone for so long after anything of it is compiled.
constexpr Duration settling = 500ms;
/// A smaller loss is not worth the risk of being wrong.
constexpr double toleratedLoss = 1.05;
constexpr Duration toleratedTime = 30ns;
/// Waits double so often. One that was given back is tried again sooner, as its data may change.
constexpr unsigned doublingsAfterWin = 10, doublingsAfterLoss = 3;

} // namespace

bool Audit::applies(const Options &options) {
  return options.mode == Options::Mode::Auto && options.fallback &&
         options.verify == Options::Verify::Off && options.testing.learns &&
         !options.testing.eager && options.testing.exitPeriod == 0;
}

std::optional<PyObject *> Audit::call(const BoundCall &call) {
  if (referenceRuns != 0)
    return program.callNatively(call);
  if (timed)
    return timed == PyThreadState_Get() && !isTimedNatively ? std::nullopt
                                                            : program.callNatively(call);
  if (state == State::Waiting)
    considerTrial();
  else if (state == State::GivenBack && roughTime() >= dueAt)
    state = State::Trial;
  if (state != State::GivenBack)
    return state == State::Trial ? time(call) : program.callNatively(call);
  ++program.stats.fallbackCalls;
  return std::nullopt;
}

void Audit::considerTrial() {
  Stats before = std::exchange(stats, program.stats);
  if (stats.versions() != before.versions())
    dueAt = std::max(dueAt, roughTime() + settling);
  bool mayLose = program.observationCount > 0 || stats.exits() != before.exits();
  if (mayLose && stats.fallbackCalls == before.fallbackCalls && roughTime() >= dueAt)
    state = State::Trial;
}

std::optional<PyObject *> Audit::time(const BoundCall &call) {
  uint64_t versions = program.stats.versions(), observations = program.observationCount;
  timed = PyThreadState_Get();
  isTimedNatively = trial.isNativeNext();
  Clock::time_point start = Clock::now();
  std::optional<PyObject *> result =
      isTimedNatively ? program.callNatively(call) : call.runInCPython(program.source.get());
  Duration elapsed = Clock::now() - start;
  timed = nullptr;
  if (program.stats.versions() != versions || !result) {
    // It has not settled after all.
    trial = {};
    state = State::Waiting;
    return result;
  }
  if (isTimedNatively)
    trial.addNative(elapsed, /*hasCompiled=*/false, program.observationCount - observations);
  else
    trial.addInCPython(elapsed);
  if (trial.isNativeFaster().has_value())
    conclude();
  return result;
}

void Audit::conclude() {
  Duration natively = trial.typicalNative(), inCPython = trial.typicalInCPython();
  bool hasLost = natively > inCPython * toleratedLoss + toleratedTime;
  state = hasLost ? State::GivenBack : State::Waiting;
  if (hasLost)
    program.fallbackReason = fmt::format(
        "native code was slower than CPython ({} ns against {} ns a call), so it was given back",
        natively.count(), inCPython.count());
  dueAt = roughTime() +
          trial.nextAfter(std::min(trialCount++, hasLost ? doublingsAfterLoss : doublingsAfterWin));
  trial = {};
}

} // namespace pvjit
