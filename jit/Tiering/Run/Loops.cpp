#include "HotFunction.h"
#include "JitTuning.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::hot {
namespace {

using cpython::LiveFrame;
using State = Nest::State;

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
    nest.restsUntil =
        Clock::now() + std::max<Duration>(tuning::leastLoopRest, nest.comparison.stretchLength() *
                                                                     tuning::stretchesPerRest) *
                           (1 << std::min(nest.comparisonsLost++, tuning::mostLoopDoublings));
  nest.comparison = {};
}

} // namespace

bool Loops::any(State verdict) const {
  return llvm::any_of(nests, [&](const auto &each) { return each.second.verdict == verdict; });
}

void Loops::sample(PyThreadState *thread, LiveFrame frame) {
  const Unit &unit = hotFunction.unit;
  if (watch || hotFunction.program.isPaused || !frame.canBeTakenOver() ||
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
    nest.state = State::Comparing;
    Nest::Comparison &comparison = nest.comparison;
    if (comparison.frame != frame &&
        now - comparison.lastActive <
            comparison.stretchLength() * tuning::stretchesUntilAbandoned + tuning::longestWatch)
      return;
    if (comparison.frame != frame)
      comparison = {.frame = frame};
    comparison.lastActive = now;
    if (comparison.startedAt && !comparison.hasEnded &&
        processorTime(thread->native_thread_id) - *comparison.startedAt <
            comparison.stretchLength())
      return;
  }
  if (cpython::watchLoops(thread, frame, atHeader))
    watch = {this, &nest, now};
}

void Loops::reviewWatch(bool atOnce) {
  if (!watch || (!atOnce && Clock::now() - watch->since < tuning::longestWatch))
    return;
  watch->nest->restsUntil = Clock::now() + tuning::restAfterFailedWatch;
  stopWatching();
}

void Loops::atHeader(LiveFrame frame, unsigned offset) {
  if (!watch)
    return;
  Loops &loops = *watch->loops;
  const bytecode::Code &code = loops.hotFunction.unit.code;
  unsigned instruction = code.instructionAt(offset);
  const bytecode::Block &block = code.blocks[code.blockOf[instruction]];
  if (block.isLoopHeader() && code.instructions[block.begin].offset == offset)
    loops.arrive(frame, instruction, Clock::now() - watch->since);
}

void Loops::arrive(LiveFrame frame, unsigned instruction, Duration waited) {
  Unit &unit = hotFunction.unit;
  std::vector<unsigned> headers = loopsAround(unit.code, instruction);
  Nest &nest = *watch->nest;
  if (auto found = nests.find(headers.front()); found == nests.end() || &found->second != &nest)
    return stopWatching();

  auto progress = [&] { return Progress(unit, instruction, frame.slots()); };
  if (Nest::Comparison &comparison = nest.comparison;
      nest.state == State::Comparing && !comparison.hasEnded) {
    Duration clock = processorTime(PyThreadState_Get()->native_thread_id);
    // A callee that was compiled meanwhile spoils the stretch.
    if (std::exchange(comparison.compiling, allCompiling) == allCompiling && comparison.startedAt) {
      comparison.inCPython.to = progress();
      comparison.inCPython.milliseconds = inMilliseconds(clock - *comparison.startedAt);
      comparison.hasEnded = true;
    } else {
      comparison.inCPython.from = progress();
      comparison.startedAt = clock;
      if (comparison.inCPython.from.levels.empty())
        conclude(nest, hotFunction.calls.verdict == Calls::State::Slower ? State::Slower
                                                                         : State::Untimed);
      if (!nest.isNative())
        return stopWatching();
    }
  }
  if (waited < tuning::waitPerLoopLevel * (headers.size() - 1) &&
      !nest.entrances.contains(instruction))
    return;
  stopWatching();
  if (!ending)
    ending = cpython::endingFor(unit.object);
  PyErr_Clear();
  if (ending && frame.canBeTakenOver() && unit.isFor(frame.function(), frame.code()))
    enter(frame, instruction, nest, progress());
}

void Loops::enter(LiveFrame frame, unsigned instruction, Nest &nest, Progress progress) {
  Program &program = hotFunction.program;
  Unit &unit = hotFunction.unit;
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
                                      .versions = hotFunction.program.stats.versions(),
                                      .exits = hotFunction.program.stats.exits()});
  std::optional<SuspendedFrame> rest;
  auto takeBack = [&](SuspendedFrame &suspended, bool hasNoVersion) {
    bool isInNest = blocks[code.blockOf[suspended.instruction]];
    // The original frame cannot adopt the frame object that another frame has been given.
    if (suspended.held || (!hasNoVersion && !program.isPaused && (isInNest || !unit.info.isModule)))
      return false;
    if (hasNoVersion && isInNest && !cpython::whyNotNative(thread))
      conclude(nest, State::HasNoVersion);
    rest = std::move(suspended);
    return true;
  };
  ++hotFunction.running;
  cpython::restHooks();
  Ref result =
      Ref::steal(program.finishFrame(frame.function(), instruction, frame.suspend(), takeBack));
  --hotFunction.running;

  if (rest)
    frame.resumeAt(code.instructions[rest->instruction].offset, std::move(rest->slots));
  else
    frame.finish(ending.get(), std::move(result));

  if (run->isPausing)
    program.isPaused = hotFunction.isOverBudget;
  if (rest && run->isPausing && nest.state == State::Comparing && nest.comparison.hasEnded) {
    advanceClock(*run);
    run->stretch.to = Progress(unit, rest->instruction, frame.slots());
    judge(*run);
  }
  nest.comparison.startedAt.reset();
  nest.comparison.hasEnded = false;
  runs.erase(run);
}

/// Leaves out the time between two ticks in which something was compiled.
void Loops::advanceClock(Run &run) {
  Duration clock = processorTime(run.threadId);
  Duration passed = clock - std::exchange(run.clock, clock);
  if (std::exchange(run.versions, hotFunction.program.stats.versions()) !=
      hotFunction.program.stats.versions())
    run.hasCompiled = true;
  else
    run.stretch.milliseconds += inMilliseconds(passed);
}

bool Loops::mayLoopLong(PyObject *code) {
  if (const HotFunction *callee = hotFunctionOf(code);
      callee && callee != &hotFunction && callee->calls.verdict)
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
  if (frame && frame.code() == hotFunction.unit.object) {
    const bytecode::Code &code = hotFunction.unit.code;
    std::vector<unsigned> headers = loopsAround(code, code.instructionAt(frame.offset()));
    found.nest = headers.empty() ? nullptr : &nests[headers.front()];
  }
  return found;
}

bool Loops::review() {
  bool isComparing = watch.has_value();
  for (Run &run : runs) {
    Nest &nest = run.nest;
    advanceClock(run);
    double milliseconds = run.stretch.milliseconds;
    auto [canPause, present] = find(run);
    bool wantsPause = !nest.isNative();
    if (present != &nest) {
      // A later nest of the function gets a comparison of its own, if it lasts.
      wantsPause = present && !present->isNative() && milliseconds >= tuning::millisecondsUnwatched;
    } else if (nest.state == State::Comparing) {
      isComparing = true;
      nest.comparison.lastActive = Clock::now();
      wantsPause = milliseconds >= inMilliseconds(nest.comparison.stretchLength());
    } else if (nest.isNative() && milliseconds >= tuning::millisecondsUnwatched) {
      double exits = double(hotFunction.program.stats.exits() -
                            std::exchange(run.exits, hotFunction.program.stats.exits())) /
                     std::exchange(run.stretch.milliseconds, 0);
      if (nest.state == State::Faster && exits > tuning::suspectExitsPerMillisecond * nest.entries)
        nest.state = State::Comparing;
      else if (exits > tuning::ruinousExitsPerMillisecond)
        conclude(nest, State::KeepsExiting);
    }
    if (wantsPause && canPause && !hotFunction.program.isPaused)
      run.isPausing = hotFunction.program.isPaused = true;
  }
  return isComparing;
}

void Loops::judge(Run &run) {
  Nest &nest = run.nest;
  Nest::Comparison &comparison = nest.comparison;
  auto [least, most] = compareSpeeds(comparison.inCPython, run.stretch);
  bool isPrecise = most < least * tuning::preciseSpeedRatio;
  if (isPrecise || least > 1 || most < 1)
    nest.speed = isPrecise ? (least + most) / 2 : least > 1 ? least : most;
  if (least > tuning::clearLoopGain * (run.hasCompiled ? tuning::gainFactorAfterCompiling : 1))
    return conclude(nest, State::Faster);
  // A round that compiled does not count: native code is still warming up.
  if (run.hasCompiled && ++comparison.roundsWarming < tuning::mostRoundsWarming)
    return;
  bool hasLost = most < 1 || (isPrecise && nest.speed < 1);
  if (hasLost && ++comparison.roundsLost == tuning::roundsToLose)
    return conclude(nest, State::Slower);
  if (++comparison.round > comparison.roundsLost + tuning::roundsToLose && isPrecise && !hasLost)
    return conclude(nest, State::Faster);
  if (comparison.round == tuning::mostRounds)
    conclude(nest, comparison.roundsLost > 0 || hotFunction.calls.verdict == Calls::State::Slower
                       ? State::Slower
                       : State::Untimed);
}

} // namespace pvjit::hot
