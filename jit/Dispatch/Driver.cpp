#include "Driver.h"

#include "JitTuning.h"
#include "Tiering/Tiering.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/GeneratorFrames.h"
#include "pvjit/Runtime/Frames/Resume.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Helpers/SpecialMethods.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

llvm::SmallVector<PyObject *, 16> borrowSlots(const SuspendedFrame &frame) {
  return llvm::map_to_vector<16>(frame.slots, std::mem_fn(&Ref::get));
}

bool isCatchable(ExitReason reason) {
  return reason == ExitReason::Error || reason == ExitReason::Index ||
         reason == ExitReason::Exception;
}

} // namespace

PyObject *Driver::run(Version &version, PyObject *function, Admission &admission,
                      llvm::function_ref<void()> releaseArguments, Program::TakeBack takeBack) {
  Ref result = enter(version, function, admission, releaseArguments);
  return frames.empty() ? result.release() : finishFrames(takeBack).release();
}

Ref Driver::enter(Version &version, PyObject *function, Admission &admission,
                  llvm::function_ref<void()> releaseArguments, SuspendedFrame *continued) {
  VersionActivation activation(program, thread, version, function, admission);
  activation.generator = continued ? continued->generator.get() : generator;
  ++program.runsBegun;
  if (continued || generator)
    activation.frames.hold(*version.tables.codes.lookup(RootFunctionId),
                           continued ? std::move(continued->held) : OwnedFrame());
  using Clock = std::chrono::steady_clock;
  bool isTimed = version.exits.isSuspect();
  Clock::time_point started = isTimed ? Clock::now() : Clock::time_point();
  Ref result = Ref::steal(activation.enter(releaseArguments));
  if (activation.exited.empty())
    version.exits.noteCompleted();
  else
    takeFrames(activation, isTimed ? Clock::now() - started : Clock::duration::max());
  return result;
}

void Driver::takeFrames(VersionActivation &activation,
                        std::chrono::steady_clock::duration duration) {
  if (activation.reason != ExitReason::Transfer && activation.reason != ExitReason::Forced &&
      program.options.testing.learns)
    activation.version.exits.noteExit(duration);

  std::ranges::move(llvm::reverse(activation.exited), std::back_inserter(frames));
  activation.exited.clear();
  exception = std::move(activation.exception);
  isReraising = std::exchange(activation.isReraising, false);
  countExit(activation.version, activation);
  activation.reason = ExitReason::Error;
  if (std::exchange(activation.followsCall, false))
    deliver(std::move(activation.returned));
}

PyObject *Driver::carryOn(VersionActivation &activation, Program::TakeBack takeBack) {
  takeFrames(activation, std::chrono::steady_clock::duration::max());
  return finishFrames(takeBack).release();
}

PyObject *Driver::finish(SuspendedFrame frame, Program::TakeBack takeBack) {
  frames.push_back(std::move(frame));
  goesOnNatively = true;
  return finishFrames(takeBack).release();
}

Ref Driver::finishFrames(Program::TakeBack takeBack) {
  while (true) {
    for (SuspendedFrame &waiting :
         llvm::MutableArrayRef(frames).drop_front(std::min(linked, frames.size() - 1)).drop_back())
      waiting.link(thread);
    linked = frames.size() - 1;
    frames.back().unlink(thread);
    Ref running = frames.back().generator;
    bool isOnBaseline = static_cast<Unit *>(frames.back().code)->isOnBaseline;
    auto isTakenBack = [&](bool needsInterpreter) {
      if (!takeBack || frames.size() > 1 || !takeBack(frames.back(), needsInterpreter))
        return false;
      recordExitFeedback();
      return true;
    };
    std::optional<Ref> outcome;
    Entry *waiting =
        goesOnNatively && rareExitWeight > 0
            ? &static_cast<Unit *>(frames.back().code)->continuations[frames.back().instruction]
            : nullptr;
    if (exception && !raise()) {
      outcome.emplace();
    } else if (waiting && !running && isWorthWaiting(*waiting)) {
      if (isTakenBack(/*needsInterpreter=*/isOnBaseline))
        return {};
      auto started = std::chrono::steady_clock::now();
      continueInCPython(outcome, /*mayStop=*/true);
      waiting->secondsLost +=
          std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
    } else if (isTakenBack(/*needsInterpreter=*/!goesOnNatively && (running || isOnBaseline))) {
      return {};
    } else if (!goesOnNatively || !continueNatively(outcome)) {
      if (goesOnNatively && isTakenBack(/*needsInterpreter=*/true))
        return {};
      continueInCPython(outcome, /*mayStop=*/!goesOnNatively);
    }
    if (!outcome)
      continue;
    if (frames.empty())
      return std::move(*outcome);
    running ? deliverFrom(running.get(), std::move(*outcome)) : deliver(std::move(*outcome));
    // The interpreter soon reaches a stop, and saves compiling an entry that may never be used
    // again.
    goesOnNatively = !hasLeftNative && !exception && !running;
  }
}

void Driver::deliver(Ref result) {
  using bytecode::Op;
  SuspendedFrame &waiting = frames.back();
  const bytecode::Instruction &instruction = waiting.next();
  if (result && waiting.slots.size() > waiting.code->code.raw.localCount &&
      waiting.slots.back().get() == pvjitExhausted) {
    waiting.slots.pop_back();
    unsigned count = operandsOfSpecial(instruction);
    result = finishSpecial(instruction, std::move(result),
                           llvm::ArrayRef(borrowSlots(waiting)).take_back(count));
    if (int truth = result && instruction.op == Op::Compare && instruction.extra == 1
                        ? PyObject_IsTrue(result.get())
                        : 2;
        truth != 2)
      result = Ref::steal(truth < 0 ? nullptr : PyBool_FromLong(truth));
    if (result)
      waiting.slots.resize(waiting.slots.size() - count);
  }
  if (!result) {
    exception = cpython::takeException();
    return;
  }
  if (instruction.op != Op::SetItem && instruction.op != Op::SetAttr)
    waiting.slots.push_back(std::move(result));
  ++waiting.instruction;
}

void Driver::deliverFrom(PyObject *inlined, Ref result) {
  SuspendedFrame &consumer = frames.back();
  bool hasYielded = pvjitLeaveGenerator(inlined);
  if (!result) {
    replaceStopIteration(inlined);
    exception = cpython::takeException();
  } else if (consumer.next().op == bytecode::Op::Call) {
    restartConsumer(consumer, hasYielded ? result : Ref());
  } else if (hasYielded) {
    deliver(std::move(result));
  }
}

bool Driver::raise() {
  goesOnNatively = false;
  if (frames.back().raise(thread, std::move(exception), std::exchange(isReraising, false)))
    return true;
  hasLeftNative = true;
  frames.pop_back();
  return false;
}

bool Driver::isWorthWaiting(Entry &entry) const {
  double patience = rareExitWeight * tuning::secondsToWaitPerWeight;
  const SuspendedFrame &top = frames.back();
  // Only code in a loop or in a callee waits. Other code gets here once, and CPython might then run
  // a long loop with no further chance to enter native code.
  bool repeats =
      frames.size() > 1 || top.code->code.blocks[top.code->code.blockOf[top.instruction]].inLoop();
  return repeats && entry.versions.empty() && !program.options.testing.eager &&
         entry.secondsLost < patience;
}

bool Driver::continueNatively(std::optional<Ref> &outcome) {
  SuspendedFrame &top = frames.back();
  Admission admission;
  Program::Selection selection =
      program.whyInterpreted(thread, static_cast<Unit &>(*top.code))
          ? Program::Selection()
          : program.select(static_cast<Unit &>(*top.code), top.instruction, top.function.get(),
                           borrowSlots(top), admission);
  if (selection.isResting)
    program.fallbackReason = Program::keptExiting;
  Version *version = selection.version;
  if (!version)
    return false;
  SuspendedFrame frame = std::move(top);
  frames.pop_back();
  size_t callers = frames.size();
  Ref result =
      enter(*version, frame.function.get(), admission, [&] { frame.slots.clear(); }, &frame);
  if (frames.size() == callers)
    outcome = std::move(result);
  return true;
}

bool Driver::continueInBaseline(std::optional<Ref> &outcome) {
  SuspendedFrame &top = frames.back();
  auto &unit = static_cast<Unit &>(*top.code);
  if (!unit.isOnBaseline || unit.info.isGenerator || top.held)
    return false;
  tiering::Visit visit(program);
  if (!visit || !baseline::accepts(top.function.get(), unit.object))
    return false;
  // The frame may run for long, and come back to optimised code meanwhile.
  recordExitFeedback();
  avoidable.reset();
  hasLeftNative = true;
  goesOnNatively = false;
  top.restoreIterator();
  outcome =
      Ref::steal(baseline::resume(top.function.get(), unit.object, top.instruction, top.slots));
  frames.pop_back();
  return true;
}

void Driver::continueInCPython(std::optional<Ref> &outcome, bool mayStop) {
  if (continueInBaseline(outcome))
    return;
  // A transfer that found no version to go to is an exit after all.
  if (!std::exchange(hasLeftNative, true) && goesOnNatively)
    ++program.stats.deoptCount;
  Resumption resumed = resumeInCPython(frames.back(), mayStop);
  // If the instruction raised, a more general form of it would have done no better. An error is
  // worth handling natively only if it is caught, perhaps in a caller, or the version is hot.
  bool isError = avoidable && isCatchable(avoidable->reason);
  bool isSettled = resumed.stopped || resumed.result ||
                   (isError && frames.size() == 1 && avoidable->version->isHot);
  if (isSettled)
    recordExitFeedback();
  if (!isError || isSettled)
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
  // An inlined generator's own version would serve only until its next `yield`.
  goesOnNatively = reason == Transfer && (!frame.generator || frames.size() == 1);
  rareExitWeight = version.isHot && reason != Transfer ? version.weight : 0;
  if (reason == Transfer)
    return;
  ++history.exits[reason];
  ++(reason == Unsupported ? program.stats.unsupportedExits : program.stats.deoptCount);
  program.stats.overflowCount += reason == Overflow ? 1 : 0;
  if (program.options.testing.learns &&
      (reason == Overflow || reason == Inexact || reason == Type || isCatchable(reason)))
    avoidable = {&version, &history, reason};
}

void Driver::recordExitFeedback() {
  if (!avoidable)
    return;
  auto [version, history, reason] = *avoidable;
  Feedback::Generality &generality = history->feedback.generality;
  // The site is already marked as one that raises.
  if (reason == ExitReason::Exception) {
    version->isOutdated |= history->changedAtEpoch > version->compiledAtEpoch &&
                           ++version->misses >= tuning::exitsBeforeRecompile;
    return;
  }
  if (history->changedAtEpoch <= version->compiledAtEpoch) {
    if (++history->exitsSinceChange <
            (isCatchable(reason) ? tuning::errorsBeforeRecompile : tuning::exitsBeforeRecompile) ||
        generality == Feedback::Generic)
      return;
    generality = reason == ExitReason::Overflow && generality == Feedback::Narrow
                     ? Feedback::Wide
                     : Feedback::Generic;
    noteFeedbackChange(*history);
  }
  version->isOutdated = true;
}

void Driver::noteFeedbackChange(SiteHistory &history) {
  history.changedAtEpoch = ++program.feedbackEpoch;
  history.exitsSinceChange = 0;
}

} // namespace pvjit
