#include "HotFunction.h"
#include "JitTuning.h"

namespace pvjit::hot {
namespace {

PyObject *hook(PyObject *function, PyObject *const *values, size_t count, PyObject *names) {
  // Unhooked, the inner calls and those that native code sends back to CPython run as usual.
  cpython::unhookCalls(function);
  HotFunction *hotFunction = hotFunctionOf(PyFunction_GET_CODE(function));
  if (!hotFunction || hotFunction->isOverBudget || !hotFunction->calls.isHooked())
    return PyObject_Vectorcall(function, values, count, names);
  PyObject *result =
      hotFunction->calls.call(function, {values, size_t(PyVectorcall_NARGS(count)),
                                         names && PyTuple_GET_SIZE(names) > 0 ? names : nullptr});
  cpython::hookCalls(function, hook);
  return result;
}

} // namespace

bool Calls::sample(PyObject *function, Duration weight) {
  if (!isHooked() && Clock::now() < retryAt)
    return false;
  if (!isHooked())
    begin(State::Probing);

  if (timed == this)
    return false;
  quiet = std::exchange(callsAtLastSample, callsSeen) == callsSeen ? quiet + weight : Duration();

  if (!cpython::isHooked(function) && depth < tuning::mostHooksNested) {
    cpython::hookCalls(function, hook);
    if (depth == 0) {
      quiet = {};
      if (++hooksSet > callsSeen + tuning::mostHooksUnused)
        conclude(State::Fleeting);
    }
  }
  cpython::payForHooks(weight / tuning::hookAllowanceDivisor);
  return quiet >= tuning::longCall;
}

void Calls::review() {
  // A call in CPython that is already far slower than any native one need not be timed to its end.
  if (timed == this &&
      stopwatch.elapsed() > std::max(tuning::longCall, comparison.longestNative() *
                                                           tuning::hopelessCallPercent / 100)) {
    timed = nullptr;
    noteInCPython(stopwatch.elapsed());
  }
  // A program may go on to other data, and the code that won may have been replaced.
  if (state == State::Native &&
      Clock::now() >=
          (hotFunction.program.stats.versions() == versionsJudged ? retryAt : affordableAt))
    begin(State::Comparing);
}

PyObject *Calls::call(PyObject *function, CallArguments arguments) {
  ++callsSeen;
  ++depth;
  ++hotFunction.running;
  cpython::restHooks();
  PyObject *result = state == State::Native ? callNatively(function, arguments)
                     : timed                ? arguments.passTo(function)
                     : state == State::Comparing && comparison.isNativeNext()
                         ? timeNatively(function, arguments)
                         : timeInCPython(function, arguments);
  cpython::payForHooks(isNative() ? (inCPython - natively) / tuning::hookGainDivisor : Duration());
  --hotFunction.running;
  --depth;
  return result;
}

PyObject *Calls::callNatively(PyObject *function, CallArguments arguments) {
  Program &program = hotFunction.program;
  ++nativeCalls;
  return program.call(function, arguments);
}

Stopwatch Calls::startTiming() const {
  return Stopwatch(probed >= tuning::interruptibleCall ? PyThreadState_Get()->native_thread_id : 0);
}

PyObject *Calls::timeNatively(PyObject *function, CallArguments arguments) {
  Duration compiling = hotFunction.compileTime();
  uint64_t observations = hotFunction.program.observationCount;
  Stopwatch own = startTiming();
  PyObject *result = callNatively(function, arguments);
  bool hasCompiled = hotFunction.compileTime() != compiling;
  Duration elapsed = own.elapsed();
  if (state == State::Comparing && !hotFunction.isOverBudget) {
    comparison.addNative(elapsed, hasCompiled, hotFunction.program.observationCount - observations);
    judge();
  }
  return result;
}

PyObject *Calls::timeInCPython(PyObject *function, CallArguments arguments) {
  Stopwatch own = stopwatch = startTiming();
  timed = this;
  PyObject *result = arguments.passTo(function);
  if (timed == this && stopwatch == own) {
    timed = nullptr;
    noteInCPython(own.elapsed());
  }
  return result;
}

void Calls::noteInCPython(Duration time) {
  comparison.addInCPython(std::max(time - tuning::costOfHook, time / 2));
  if (state == State::Comparing)
    judge();
  // Among many calls, the longest may only have met the cycle collector.
  unsigned count = comparison.countInCPython();
  Duration total =
      comparison.length() - (count > tuning::fewCalls ? comparison.longestInCPython() : Duration());
  if (state != State::Probing || (total < tuning::probeLength && count < tuning::manyCalls))
    return;
  probed = total / count;
  if (probed >= tuning::shortestCall)
    return begin(State::Comparing);
  inCPython = probed;
  conclude(State::TooShort);
}

void Calls::judge() {
  if (std::optional<bool> isFaster = comparison.isNativeFaster()) {
    inCPython = comparison.typicalInCPython();
    natively = comparison.typicalNative();
    conclude(*isFaster ? State::Native : State::Slower);
  }
}

void Calls::begin(State next) {
  state = next;
  comparison = {};
  hooksSet = callsSeen = callsAtLastSample = 0;
}

void Calls::conclude(State found) {
  verdictCount = verdict == found ? verdictCount + 1 : 0;
  verdict = state = found;
  versionsJudged = hotFunction.program.stats.versions();
  affordableAt = Clock::now() + comparison.timeToAfford();
  retryAt = Clock::now() + comparison.nextAfter(std::min(verdictCount, tuning::mostCallDoublings));
}

} // namespace pvjit::hot
