// A sample counts for the innermost frame. If that is of no use on its own, as a tiny function or a
// generator is, it counts for the caller, and so native code grows outwards from where the time
// goes. Starting from the outermost loop would compile everything that a large program calls.
#include "Profile.h"

#include "JitTuning.h"
#include "Sampler.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::hot {
namespace {

using cpython::LiveFrame;

class Profile {
public:
  Duration tick();

  std::vector<std::unique_ptr<HotFunction>> hotFunctions;
  llvm::DenseMap<PyObject *, HotFunction *> hotFunctionsByCode;

private:
  /// Returns whether it found code that may yet be compiled.
  bool sample(PyThreadState *thread, Duration weight);
  HotFunction *warm(LiveFrame frame, Duration weight);
  bool review(HotFunction &hotFunction, Duration wasted);
  /// Compiling that has not paid off, and how much of that is allowed by now.
  Duration waste();
  Duration wasteAllowed() const {
    return tuning::freeWaste + ((Clock::now() - startedAt) / tuning::wasteDivisor);
  }
  bool canAffordMore() { return waste() < wasteAllowed(); }
  void cool();

  /// By address only. Code that dies may leave its heat to another, which costs only speed.
  llvm::DenseMap<PyObject *, Duration> heat;
  /// Each thread's processor time at the last tick.
  llvm::DenseMap<unsigned long, Duration> clocks;
  const Clock::time_point startedAt = Clock::now();
  Clock::time_point lastTick = startedAt;
  Duration sinceCooling{};
  Duration pause = tuning::shortestPause;
};

/// Never destroyed, since a daemon thread may be in native code at exit.
Profile *profile = nullptr;

/// The import machinery spends its time reading files, and only while the program starts.
bool isImporter(PyObject *code) {
  return textOf(reinterpret_cast<PyCodeObject *>(code)->co_filename)
      .starts_with("<frozen importlib");
}

Duration Profile::tick() {
  // A long call of C code delays the tick, and compiling would not shorten it.
  Clock::time_point now = Clock::now();
  Duration most = std::min(now - std::exchange(lastTick, now), pause * tuning::mostPausesPerSample);
  Loops::reviewWatch();
  bool isWarm = false, isComparing = false;
  decltype(clocks) before = std::exchange(clocks, decltype(clocks)());
  for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Main()); thread;
       thread = PyThreadState_Next(thread)) {
    if (!LiveFrame::innermost(thread))
      continue;
    Duration clock = clocks[thread->native_thread_id] = processorTime(thread->native_thread_id);
    Duration weight =
        std::min({clock - before.lookup(thread->native_thread_id), most, tuning::heaviestSample});
    if (weight > tuning::lightestSample && !cpython::isTracing(thread))
      isWarm |= sample(thread, weight);
  }
  Duration wasted = waste();
  for (const std::unique_ptr<HotFunction> &hotFunction : hotFunctions)
    isComparing |= review(*hotFunction, wasted);
  sinceCooling += most;
  if (sinceCooling >= tuning::heatHalfLife)
    cool();
  return pause = isComparing ? tuning::shortestPause
                 : isWarm
                     ? std::clamp((now - startedAt) / tuning::ageDivisor, tuning::shortestPause,
                                  tuning::longestPauseWhileWarm)
                     : std::min(pause * tuning::pauseGrowthPercent / 100, tuning::longestPause);
}

bool Profile::sample(PyThreadState *thread, Duration weight) {
  LiveFrame frame = LiveFrame::innermost(thread);
  std::vector<PyObject *> passedOver;
  for (unsigned depth = 0; frame && depth < tuning::framesExamined;
       ++depth, frame = frame.caller()) {
    if (frame.belongsToNativeCall(thread))
      return false;
    HotFunction *hotFunction = hotFunctionsByCode.lookup(frame.code());
    hotFunction = hotFunction ? hotFunction : warm(frame, weight);
    if (!hotFunction)
      return heat.lookup(frame.code()) > tuning::warmAfter && canAffordMore();
    if (hotFunction->isOverBudget)
      return false;
    if (!hotFunction->refusal.empty()) {
      passedOver.push_back(frame.function());
      continue;
    }
    // A hot generator may be resumed too seldom for its consumer to notice.
    for (PyObject *function : std::exchange(passedOver, {}))
      if (Unit *unit = hotFunction->program.unitOf(function))
        unit->callsUntilHot = 0;
    bool isModule = hotFunction->unit.info.isModule;
    if (isModule || hotFunction->calls.sample(frame.function(), weight))
      hotFunction->loops.sample(thread, frame);
    if (!hotFunction->calls.isForCaller())
      return isModule || hotFunction->calls.isHooked();
  }
  return false;
}

HotFunction *Profile::warm(LiveFrame frame, Duration weight) {
  Duration total = heat[frame.code()] += weight;
  if (total < tuning::hotAfter || PyFunction_GET_CODE(frame.function()) != frame.code())
    return nullptr;
  heat.erase(frame.code());
  if (isImporter(frame.code()) || !canAffordMore())
    return nullptr;
  auto made = std::make_unique<HotFunction>(frame.function());
  PyObject *code = made->unit.object;
  hotFunctionsByCode[code] = hotFunctions.emplace_back(std::move(made)).get();
  return hotFunctions.back().get();
}

bool Profile::review(HotFunction &hotFunction, Duration wasted) {
  hotFunction.calls.review();
  Duration budget =
      tuning::freeCompiling + (Clock::now() - hotFunction.foundAt) / tuning::compilingDivisor;
  // Code that has won may still be compiled again without end.
  bool isOver =
      hotFunction.compileTime() > budget * (hotFunction.hasPaidOff() ? tuning::winnersFactor : 1);
  // A loop that cannot be timed is sure to gain only if it works on numbers alone.
  bool isTrusted =
      hotFunction.loops.any(Nest::State::Untimed) && hotFunction.program.observationCount == 0;
  // Many hot functions, each within its own budget, could together waste most of the run.
  isOver |= !hotFunction.hasPaidOff() && !isTrusted && wasted > wasteAllowed() &&
            wasted - hotFunction.compileTime() > wasteAllowed() / 2;
  if (std::exchange(hotFunction.isOverBudget, isOver) != isOver)
    hotFunction.program.isPaused = isOver;
  return hotFunction.loops.review();
}

Duration Profile::waste() {
  Duration wasted{};
  for (const std::unique_ptr<HotFunction> &hotFunction : hotFunctions)
    wasted += hotFunction->hasPaidOff() ? Duration() : hotFunction->compileTime();
  return wasted;
}

void Profile::cool() {
  sinceCooling = {};
  for (auto [code, time] : std::exchange(heat, decltype(heat)()))
    if (time > tuning::shortestPause)
      heat[code] = time / 2;
}

} // namespace

HotFunction *hotFunctionOf(PyObject *code) { return profile->hotFunctionsByCode.lookup(code); }

void startProfiling() {
  if (profile || cpython::selfTestFailure())
    return;
  profile = new Profile;
  cpython::prepareToWatchLoops();
  sampler::start([] { return profile->tick(); });
}

void stopProfiling() {
  if (!profile)
    return;
  sampler::stop();
  Loops::reviewWatch(/*atOnce=*/true);
  cpython::restHooks();
  profile->hotFunctionsByCode.clear();
}

llvm::ArrayRef<std::unique_ptr<HotFunction>> allHotFunctions() {
  return profile ? llvm::ArrayRef(profile->hotFunctions)
                 : llvm::ArrayRef<std::unique_ptr<HotFunction>>();
}

void releaseHotFunctions() {
  if (!profile)
    return;
  llvm::erase_if(profile->hotFunctions,
                 [](auto &hotFunction) { return hotFunction->running == 0; });
  pvjitFreeSpareInstances();
}

} // namespace pvjit::hot
