#include "Evaluator.h"

#include "BaselineTuning.h"
#include "Emit/Compile.h"
#include "Emit/Stubs.h"
#include "Feedback.h"
#include "Frames.h"
#include "Generic/Handlers.h"
#include "Offers.h"
#include "Tools.h"
#include "Watcher.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/InterpreterFrame.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {
namespace {

/// Each method that gives a step gives the next to run, or null once the frame has ended or
/// yielded.
class Evaluator {
public:
  Evaluator(PyThreadState *thread, Frame *frame, Routine &routine)
      : thread(thread), frame(frame), routine(routine), body(*routine.body) {}

  /// Goes back to native code as soon as there is some for a step.
  Outcome run(Step *step) {
    for (; step; step = execute(*step)) {
      if (hasMetTools && !step->isSecondHalf && mustInterpret(thread))
        step = leaveToCPython(*step);
      if (!step)
        break;
      if (step->native && routine.isFor(frame) && !isWatching(thread))
        return {nullptr, step->native};
    }
    return {result, nullptr};
  }

  /// The same, but this step is not for native code.
  Outcome runAfterExit(Step &step) {
    considerCompiling();
    return run(hasMetTools && mustInterpret(thread) && !step.isSecondHalf ? &step : execute(step));
  }

  /// A backward jump lets signals and other threads run, and counts towards the next tier.
  Step *turn(Step &jump, bool isFromNative = false) {
    Step &header = body.steps[jump.target];
    *positionOf(frame) = _PyCode_CODE(routine.code) + jump.unit;
    if (isInterrupted(thread) && !cpython::attendToInterrupts(thread))
      return unwind(jump, header.height, /*isNew=*/true);
    considerCompiling();
    if (accountant && header.native && !isFromNative && !isWatching(thread))
      countLoopEntry(header);
    routine.countdown = std::max(routine.countdown, 0) - 1;
    if (routine.countdown >= 0)
      return &header;
    Promotion promotion = offerLoop(thread, frame, routine, header);
    return promotion.next ? promotion.next : end(promotion.result);
  }

  Step *fail(Step &step) {
    // A C function may break its contract, but it has been called all the same.
    if (!PyErr_Occurred() && step.op == Op::Call)
      PyErr_SetString(PyExc_SystemError, "error return without exception set");
    if (!PyErr_Occurred())
      return leaveToCPython(step);
    unsigned height = step.height - (keepsInputsIfItFails(step) ? 0 : step.inputs);
    if (step.op == Op::Reraise && step.argument != 0 && !cpython::tagsHandlerOffsets)
      *positionOf(frame) =
          _PyCode_CODE(routine.code) + PyLong_AsLong(*stackAt(frame, height - step.argument));
    return unwind(step, height, !raisesAgain(step));
  }

private:
  void considerCompiling() {
    if (body.hasLearnt && routine.isFor(frame) &&
        body.slowSteps >=
            (isEager ? 1 : tuning::leastSlowSteps + (tuning::slowStepsPerStep * body.stepsRun))
                << std::min(body.compilations / tuning::compilationsPerDoubling, 32U))
      compile(routine);
  }

  void countLoopEntry(const Step &header) {
    ++body.loopEntries[PyCode_Addr2Line(routine.code,
                                        int(routine.outermostLoopAround(header).unit * 2))];
  }

  void announceEnd() {
    if (isWatching(thread))
      watcher->seeEnd(frame);
  }

  Step *leaveToCPython(Step &step) {
    announceEnd();
    result = handOver(thread, frame, step);
    return nullptr;
  }

  Step *end(PyObject *value) {
    result = value;
    announceEnd();
    if (frame->owner != FRAME_OWNED_BY_GENERATOR)
      endFrame(thread, frame);
    return nullptr;
  }

  /// An exception that is raised again has this frame in its traceback already.
  Step *unwind(Step &step, unsigned height, bool isNew) {
    if (isNew)
      cpython::InterpreterFrame::running(thread).addToTraceback();
    if (isNew && hasMetTools)
      traceException(thread, /*endsFrame=*/step.catcher < 0);
    for (unsigned kept = step.catcher < 0 ? routine.localCount : step.catcherHeight; height > kept;)
      releaseOptional(*stackAt(frame, --height));
    if (step.catcher < 0)
      return end(nullptr);
    if (step.catcherTakesOffset)
      *stackAt(frame, height++) =
          cpython::tagsHandlerOffsets
              ? nullptr
              : pvjitAllocateInt(*positionOf(frame) - _PyCode_CODE(routine.code));
    *stackAt(frame, height) = cpython::takeException().release();
    return &body.steps[step.catcher];
  }

  Step *jumpIf(bool isTaken, Step &step) {
    if (step.op != Op::Jump && isWatching(thread))
      watcher->seeBranch(routine, frame, step, isTaken);
    return !isTaken ? &step + 1 : step.polls ? turn(step) : &body.steps[step.target];
  }

  Step *branch(Step &step, PyObject *tested) {
    bool keeps = step.op == Op::JumpIfTrueOrPop || step.op == Op::JumpIfFalseOrPop;
    int truth = PyObject_IsTrue(tested);
    bool isTaken = truth == int(step.op == Op::JumpIfTrue || step.op == Op::JumpIfTrueOrPop);
    if (!keeps || !isTaken)
      release(tested);
    return truth < 0 ? fail(step) : jumpIf(isTaken, step);
  }

  Step *callHandler(Step &step, PyObject **top) {
    PyObject *value = step.handler(top, step, thread);
    if (!value)
      return fail(step);
    if (step.op == Op::ReturnGenerator) {
      result = value;
      return nullptr;
    }
    if (step.target >= 0 && value == pvjitExhausted)
      return &body.steps[step.target];
    if (step.hasResult)
      top[step.outputs - step.inputs - 1] = value;
    return &step + 1;
  }

  [[gnu::always_inline]] Step *execute(Step &step) {
    PyObject **top = stackAt(frame, step.height);
    *positionOf(frame) = _PyCode_CODE(routine.code) + step.unit;
    ++body.slowSteps;
    observe(routine, step, top);
    if (isWatching(thread))
      watcher->see(routine, frame, step);
    switch (step.op) {
    case Op::Nop:
      if (step.polls && isInterrupted(thread) && !cpython::attendToInterrupts(thread))
        return fail(step);
      return step.handler ? callHandler(step, top) : &step + 1;
    case Op::Pop:
      releaseOptional(top[-1]);
      break;
    case Op::Copy:
      *top = Py_XNewRef(top[-step.argument]);
      break;
    case Op::Swap:
      std::swap(top[-1], top[-step.argument]);
      break;
    case Op::PushNull:
      *top = nullptr;
      break;
    case Op::LoadConst:
      *top = retain(step.object);
      break;
    case Op::LoadCell:
    case Op::LoadLocal:
      *top = objectIn(slotsOf(frame)[step.argument]);
      if (!*top)
        return callHandler(step, top);
      retain(*top);
      break;
    case Op::TakeLocal:
      *top = takeSlot(frame, step.argument);
      break;
    case Op::StoreLocal:
      storeLocal(frame, step.argument, top[-1]);
      break;
    case Op::Jump:
      return jumpIf(true, step);
    case Op::JumpIfNone:
    case Op::JumpIfNotNone: {
      bool isTaken = (top[-1] == Py_None) == (step.op == Op::JumpIfNone);
      release(top[-1]);
      return jumpIf(isTaken, step);
    }
    case Op::JumpIfTrue:
    case Op::JumpIfFalse:
    case Op::JumpIfTrueOrPop:
    case Op::JumpIfFalseOrPop:
      return branch(step, top[-1]);
    case Op::ReturnConst:
      return end(retain(step.object));
    case Op::Yield:
      end(top[-1]);
      yielded = &step;
      return nullptr;
    case Op::Return:
      return end(top[-1]);
    default:
      return callHandler(step, top);
    }
    return &step + 1;
  }

  PyThreadState *const thread;
  Frame *const frame;
  Routine &routine;
  Body &body;
  PyObject *result = nullptr;
};

/// Makes the operand a reference in its slot.
void settle(Frame *frame, const Operand &operand, uint64_t accumulator) {
  PyObject **slot = stackAt(frame, operand.height);
  auto bits = operand.place == Operand::InAccumulator ? accumulator
              : operand.place == Operand::InLocal
                  ? std::bit_cast<uint64_t>(objectIn(slotsOf(frame)[operand.local]))
              : operand.place == Operand::Constant ? std::bit_cast<uint64_t>(operand.constant)
                                                   : std::bit_cast<uint64_t>(*slot);
  *slot = operand.form == Operand::Null    ? nullptr
          : operand.form == Operand::Int   ? pvjitAllocateInt(int64_t(bits))
          : operand.form == Operand::Float ? pvjitAllocateFloat(std::bit_cast<double>(bits))
          : operand.form == Operand::Bool  ? PyBool_FromLong(long(bits))
          : operand.form == Operand::Owned ? std::bit_cast<PyObject *>(bits)
                                           : retain(std::bit_cast<PyObject *>(bits));
}

} // namespace

PyObject *runFrom(PyThreadState *thread, Frame *frame, Routine &routine, Step &step) {
  Outcome outcome = Evaluator(thread, frame, routine).runAfterExit(step);
  return outcome.native ? enter(thread, frame, outcome.native) : outcome.result;
}

Outcome goOnAt(PyThreadState *thread, Frame *frame, Routine &routine, Step &step) {
  return Evaluator(thread, frame, routine).run(&step);
}

Outcome leaveAtExit(PyThreadState *thread, Frame *frame, uint32_t index, uint64_t accumulator) {
  Routine &routine = *routineOf(codeOf(frame));
  Body &body = *routine.body;
  Exit &exit = body.exits[index];
  for (const Operand &operand :
       llvm::ArrayRef(body.operands).slice(exit.firstOperand, exit.operandCount))
    settle(frame, operand, accumulator);
  Step &step = body.steps[exit.step];
  Evaluator evaluator(thread, frame, routine);
  if (exit.kind == Exit::Turn)
    return evaluator.run(evaluator.turn(step, /*isFromNative=*/true));
  body.slowSteps += tuning::stepsPerExit;
  if (exit.kind == Exit::FailedGuess && !step.hasLearnt &&
      ++exit.failures == tuning::failuresUntilGeneric)
    step.isGeneric = step.hasLearnt = body.hasLearnt = true;
  return evaluator.runAfterExit(step);
}

Outcome leaveAtPatch(PyThreadState *thread, Frame *frame, const uint8_t *after,
                     uint64_t accumulator) {
  const auto &points = routineOf(codeOf(frame))->body->patchPoints;
  auto found = std::find_if(points.rbegin(), points.rend(),
                            [&](const auto &point) { return point.first + callBytes == after; });
  return leaveAtExit(thread, frame, found->second, accumulator);
}

Outcome recover(PyThreadState *thread, Frame *frame) {
  Routine &routine = *routineOf(codeOf(frame));
  Evaluator evaluator(thread, frame, routine);
  return evaluator.run(evaluator.fail(routine.stepOf(frame)));
}

} // namespace pvjit::baseline
