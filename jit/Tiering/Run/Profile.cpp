// A sample counts for the innermost frame. If that is of no use on its own, as a tiny function or a
// generator is, it counts for the caller, and so native code grows outwards from where the time
// goes. Starting from the outermost loop would compile everything that a large program calls.
#include "Profile.h"

#include "Sampler.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::hot {
namespace {

using cpython::LiveFrame;

constexpr Duration shortestPause = 2ms, longestPause = 32ms;
/// A tick takes up to 50 us, so a program that has run for long is searched less eagerly.
constexpr Duration longestPauseWhileWarm = 8ms;
constexpr unsigned ageDivisor = 250;
/// About what it takes to compile a function.
constexpr Duration hotAfter = 20ms;
/// Heat halves so often, so code with under 2% of the time never becomes hot.
constexpr Duration halfLife = 500ms;
constexpr unsigned framesExamined = 64;
/// Compiling that has not paid off may take this long, and this share of the time since.
constexpr Duration freeWaste = 2s;
constexpr unsigned wasteDivisor = 30;
/// The same for one spot, which is then paused.
constexpr Duration freeCompiling = 3s;
constexpr unsigned compilingDivisor = 10, winnersFactor = 3;

class Profile {
public:
  Duration tick();

  std::vector<std::unique_ptr<Spot>> spots;
  llvm::DenseMap<PyObject *, Spot *> spotsByCode;

private:
  /// Returns whether it found code that may yet be compiled.
  bool sample(PyThreadState *thread, Duration weight);
  Spot *warm(LiveFrame frame, Duration weight);
  bool review(Spot &spot, Duration wasted);
  /// Compiling that has not paid off, and how much of that is allowed by now.
  Duration waste();
  Duration wasteAllowed() const { return freeWaste + ((Clock::now() - startedAt) / wasteDivisor); }
  bool canAffordMore() { return waste() < wasteAllowed(); }
  void cool();

  /// By address only. Code that dies may leave its heat to another, which costs only speed.
  llvm::DenseMap<PyObject *, Duration> heat;
  /// Each thread's processor time at the last tick.
  llvm::DenseMap<unsigned long, Duration> clocks;
  const Clock::time_point startedAt = Clock::now();
  Clock::time_point lastTick = startedAt;
  Duration sinceCooling{};
  Duration pause = shortestPause;
};

/// Never destroyed, since a daemon thread may be in native code at exit.
Profile *profile = nullptr;

/// Its time goes on reading files, and ends once the program has started.
bool isImporter(PyObject *code) {
  return textOf(reinterpret_cast<PyCodeObject *>(code)->co_filename)
      .starts_with("<frozen importlib");
}

Duration Profile::tick() {
  // A long call of C code delays the tick, and compiling would not shorten it.
  Clock::time_point now = Clock::now();
  Duration most = std::min(now - std::exchange(lastTick, now), pause * 3);
  Loops::reviewWatch();
  bool isWarm = false, isInTrial = false;
  decltype(clocks) before = std::exchange(clocks, decltype(clocks)());
  for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Main()); thread;
       thread = PyThreadState_Next(thread)) {
    if (!LiveFrame::innermost(thread))
      continue;
    Duration clock = clocks[thread->native_thread_id] = processorTime(thread->native_thread_id);
    Duration weight =
        std::min({clock - before.lookup(thread->native_thread_id), most, hotAfter / 3});
    if (weight > shortestPause / 20 && !cpython::isTracing(thread))
      isWarm |= sample(thread, weight);
  }
  Duration wasted = waste();
  for (const std::unique_ptr<Spot> &spot : spots)
    isInTrial |= review(*spot, wasted);
  sinceCooling += most;
  if (sinceCooling >= halfLife)
    cool();
  return pause = isInTrial ? shortestPause
                 : isWarm  ? std::clamp((now - startedAt) / ageDivisor, shortestPause,
                                        longestPauseWhileWarm)
                           : std::min(pause * 5 / 4, longestPause);
}

bool Profile::sample(PyThreadState *thread, Duration weight) {
  LiveFrame frame = LiveFrame::innermost(thread);
  std::vector<PyObject *> passedOver;
  for (unsigned depth = 0; frame && depth < framesExamined; ++depth, frame = frame.caller()) {
    if (frame.belongsToNativeCall(thread))
      return false;
    Spot *spot = spotsByCode.lookup(frame.code());
    spot = spot ? spot : warm(frame, weight);
    if (!spot)
      return heat.lookup(frame.code()) > hotAfter / 4 && canAffordMore();
    if (spot->isOverBudget)
      return false;
    if (!spot->refusal.empty()) {
      passedOver.push_back(frame.function());
      continue;
    }
    // A hot generator may be resumed too seldom for its consumer to notice.
    for (PyObject *function : std::exchange(passedOver, {}))
      if (Unit *unit = spot->program.unitOf(function))
        unit->callsUntilHot = 0;
    bool isModule = spot->unit.info.isModule;
    if (isModule || spot->calls.sample(frame.function(), weight))
      spot->loops.sample(thread, frame);
    if (!spot->calls.isForCaller())
      return isModule || spot->calls.isHooked();
  }
  return false;
}

Spot *Profile::warm(LiveFrame frame, Duration weight) {
  Duration total = heat[frame.code()] += weight;
  if (total < hotAfter || PyFunction_GET_CODE(frame.function()) != frame.code())
    return nullptr;
  heat.erase(frame.code());
  if (isImporter(frame.code()) || !canAffordMore())
    return nullptr;
  auto made = std::make_unique<Spot>(frame.function());
  PyObject *code = made->unit.object;
  spotsByCode[code] = spots.emplace_back(std::move(made)).get();
  return spots.back().get();
}

bool Profile::review(Spot &spot, Duration wasted) {
  spot.calls.review();
  Duration budget = freeCompiling + (Clock::now() - spot.foundAt) / compilingDivisor;
  // Code that has won may still be compiled again without end.
  bool isOver = spot.compileTime() > budget * (spot.hasPaidOff() ? winnersFactor : 1);
  // A loop that cannot be timed is sure to gain only if it works on numbers alone.
  bool isTrusted = spot.loops.any(Nest::State::Untimed) && spot.program.observationCount == 0;
  // Many spots, each within its own budget, could together waste most of the run.
  isOver |= !spot.hasPaidOff() && !isTrusted && wasted > wasteAllowed() &&
            wasted - spot.compileTime() > wasteAllowed() / 2;
  if (std::exchange(spot.isOverBudget, isOver) != isOver)
    spot.program.isPaused = isOver;
  return spot.loops.review();
}

Duration Profile::waste() {
  Duration wasted{};
  for (const std::unique_ptr<Spot> &spot : spots)
    wasted += spot->hasPaidOff() ? Duration() : spot->compileTime();
  return wasted;
}

void Profile::cool() {
  sinceCooling = {};
  for (auto [code, time] : std::exchange(heat, decltype(heat)()))
    if (time > shortestPause)
      heat[code] = time / 2;
}

} // namespace

Spot *spotOf(PyObject *code) { return profile->spotsByCode.lookup(code); }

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
  profile->spotsByCode.clear();
}

llvm::ArrayRef<std::unique_ptr<Spot>> allSpots() {
  return profile ? llvm::ArrayRef(profile->spots) : llvm::ArrayRef<std::unique_ptr<Spot>>();
}

void releaseSpots() {
  if (!profile)
    return;
  llvm::erase_if(profile->spots, [](auto &spot) { return spot->running == 0; });
  pvjitFreeSpareInstances();
}

} // namespace pvjit::hot
