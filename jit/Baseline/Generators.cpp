// Makes generators and coroutines, and runs them in their own frames.
#include "Emit/Stubs.h"
#include "Evaluator.h"
#include "Frames.h"
#include "Tools.h"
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

/// Gives the stack of a frame that is about to run the form in which the baseline has it.
void takeStack(Frame *frame, unsigned localCount, unsigned height) {
  if constexpr (cpython::tagsLocals) {
    pvjitSettleStack(frame, int(height - localCount));
    for (unsigned slot = localCount; slot < height; ++slot)
      *stackAt(frame, slot) = stealFrom(slotsOf(frame)[slot]);
  }
  setSlotCount(frame, int(localCount));
}

/// For a frame that has yielded, returned or raised this.
[[gnu::always_inline]] inline PyObject *leave(PyThreadState *thread, Frame *frame,
                                              const Routine &routine, PyObject *result) {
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

bool isResumable(PyObject *object) {
  return (PyGen_CheckExact(object) || PyCoro_CheckExact(object)) &&
         as<PyGenObject>(object)->gi_frame_state < FRAME_EXECUTING;
}

void markRunning(PyThreadState *thread, PyGenObject *generator) {
  generator->gi_exc_state.previous_item = std::exchange(thread->exc_info, &generator->gi_exc_state);
  generator->gi_frame_state = FRAME_EXECUTING;
}

/// Takes the reference.
void push(Frame *frame, PyObject *value) {
  int height = slotCountOf(frame);
  slotsOf(frame)[height] = slotFor(value);
  setSlotCount(frame, height + 1);
}

PySendResult outcomeOf(Frame *frame, PyObject *result) {
  return !result                                                ? PYGEN_ERROR
         : generatorOf(frame)->gi_frame_state < FRAME_EXECUTING ? PYGEN_NEXT
                                                                : PYGEN_RETURN;
}

[[gnu::always_inline]] inline PySendResult sendItself(PyThreadState *thread, PyObject *receiver,
                                                      PyObject *sent, PyObject **result) {
  auto *generator = as<PyGenObject>(receiver);
  Frame *frame = frameOf(receiver);
  Routine *routine = cpython::runnerEndsFrame && isResumable(receiver) &&
                             (generator->gi_frame_state != FRAME_CREATED || sent == Py_None)
                         ? routineOf(codeOf(frame))
                         : nullptr;
  if (!routine || !hasMachineStack(thread))
    return PyIter_Send(receiver, sent, result);
  push(frame, retain(sent));
  markRunning(thread, generator);
  return outcomeOf(frame, *result = runGenerator(thread, frame, *routine));
}

/// From a SEND, over its cache and its `yield`, to where its frame waits.
constexpr int unitsFromSend = 3;

/// The generator to which this one would only pass on what it is sent, or null.
PyObject *delegateOf(PyThreadState *thread, PyObject *receiver) {
  if (!cpython::marksDelegation || !isResumable(receiver) ||
      as<PyGenObject>(receiver)->gi_frame_state != cpython::suspendedState(1))
    return nullptr;
  Frame *frame = frameOf(receiver);
  Routine *routine = routineOf(codeOf(frame));
  PyObject *inner = objectIn(slotsOf(frame)[slotCountOf(frame) - 1]);
  return routine && routine->start && routine->isFor(frame) && isResumable(inner) &&
                 cpython::fieldAt<int>(thread, cpython::at::framesLeft) > 0
             ? inner
             : nullptr;
}

/// Has the innermost frame go on from its SEND, which has had this outcome.
[[gnu::noinline]] PyObject *runAfterSend(PyThreadState *thread, Frame *frame, PySendResult outcome,
                                         PyObject *result) {
  Routine &routine = *routineOf(codeOf(frame));
  Step &send = routine.stepOf(frame);
  takeStack(frame, routine.localCount, send.height - 1);
  *stackAt(frame, send.height - 1) = result;
  Outcome next =
      outcome == PYGEN_ERROR
          ? recover(thread, frame)
          : goOnAt(thread, frame, routine,
                   outcome == PYGEN_NEXT ? (&send)[1] : routine.body->steps[send.target]);
  return leave(thread, frame, routine,
               next.native ? enter(thread, frame, next.native) : next.result);
}

/// The frames of a chain of `yield from` or `await` are linked, but run only if the innermost ends.
[[gnu::noinline]] PySendResult sendThrough(PyThreadState *thread, PyObject *receiver,
                                           PyObject *sent, PyObject **result) {
  unsigned depth = 0;
  for (PyObject *inner = nullptr; (inner = delegateOf(thread, receiver));
       receiver = inner, ++depth) {
    markRunning(thread, as<PyGenObject>(receiver));
    *positionOf(frameOf(receiver)) -= unitsFromSend;
    link(thread, frameOf(receiver));
  }
  PySendResult outcome = sendItself(thread, receiver, sent, result);
  for (; depth > 0; --depth) {
    Frame *frame = cpython::currentFrame(thread);
    if (outcome != PYGEN_NEXT || (hasMetTools && mustInterpret(thread))) {
      *result = runAfterSend(thread, frame, outcome, *result);
      outcome = outcomeOf(frame, *result);
      continue;
    }
    unlink(thread, frame);
    frame->previous = nullptr;
    *positionOf(frame) += unitsFromSend;
    generatorOf(frame)->gi_frame_state = cpython::suspendedState(1);
    restoreException(thread, generatorOf(frame));
  }
  return outcome;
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
  takeStack(frame, routine.localCount, step.height);
  // Past the `yield`, or CPython would look on the stack for what it was delegating to.
  *positionOf(frame) += UnitsBeforeNext;
  link(thread, frame);
  return leave(thread, frame, routine,
               step.native && !watcher && !isInterrupted(thread)
                   ? enter(thread, frame, step.native)
                   : runFrom(thread, frame, routine, step));
}

PySendResult send(PyThreadState *thread, PyObject *receiver, PyObject *sent, PyObject **result) {
  return delegateOf(thread, receiver) ? sendThrough(thread, receiver, sent, result)
                                      : sendItself(thread, receiver, sent, result);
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
