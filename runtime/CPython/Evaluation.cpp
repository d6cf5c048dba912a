// Has the interpreter run a frame from any instruction. It exports its loop, but not the functions
// that push a frame for it.
#include "Internals.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/InterpreterFrame.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::cpython {
namespace {

constexpr size_t chunkBytes = size_t(16) << 10;

PyObject **endOf(_PyStackChunk *chunk) {
  return reinterpret_cast<PyObject **>(reinterpret_cast<char *>(chunk) + chunk->size);
}

PyObjectArenaAllocator arenas() {
  PyObjectArenaAllocator allocator;
  PyObject_GetArenaAllocator(&allocator);
  return allocator;
}

/// As CPython would, since it is CPython that pops the frame. Null if there is no memory.
_PyInterpreterFrame *pushFrame(PyThreadState *thread, PyCodeObject *code) {
  size_t words = (offsetof(_PyInterpreterFrame, localsplus) / sizeof(PyObject *)) +
                 code->co_nlocalsplus + code->co_stacksize;
  if (words >= size_t(thread->datastack_limit - thread->datastack_top)) {
    size_t bytes = std::bit_ceil((words * sizeof(PyObject *)) + (chunkBytes / 2));
    auto *chunk = static_cast<_PyStackChunk *>(arenas().alloc(arenas().ctx, bytes));
    if (!chunk)
      return nullptr;
    *chunk = {.previous = thread->datastack_chunk, .size = bytes};
    if (chunk->previous)
      chunk->previous->top = thread->datastack_top - chunk->previous->data;
    thread->datastack_chunk = chunk;
    thread->datastack_limit = endOf(chunk);
    // A chunk is freed with the frame at its very start, which a thread's first must not be.
    thread->datastack_top = chunk->data + (chunk->previous ? 0 : 1);
  }
  return reinterpret_cast<_PyInterpreterFrame *>(
      std::exchange(thread->datastack_top, thread->datastack_top + words));
}

/// From 3.12 the interpreter does this itself.
void popFrame([[maybe_unused]] PyThreadState *thread, [[maybe_unused]] _PyInterpreterFrame *frame) {
#if PY_VERSION_HEX < 0x030C0000
  Py_DECREF(frame->f_func);
  Py_DECREF(frame->f_code);
  _PyStackChunk *chunk = thread->datastack_chunk;
  thread->datastack_top = reinterpret_cast<PyObject **>(frame);
  if (thread->datastack_top != chunk->data)
    return;
  thread->datastack_chunk = chunk->previous;
  thread->datastack_top = chunk->previous->data + chunk->previous->top;
  thread->datastack_limit = endOf(chunk->previous);
  arenas().free(arenas().ctx, chunk, chunk->size);
#endif
}

PyObject *run(PyThreadState *thread, _PyInterpreterFrame *frame, bool isUnderWay) {
  // A call that began long ago must not hit the limit now.
  int lent = isUnderWay ? std::max(1 - framesLeft(thread), 0) : 0;
  framesLeft(thread) += lent;
  allowReentry(thread, 1);
  PyObject *result = _PyEval_EvalFrameDefault(thread, frame, 0);
  allowReentry(thread, -1);
  framesLeft(thread) -= lent;
  return result;
}

} // namespace

PyObject *evaluate(PyObject *function, PyObject *code, unsigned offset,
                   llvm::MutableArrayRef<Ref> slots, InterpreterFrame predecessor) {
  PyThreadState *thread = PyThreadState_Get();
  auto *source = reinterpret_cast<PyCodeObject *>(code);
  InterpreterFrame own(pushFrame(thread, source));
  if (!own)
    return PyErr_NoMemory();
  initialise(own.frame, function, code);
  unsigned count = std::max<unsigned>(slots.size(), source->co_nlocalsplus);
  for (unsigned index = 0; index < count; ++index)
    own.setSlot(index, index < slots.size() ? slots[index].release() : nullptr);
  own.setNext(offset, count);
  if (predecessor)
    predecessor.handOverTo(own);
  PyObject *result = run(thread, own.frame, /*isUnderWay=*/offset != 0);
  if (PY_VERSION_HEX < 0x030C0000) {
    // Back in the chain, so that a frame that is held is given its caller.
    own.frame->previous = std::exchange(currentFrame(thread), own.frame);
    --framesLeft(thread);
    own.end(thread);
  }
  popFrame(thread, own.frame);
  return result;
}

PyObject *evaluateGenerator(PyObject *generator, unsigned offset, unsigned slotCount) {
  PyThreadState *thread = PyThreadState_Get();
  InterpreterFrame own = InterpreterFrame::of(generator);
  own.setNext(offset, slotCount);
  // From 3.12 the interpreter takes the generator's handled exception off the thread's list.
  _PyErr_StackItem *handled = &reinterpret_cast<PyGenObject *>(generator)->gi_exc_state,
                   *current = thread->exc_info, *outer = handled->previous_item;
  if (current != handled)
    handled->previous_item = std::exchange(thread->exc_info, handled);
  PyObject *result = run(thread, frameOf(generator), /*isUnderWay=*/true);
  frameOf(generator)->previous = nullptr;
  thread->exc_info = current;
  handled->previous_item = outer;
  return result;
}

} // namespace pvjit::cpython

void pvjitFinishGenerator(PyObject *object) {
  auto *generator = reinterpret_cast<PyGenObject *>(object);
  _PyInterpreterFrame *frame = frameOf(object);
  generator->gi_frame_state = FRAME_CLEARED;
  Py_CLEAR(generator->gi_exc_state.exc_value);
  pvjit::cpython::InterpreterFrame::of(object).clear();
  Py_DECREF(stealFrom(std::exchange(*functionSlotOf(frame), slotFor(nullptr))));
#if PY_VERSION_HEX < 0x030C0000
  // Later versions keep it for `gi_code`.
  Py_DECREF(frame->f_code);
#endif
}
