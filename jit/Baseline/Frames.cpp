#include "Frames.h"

#include "BaselineTuning.h"
#include "Emit/Stubs.h"
#include "Evaluator.h"
#include "Offers.h"
#include "Tools.h"
#include "Watcher.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/InterpreterFrame.h"
#include "pvjit/Runtime/Frames/MachineStack.h"

namespace pvjit::baseline {
namespace {

using cpython::InterpreterFrame;

/// The last chunk that was popped, or a call at a chunk's end would map memory each time.
_PyStackChunk *spareChunk = nullptr;

PyObjectArenaAllocator arenas() {
  PyObjectArenaAllocator allocator;
  PyObject_GetArenaAllocator(&allocator);
  return allocator;
}

PyObject **endOf(_PyStackChunk *chunk) { return &cpython::fieldAt(chunk, int(chunk->size)); }

bool pushChunk(PyThreadState *thread) {
  static_assert(tuning::frameChunkBytes > size_t(2) * UINT16_MAX, "any routine's frame fits");
  auto *chunk = static_cast<_PyStackChunk *>(
      spareChunk ? std::exchange(spareChunk, nullptr)
                 : arenas().alloc(arenas().ctx, tuning::frameChunkBytes));
  if (!chunk)
    return false;
  *chunk = {.previous = thread->datastack_chunk, .size = tuning::frameChunkBytes};
  if (chunk->previous)
    chunk->previous->top = thread->datastack_top - chunk->previous->data;
  thread->datastack_chunk = chunk;
  thread->datastack_limit = endOf(chunk);
  // CPython frees a chunk along with a frame at its very start.
  thread->datastack_top = chunk->data + 1;
  return true;
}

[[gnu::noinline]] PyObject *runSlowly(PyThreadState *thread, Frame *frame, Routine &routine) {
  if (!isWarm(routine, frame) || cpython::framesLeft(thread) <= 0)
    return interpretAndPop(thread, frame);
  if (routine.countdown > 0)
    --routine.countdown;
  else if (std::optional<PyObject *> result = offerCall(thread, frame, routine))
    return *result;
  link(thread, frame);
  return runFrom(thread, frame, routine, routine.body->steps.front());
}

} // namespace

void fill(Frame *frame, const Routine &routine, llvm::MutableArrayRef<Ref> slots) {
  for (size_t height = 0; height < std::max<size_t>(slots.size(), routine.localCount); ++height)
    if (PyObject *object = height < slots.size() ? slots[height].release() : nullptr;
        height < routine.localCount)
      slotsOf(frame)[height] = slotFor(object);
    else
      *stackAt(frame, height) = object;
}

bool accepts(PyObject *function, PyObject *code) {
  auto *own = as<PyFunctionObject>(function);
  Routine *routine = routineOf(as<PyCodeObject>(code));
  routine = routine ? routine : addRoutine(as<PyCodeObject>(code), own->func_globals);
  return routine && routine->prepare() && PyDict_CheckExact(own->func_globals) &&
         PyDict_CheckExact(own->func_builtins) && !cpython::isMonitored(code);
}

PyObject *resume(PyObject *function, PyObject *code, unsigned instruction,
                 llvm::MutableArrayRef<Ref> slots) {
  PyThreadState *thread = PyThreadState_Get();
  Routine &routine = *routineOf(as<PyCodeObject>(code));
  return withRoom(thread, routine.frameBytes, [&] {
    auto *frame = reinterpret_cast<Frame *>(thread->datastack_top);
    thread->datastack_top += routine.frameSlots();
    initialise(frame, as<PyFunctionObject>(retain(function)), routine.code);
    if ((routine.code->co_flags & CO_OPTIMIZED) == 0)
      frame->f_locals = retain(frame->f_globals);
    fill(frame, routine, slots);
    if (instruction == 0)
      return runPushed(thread, frame, routine);
    isWarm(routine, frame);
    link(thread, frame);
    return runFrom(thread, frame, routine, routine.body->steps[instruction]);
  });
}

void popChunk(PyThreadState *thread) {
  _PyStackChunk *chunk = thread->datastack_chunk, *previous = chunk->previous;
  thread->datastack_chunk = previous;
  thread->datastack_top = previous ? previous->data + previous->top : nullptr;
  thread->datastack_limit = previous ? endOf(previous) : nullptr;
  if (chunk->size == tuning::frameChunkBytes)
    std::swap(chunk, spareChunk);
  if (chunk)
    arenas().free(arenas().ctx, chunk, chunk->size);
}

PyObject *withRoom(PyThreadState *thread, size_t bytes, llvm::function_ref<PyObject *()> body) {
  bool needsChunk =
      bytes > 0 && bytes / sizeof(Slot) >= size_t(thread->datastack_limit - thread->datastack_top);
  if (needsChunk && !pushChunk(thread))
    return PyErr_NoMemory();
  PyObject *result = nullptr;
  // Without an evaluator, CPython's own calls take no more of the machine stack.
  bool mayStay = hasMachineStack(thread);
  if (!mayStay && isOutOfStack()) {
    mayStay = true;
    stop();
  }
  if (mayStay)
    result = body();
  else if (!runOnNewStack([&] { result = body(); }))
    PyErr_NoMemory();
  if (needsChunk)
    popChunk(thread);
  return result;
}

bool isWarm(Routine &routine, Frame *frame) {
  if (!routine.body &&
      (routine.isRefused || (--routine.countdown >= 0 && !watcher) || !routine.prepare()))
    return false;
  if (!routine.body->isCompiled) {
    routine.globals = frame->f_globals;
    routine.builtins = frame->f_builtins;
  }
  return routine.isFor(frame) && PyDict_CheckExact(frame->f_globals) &&
         PyDict_CheckExact(frame->f_builtins) && !cpython::isMonitored(asObject(routine.code));
}

PyObject *runPushed(PyThreadState *thread, Frame *frame, Routine &routine) {
  if (!routine.start || !routine.isFor(frame) || routine.countdown <= 0 || watcher ||
      cpython::fieldAt<int>(thread, cpython::at::framesLeft) <= 0 || isInterrupted(thread))
    return runSlowly(thread, frame, routine);
  --routine.countdown;
  link(thread, frame);
  return enter(thread, frame, routine.start);
}

void endFrame(PyThreadState *thread, Frame *frame) {
  InterpreterFrame::running(thread).end(thread);
  release(stealFrom(*functionSlotOf(frame)));
  release(stealFrom(*codeSlotOf(frame)));
  thread->datastack_top = reinterpret_cast<PyObject **>(frame);
}

PyObject *interpret(PyThreadState *thread, Frame *frame, int throws) {
  bool hadTools = mustInterpret(thread);
  if (hadTools && cpython::isTracing(thread))
    hideFromTracer();
  // Once for this frame and once for its callee, neither of which CPython would have counted.
  cpython::nestInC(thread, -2);
  PyObject *result = _PyEval_EvalFrameDefault(thread, frame, throws);
  cpython::nestInC(thread, 2);
  if (!hadTools)
    noticeTools(thread);
  if (hasMetTools && !cpython::isTracing(thread) && !isOutOfStack())
    showEvaluator(true);
  return result;
}

PyObject *interpretAndPop(PyThreadState *thread, Frame *frame) {
  PyObject *result = interpret(thread, frame, /*throws=*/0);
  if (!cpython::runnerEndsFrame) {
    link(thread, frame);
    endFrame(thread, frame);
  }
  return result;
}

PyObject *handOver(PyThreadState *thread, Frame *frame, const Step &step) {
  for (unsigned height = codeOf(frame)->co_nlocalsplus; height < step.height; ++height)
    slotsOf(frame)[height] = slotFor(*stackAt(frame, height));
  InterpreterFrame::running(thread).setNext(step.firstUnit * sizeof(_Py_CODEUNIT), step.height);
  unlink(thread, frame);
  // A call that is under way must not hit the limit now.
  int lent = std::max(1 - cpython::framesLeft(thread), 0);
  cpython::framesLeft(thread) += lent;
  PyObject *result = frame->owner == FRAME_OWNED_BY_GENERATOR
                         ? interpret(thread, frame, /*throws=*/0)
                         : interpretAndPop(thread, frame);
  cpython::framesLeft(thread) -= lent;
  return result;
}

} // namespace pvjit::baseline
