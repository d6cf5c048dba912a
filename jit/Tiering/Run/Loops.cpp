#include "Spot.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::hot {
namespace {

using cpython::LiveFrame;
using State = Nest::State;

/// An entry at the outermost loop covers the whole nest, so each level is waited for this long.
constexpr Duration patience = 4ms;
constexpr Duration longestWatch = 50ms;
constexpr unsigned mostRounds = 7, roundsToLose = 3, mostRoundsWarming = 12;
constexpr double clearGain = 1.25;
/// An exit takes a few microseconds.
constexpr double suspectExitsPerMillisecond = 20, ruinousExitsPerMillisecond = 200;
constexpr double millisecondsUnwatched = 100;

/// The frame whose loops are being watched.
struct Watch {
  Loops *loops;
  Nest *nest;
  Clock::time_point since;
};
std::optional<Watch> watch;

void stopWatching() {
  cpython::stopWatchingLoops();
  watch.reset();
}

void conclude(Nest &nest, State state) {
  nest.verdict = nest.state = state;
  if (!nest.isNative())
    nest.restsUntil = Clock::now() + std::max<Duration>(1s, nest.trial.stretchLength() * 60) *
                                         (1 << std::min(nest.trialsLost++, 10U));
  nest.trial = {};
}

} // namespace

bool Loops::any(State verdict) const {
  return llvm::any_of(nests, [&](const auto &each) { return each.second.verdict == verdict; });
}

void Loops::sample(PyThreadState *thread, LiveFrame frame) {
  const Unit &unit = spot.unit;
  if (watch || spot.program.isPaused || !frame.canBeTakenOver() ||
      !unit.isFor(frame.function(), frame.code()))
    return;
  std::vector<unsigned> headers = loopsAround(unit.code, unit.code.instructionAt(frame.offset()));
  if (headers.empty())
    return;
  Nest &nest = nests[headers.front()];
  Clock::time_point now = Clock::now();
  if (now < nest.restsUntil || (Calls::timed && !nest.isNative()))
    return;
  if (!nest.isNative()) {
    nest.state = State::Trial;
    Nest::Trial &trial = nest.trial;
    if (trial.frame != frame && now - trial.lastActive < trial.stretchLength() * 4 + longestWatch)
      return;
    if (trial.frame != frame)
      trial = {.frame = frame};
    trial.lastActive = now;
    if (trial.startedAt && !trial.hasEnded &&
        processorTime(thread->native_thread_id) - *trial.startedAt < trial.stretchLength())
      return;
  }
  if (cpython::watchLoops(thread, frame, atHeader))
    watch = {this, &nest, now};
}

void Loops::reviewWatch(bool atOnce) {
  if (!watch || (!atOnce && Clock::now() - watch->since < longestWatch))
    return;
  watch->nest->restsUntil = Clock::now() + longestWatch * 20;
  stopWatching();
}

void Loops::atHeader(LiveFrame frame, unsigned offset) {
  if (!watch)
    return;
  Loops &loops = *watch->loops;
  const bytecode::Code &code = loops.spot.unit.code;
  unsigned instruction = code.instructionAt(offset);
  const bytecode::Block &block = code.blocks[code.blockOf[instruction]];
  if (block.isLoopHeader() && code.instructions[block.begin].offset == offset)
    loops.arrive(frame, instruction, Clock::now() - watch->since);
}

void Loops::arrive(LiveFrame frame, unsigned instruction, Duration waited) {
  Unit &unit = spot.unit;
  std::vector<unsigned> headers = loopsAround(unit.code, instruction);
  Nest &nest = *watch->nest;
  if (auto found = nests.find(headers.front()); found == nests.end() || &found->second != &nest)
    return stopWatching();

  auto progress = [&] { return Progress(unit, instruction, frame.slots()); };
  if (Nest::Trial &trial = nest.trial; nest.state == State::Trial && !trial.hasEnded) {
    Duration clock = processorTime(PyThreadState_Get()->native_thread_id);
    // A callee that was compiled meanwhile spoils the stretch.
    if (std::exchange(trial.compiling, allCompiling) == allCompiling && trial.startedAt) {
      trial.inCPython.to = progress();
      trial.inCPython.milliseconds = inMilliseconds(clock - *trial.startedAt);
      trial.hasEnded = true;
    } else {
      trial.inCPython.from = progress();
      trial.startedAt = clock;
      if (trial.inCPython.from.levels.empty())
        conclude(nest, spot.calls.verdict == Calls::State::Slower ? State::Slower : State::Untimed);
      if (!nest.isNative())
        return stopWatching();
    }
  }
  if (waited < patience * (headers.size() - 1) && !nest.entrances.contains(instruction))
    return;
  stopWatching();
  if (!ending)
    ending = cpython::endingFor(unit.object);
  PyErr_Clear();
  if (ending && frame.canBeTakenOver() && unit.isFor(frame.function(), frame.code()))
    enter(frame, instruction, nest, progress());
}

void Loops::enter(LiveFrame frame, unsigned instruction, Nest &nest, Progress progress) {
  Program &program = spot.program;
  Unit &unit = spot.unit;
  const bytecode::Code &code = unit.code;
  const llvm::BitVector &blocks = code.blocks[loopsAround(code, instruction).front()].loop;
  // If a handler leaves the nest, resume code has to give the frame back before the next loop.
  for (const bytecode::Block &block : code.blocks)
    if (unit.info.isModule && block.isLoopHeader() && !llvm::is_contained(unit.stops, block.begin))
      unit.stops.push_back(block.begin);
  nest.entrances.insert(instruction);
  ++nest.entries;

  PyThreadState *thread = PyThreadState_Get();
  auto run = runs.insert(runs.end(), {.nest = nest,
                                      .thread = thread,
                                      .threadId = thread->native_thread_id,
                                      .caller = frame.caller(),
                                      .stretch = {std::move(progress)},
                                      .clock = processorTime(thread->native_thread_id),
                                      .versions = spot.program.stats.versions(),
                                      .exits = spot.program.stats.exits()});
  std::optional<SuspendedFrame> rest;
  auto takeBack = [&](SuspendedFrame &suspended, bool hasNoVersion) {
    bool isInNest = blocks[code.blockOf[suspended.instruction]];
    // The frame that was lent cannot take another's object over.
    if (suspended.held || (!hasNoVersion && !program.isPaused && (isInNest || !unit.info.isModule)))
      return false;
    if (hasNoVersion && isInNest && !cpython::whyNotNative(thread))
      conclude(nest, State::HasNoVersion);
    rest = std::move(suspended);
    return true;
  };
  ++spot.running;
  cpython::restHooks();
  Ref result =
      Ref::steal(program.finishFrame(frame.function(), instruction, frame.suspend(), takeBack));
  --spot.running;

  if (rest)
    frame.resumeAt(code.instructions[rest->instruction].offset, std::move(rest->slots));
  else
    frame.finish(ending.get(), std::move(result));

  if (run->isPausing)
    program.isPaused = spot.isOverBudget;
  if (rest && run->isPausing && nest.state == State::Trial && nest.trial.hasEnded) {
    advanceClock(*run);
    run->stretch.to = Progress(unit, rest->instruction, frame.slots());
    judge(*run);
  }
  nest.trial.startedAt.reset();
  nest.trial.hasEnded = false;
  runs.erase(run);
}

/// Leaves out the time between two ticks in which something was compiled.
void Loops::advanceClock(Run &run) {
  Duration clock = processorTime(run.threadId);
  Duration passed = clock - std::exchange(run.clock, clock);
  if (std::exchange(run.versions, spot.program.stats.versions()) != spot.program.stats.versions())
    run.hasCompiled = true;
  else
    run.stretch.milliseconds += inMilliseconds(passed);
}

bool Loops::mayLoopLong(PyObject *code) {
  if (const Spot *callee = spotOf(code); callee && callee != &spot && callee->calls.verdict)
    return callee->hasPaidOff() || callee->loops.any(State::Untimed);
  auto [entry, isNew] = hasLoop.try_emplace(code);
  if (isNew) {
    auto decoded = llvm::expectedToOptional(bytecode::decode(cpython::readCode(code)));
    entry->second = !decoded || decoded->hasLoop();
  }
  return entry->second;
}

Loops::Whereabouts Loops::find(const Run &run) {
  Whereabouts found;
  // After a fork, the other threads are gone.
  if (processorTime(run.threadId) == Duration())
    return found;
  found.canPause = true;
  LiveFrame frame = LiveFrame::innermost(run.thread);
  for (; frame && frame.caller() != run.caller; frame = frame.caller())
    if (frame.belongsToNativeCall(run.thread) && mayLoopLong(frame.code())) {
      found.canPause = false;
      return found;
    }
  // In resume code the offsets are not the original's.
  found.nest = &run.nest;
  if (frame && frame.code() == spot.unit.object) {
    const bytecode::Code &code = spot.unit.code;
    std::vector<unsigned> headers = loopsAround(code, code.instructionAt(frame.offset()));
    found.nest = headers.empty() ? nullptr : &nests[headers.front()];
  }
  return found;
}

bool Loops::review() {
  bool isInTrial = watch.has_value();
  for (Run &run : runs) {
    Nest &nest = run.nest;
    advanceClock(run);
    double milliseconds = run.stretch.milliseconds;
    auto [canPause, present] = find(run);
    bool wantsPause = !nest.isNative();
    if (present != &nest) {
      // A later nest of the function gets a trial of its own, if it lasts.
      wantsPause = present && !present->isNative() && milliseconds >= millisecondsUnwatched;
    } else if (nest.state == State::Trial) {
      isInTrial = true;
      nest.trial.lastActive = Clock::now();
      wantsPause = milliseconds >= inMilliseconds(nest.trial.stretchLength());
    } else if (nest.isNative() && milliseconds >= millisecondsUnwatched) {
      double exits = double(spot.program.stats.exits() -
                            std::exchange(run.exits, spot.program.stats.exits())) /
                     std::exchange(run.stretch.milliseconds, 0);
      if (nest.state == State::Faster && exits > suspectExitsPerMillisecond * nest.entries)
        nest.state = State::Trial;
      else if (exits > ruinousExitsPerMillisecond)
        conclude(nest, State::KeepsExiting);
    }
    if (wantsPause && canPause && !spot.program.isPaused)
      run.isPausing = spot.program.isPaused = true;
  }
  return isInTrial;
}

void Loops::judge(Run &run) {
  Nest &nest = run.nest;
  Nest::Trial &trial = nest.trial;
  auto [least, most] = compareSpeeds(trial.inCPython, run.stretch);
  bool isPrecise = most < least * 1.3;
  if (isPrecise || least > 1 || most < 1)
    nest.speed = isPrecise ? (least + most) / 2 : least > 1 ? least : most;
  if (least > clearGain * (run.hasCompiled ? 2 : 1))
    return conclude(nest, State::Faster);
  // It is still warming up.
  if (run.hasCompiled && ++trial.roundsWarming < mostRoundsWarming)
    return;
  bool hasLost = most < 1 || (isPrecise && nest.speed < 1);
  if (hasLost && ++trial.roundsLost == roundsToLose)
    return conclude(nest, State::Slower);
  if (++trial.round > trial.roundsLost + roundsToLose && isPrecise && !hasLost)
    return conclude(nest, State::Faster);
  if (trial.round == mostRounds)
    conclude(nest, trial.roundsLost > 0 || spot.calls.verdict == Calls::State::Slower
                       ? State::Slower
                       : State::Untimed);
}

} // namespace pvjit::hot
