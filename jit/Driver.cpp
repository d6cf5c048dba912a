#include "Driver.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Guards/Exits.h"
#include "pvjit/Runtime/CPython.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

llvm::SmallVector<PyObject *, 16> borrowSlots(const SuspendedFrame &frame) {
  return llvm::map_to_vector<16>(frame.slots, std::mem_fn(&Ref::get));
}

} // namespace

PyObject *Driver::run(Version &version, PyObject *function, Admission &admission) {
  Ref result = enter(version, function, admission, nullptr);
  if (frames.empty())
    return result.release();
  admission.captured.clear();
  return finishFrames().release();
}

Ref Driver::enter(Version &version, PyObject *function, Admission &admission,
                  std::vector<Ref> *adopted) {
  VersionActivation activation(program, thread, version, function, admission);
  activation.adopted = adopted;
  Ref result = Ref::steal(version.code.entry(&activation, admission.words.data()));
  if (!activation.exited.empty())
    takeFrames(activation);
  return result;
}

void Driver::takeFrames(VersionActivation &activation) {
  std::ranges::move(llvm::reverse(activation.exited), std::back_inserter(frames));
  activation.exited.clear();
  exception = std::move(activation.exception);
  countExit(activation.version, activation);
  activation.reason = ExitReason::Error;
}

PyObject *Driver::carryOn(VersionActivation &activation) {
  takeFrames(activation);
  return finishFrames().release();
}

PyObject *Driver::finish(SuspendedFrame frame, Program::TakeBack takeBack) {
  frames.push_back(std::move(frame));
  goesOnNatively = true;
  return finishFrames(takeBack).release();
}

Ref Driver::finishFrames(Program::TakeBack takeBack) {
  ShadowStack callers(thread);
  while (true) {
    size_t depth = frames.size();
    callers.truncate(depth - 1);
    while (callers.size() < depth - 1)
      callers.show(callers.size(), *frames[callers.size()].code,
                   frames[callers.size()].instruction);

    bool isOffered = takeBack && depth == 1 && !exception;
    if (isOffered && takeBack(frames.back(), /*hasNoVersion=*/false))
      return {};
    std::optional<Ref> outcome;
    if (!goesOnNatively || !continueNatively(outcome)) {
      if (isOffered && goesOnNatively && takeBack(frames.back(), /*hasNoVersion=*/true))
        return {};
      continueInCPython(outcome, /*mayStop=*/!goesOnNatively);
    }
    if (!outcome)
      continue;
    if (frames.empty())
      return std::move(*outcome);
    if (*outcome) {
      frames.back().slots.push_back(std::move(*outcome));
      ++frames.back().instruction;
    } else {
      exception = cpython::takeException();
    }
    // The interpreter soon reaches a stop, and saves compiling an entry that may never be used
    // again.
    goesOnNatively = !hasLeftNative && !exception;
  }
}

bool Driver::continueNatively(std::optional<Ref> &outcome) {
  SuspendedFrame &top = frames.back();
  Admission admission;
  Version *version = program.whyInterpreted(thread)
                         ? nullptr
                         : program
                               .select(static_cast<Unit &>(*top.code), top.instruction,
                                       top.function.get(), borrowSlots(top), admission)
                               .version;
  if (!version)
    return false;
  SuspendedFrame frame = std::move(top);
  frames.pop_back();
  size_t callers = frames.size();
  Ref result = enter(*version, frame.function.get(), admission, &frame.slots);
  if (frames.size() == callers)
    outcome = std::move(result);
  return true;
}

void Driver::continueInCPython(std::optional<Ref> &outcome, bool mayStop) {
  // A transfer that found no version to go to is an exit after all.
  if (!std::exchange(hasLeftNative, true) && goesOnNatively)
    ++program.stats.deoptCount;
  Resumption resumed = resumeInCPython(frames.back(), std::move(exception), mayStop);
  // If the instruction raised, no other form of it would have done better.
  if (resumed.stopped || resumed.result)
    learnFromExit();
  avoidable.reset();
  goesOnNatively = resumed.stopped;
  if (!resumed.stopped) {
    outcome = std::move(resumed.result);
    frames.pop_back();
  }
}

void Driver::countExit(Version &version, const Activation &activation) {
  using enum ExitReason;
  ExitReason reason = activation.reason;
  SuspendedFrame &frame = frames.back();
  auto &unit = static_cast<Unit &>(*frame.code);
  SiteHistory &history =
      activation.blame ? static_cast<Unit *>(version.tables.codes.lookup(activation.blame->first))
                             ->history[activation.blame->second]
                       : unit.history[frame.instruction];
  goesOnNatively = reason == Observe || reason == Transfer;
  if (reason == Observe) {
    if (history.feedback.observed.empty()) {
      history.feedback.observed =
          Classifier().classifySlots(borrowSlots(frame), unit.code.raw.localCount);
      learn(history);
    }
    version.isOutdated = true;
  }
  if (goesOnNatively)
    return;
  ++history.exits[reason];
  ++(reason == Unsupported ? program.stats.unsupportedExits : program.stats.deoptCount);
  program.stats.overflowCount += reason == Overflow ? 1 : 0;
  if (program.options.testing.learns && (reason == Overflow || reason == Inexact || reason == Type))
    avoidable = {&version, &history, reason};
}

void Driver::learnFromExit() {
  if (!avoidable)
    return;
  auto [version, history, reason] = *avoidable;
  Feedback::Generality &generality = history->feedback.generality;
  if (history->learnedAt <= version->lessonsKnown) {
    if (++history->exitsSinceLearning < limits::exitsBeforeRecompile ||
        generality == Feedback::Generic)
      return;
    generality = reason == ExitReason::Overflow && generality == Feedback::Narrow
                     ? Feedback::Wide
                     : Feedback::Generic;
    learn(*history);
  }
  version->isOutdated = true;
}

void Driver::learn(SiteHistory &history) {
  history.learnedAt = ++program.lessonCount;
  history.exitsSinceLearning = 0;
}

} // namespace pvjit
