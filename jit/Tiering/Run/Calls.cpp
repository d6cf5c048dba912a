#include "Spot.h"

namespace pvjit::hot {
namespace {

/// Entering native code takes a good part of this.
constexpr Duration shortestCall = 600ns;
constexpr Duration probeLength = 500us;
constexpr unsigned fewCalls = 4, manyCalls = 1000;
constexpr Duration interruptibleCall = 50us;
constexpr Duration longCall = 8ms;
/// What the hook adds to a call in CPython, which would otherwise stay inside the interpreter.
constexpr Duration costOfHook = 60ns;
constexpr unsigned mostHooksUnused = 5;
/// Each nests in C, where deep recursion in CPython would not.
constexpr unsigned mostHooksNested = 16;

PyObject *hook(PyObject *function, PyObject *const *values, size_t count, PyObject *names) {
  // Its inner calls, and those that native code sends back to CPython, then run as they always did.
  cpython::unhookCalls(function);
  Spot *spot = spotOf(PyFunction_GET_CODE(function));
  if (!spot || spot->isOverBudget || !spot->calls.isHooked())
    return PyObject_Vectorcall(function, values, count, names);
  PyObject *result =
      spot->calls.call(function, {values, size_t(PyVectorcall_NARGS(count)),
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

  if (!cpython::isHooked(function) && depth < mostHooksNested) {
    cpython::hookCalls(function, hook);
    if (depth == 0) {
      quiet = {};
      if (++hooksSet > callsSeen + mostHooksUnused)
        conclude(State::Fleeting);
    }
  }
  cpython::payForHooks(weight / 32);
  return quiet >= longCall;
}

void Calls::review() {
  // A call that is by now far slower than any native one has shown enough.
  if (timed == this && stopwatch.elapsed() > std::max(longCall, trial.longestNative() * 3 / 2)) {
    timed = nullptr;
    noteInCPython(stopwatch.elapsed());
  }
  // A program may go on to other data, and the code that won may have been replaced.
  if (state == State::Native &&
      Clock::now() >= (spot.program.stats.versions() == versionsJudged ? retryAt : affordableAt))
    begin(State::Trial);
}

PyObject *Calls::call(PyObject *function, CallArguments arguments) {
  ++callsSeen;
  ++depth;
  ++spot.running;
  cpython::restHooks();
  PyObject *result = state == State::Native ? callNatively(function, arguments)
                     : timed                ? arguments.passTo(function)
                     : state == State::Trial && trial.isNativeNext()
                         ? timeNatively(function, arguments)
                         : timeInCPython(function, arguments);
  cpython::payForHooks(isNative() ? (inCPython - natively) / 2 : Duration());
  --spot.running;
  --depth;
  return result;
}

PyObject *Calls::callNatively(PyObject *function, CallArguments arguments) {
  Program &program = spot.program;
  ++nativeCalls;
  return program.call(function, arguments);
}

Stopwatch Calls::startTiming() const {
  return Stopwatch(probed >= interruptibleCall ? PyThreadState_Get()->native_thread_id : 0);
}

PyObject *Calls::timeNatively(PyObject *function, CallArguments arguments) {
  Duration compiling = spot.compileTime();
  uint64_t observations = spot.program.observationCount;
  Stopwatch own = startTiming();
  PyObject *result = callNatively(function, arguments);
  bool hasCompiled = spot.compileTime() != compiling;
  Duration elapsed = own.elapsed();
  if (state == State::Trial && !spot.isOverBudget) {
    trial.addNative(elapsed, hasCompiled, spot.program.observationCount - observations);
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
  trial.addInCPython(std::max(time - costOfHook, time / 2));
  if (state == State::Trial)
    judge();
  // Among many calls, the longest may only have met the cycle collector.
  unsigned count = trial.countInCPython();
  Duration total = trial.length() - (count > fewCalls ? trial.longestInCPython() : Duration());
  if (state != State::Probing || (total < probeLength && count < manyCalls))
    return;
  probed = total / count;
  if (probed >= shortestCall)
    return begin(State::Trial);
  inCPython = probed;
  conclude(State::TooShort);
}

void Calls::judge() {
  if (std::optional<bool> isFaster = trial.isNativeFaster()) {
    inCPython = trial.typicalInCPython();
    natively = trial.typicalNative();
    conclude(*isFaster ? State::Native : State::Slower);
  }
}

void Calls::begin(State next) {
  state = next;
  trial = {};
  hooksSet = callsSeen = callsAtLastSample = 0;
}

void Calls::conclude(State found) {
  verdictCount = verdict == found ? verdictCount + 1 : 0;
  verdict = state = found;
  versionsJudged = spot.program.stats.versions();
  affordableAt = Clock::now() + trial.timeToAfford();
  retryAt = Clock::now() + trial.nextAfter(std::min(verdictCount, 6U));
}

} // namespace pvjit::hot
