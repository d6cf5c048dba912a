// Makes generators and coroutines, and runs them in their own frames.
#include "Emit/Stubs.h"
#include "Evaluator.h"
#include "Frames.h"
#include "Watcher.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/GeneratorFrames.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {
namespace {

PyGenObject *generatorOf(Frame *frame) {
  return &cpython::fieldAt<PyGenObject>(frame, -int(offsetof(PyGenObject, gi_iframe)));
}

/// Gives the stack the form in which CPython has it, and stands the frame after its instruction.
void suspend(Frame *frame, unsigned localCount, unsigned unit, unsigned height) {
  for (unsigned slot = localCount; cpython::tagsLocals && slot < height; ++slot)
    slotsOf(frame)[slot] = slotFor(*stackAt(frame, slot));
  setSlotCount(frame, int(height));
  *positionOf(frame) = _PyCode_CODE(codeOf(frame)) + unit + 1 - UnitsBeforeNext;
  frame->previous = nullptr;
}

void restoreException(PyThreadState *thread, PyGenObject *generator) {
  thread->exc_info = std::exchange(generator->gi_exc_state.previous_item, nullptr);
}

[[gnu::noinline]] void finish(PyThreadState *thread, Frame *frame, bool hasFailed) {
  if (!cpython::runnerEndsFrame)
    return unlink(thread, frame);
  PyGenObject *generator = generatorOf(frame);
  if (hasFailed)
    replaceStopIteration(asObject(generator));
  generator->gi_frame_state = FRAME_CLEARED;
  restoreException(thread, generator);
  cpython::InterpreterFrame::running(thread).end(thread);
  pvjitFinishGenerator(asObject(generator));
  if (cpython::saysIfYielded)
    pvjitSayIfYielded(thread, 0);
}

} // namespace

PyObject *runGenerator(PyThreadState *thread, Frame *frame, Routine &routine) {
  if ((!(routine.start && routine.isFor(frame)) && !isWarm(routine, frame)) ||
      cpython::fieldAt<int>(thread, cpython::at::framesLeft) <= 0)
    return interpret(thread, frame, /*throws=*/0);
  if (*positionOf(frame) != routine.resumedAt) {
    unsigned unit = *positionOf(frame) + UnitsBeforeNext - _PyCode_CODE(routine.code);
    Step &found = routine.body->steps[routine.body->stepAtUnit[unit]];
    // A debugger may have moved it.
    if (found.firstUnit != unit || found.height != slotCountOf(frame))
      return interpret(thread, frame, /*throws=*/0);
    routine.resumedAt = *positionOf(frame);
    routine.resumedStep = &found;
  }
  Step &step = *routine.resumedStep;
  if constexpr (cpython::tagsLocals) {
    pvjitSettleStack(frame, int(step.height - routine.localCount));
    for (unsigned slot = routine.localCount; slot < step.height; ++slot)
      *stackAt(frame, slot) = stealFrom(slotsOf(frame)[slot]);
  }
  // Past the `yield`, or CPython would look on the stack for what it was delegating to.
  *positionOf(frame) += UnitsBeforeNext;
  setSlotCount(frame, int(routine.localCount));
  link(thread, frame);
  PyObject *result = step.native && !watcher && !isInterrupted(thread)
                         ? enter(thread, frame, step.native)
                         : runFrom(thread, frame, routine, step);
  const Step *last = std::exchange(yielded, nullptr);
  if (!last) {
    // Unless it has been handed over.
    if (cpython::currentFrame(thread) == frame)
      finish(thread, frame, !result);
    return result;
  }
  unlink(thread, frame);
  suspend(frame, routine.localCount, last->unit, last->height - 1);
  generatorOf(frame)->gi_frame_state = cpython::suspendedState(last->argument);
  if (cpython::runnerEndsFrame)
    restoreException(thread, generatorOf(frame));
  if (cpython::saysIfYielded)
    pvjitSayIfYielded(thread, 1);
  return result;
}

PySendResult send(PyThreadState *thread, PyObject *receiver, PyObject *sent, PyObject **result) {
  auto *generator = as<PyGenObject>(receiver);
  Frame *frame = frameOf(receiver);
  Routine *routine = cpython::runnerEndsFrame &&
                             (PyGen_CheckExact(receiver) || PyCoro_CheckExact(receiver)) &&
                             generator->gi_frame_state < FRAME_EXECUTING &&
                             (generator->gi_frame_state != FRAME_CREATED || sent == Py_None)
                         ? routineOf(codeOf(frame))
                         : nullptr;
  if (!routine || !hasMachineStack(thread))
    return PyIter_Send(receiver, sent, result);
  int height = slotCountOf(frame);
  slotsOf(frame)[height] = slotFor(retain(sent));
  setSlotCount(frame, height + 1);
  generator->gi_exc_state.previous_item = std::exchange(thread->exc_info, &generator->gi_exc_state);
  generator->gi_frame_state = FRAME_EXECUTING;
  *result = runGenerator(thread, frame, *routine);
  return !*result                                      ? PYGEN_ERROR
         : generator->gi_frame_state < FRAME_EXECUTING ? PYGEN_NEXT
                                                       : PYGEN_RETURN;
}

PyObject *makeGenerator(PyObject ** /*top*/, Step &step, PyThreadState *thread) {
  Frame *frame = cpython::currentFrame(thread);
  PyObject *generator = frame->frame_obj ? nullptr : cpython::newGenerator(thread, frame);
  if (!generator)
    return nullptr;
  Frame *own = frameOf(generator);
  std::memcpy(own, frame, cpython::at::frameSlots + (step.height * sizeof(Slot)));
  own->owner = FRAME_OWNED_BY_GENERATOR;
  suspend(own, codeOf(frame)->co_nlocalsplus, step.unit, step.height);
  as<PyGenObject>(generator)->gi_frame_state = FRAME_CREATED;
  unlink(thread, frame);
  thread->datastack_top = reinterpret_cast<PyObject **>(frame);
  return generator;
}

} // namespace pvjit::baseline
