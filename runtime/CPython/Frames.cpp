// A shadow frame is an ordinary frame object, which owns its interpreter frame. Linking that into
// the thread's chain is all it takes for `globals()`, warnings and logging to find it.
#include "Internals.h"

#include "pvjit/Runtime/CPython.h"

namespace pvjit::cpython {
namespace {

_PyInterpreterFrame *insideOf(PyObject *frame) {
  return reinterpret_cast<PyFrameObject *>(frame)->f_frame;
}

/// From 3.15 a generator expression takes its iterator in a frame that is still hidden.
bool isHiddenAt(PyCodeObject *code, unsigned byteOffset) {
  constexpr int unitsToMakeGenerator = 2;
  return PY_VERSION_HEX >= 0x030F0000 && (code->co_flags & CO_GENERATOR) != 0 && byteOffset > 0 &&
         int(byteOffset / 2) + unitsToMakeGenerator < code->_co_firsttraceable;
}

} // namespace

std::vector<Ref> runningSlots(PyObject *marker) {
  _PyInterpreterFrame *frame = currentFrame(PyThreadState_Get());
  // Older versions keep the stack's height in a register.
  int locals = codeOf(frame)->co_nlocalsplus, count = locals;
  while (objectIn(slotsOf(frame)[count]) != marker)
    ++count;
  pvjitSettleStack(frame, count - locals);
  std::vector<Ref> slots;
  for (Slot slot : llvm::ArrayRef(slotsOf(frame), count))
    slots.push_back(Ref::borrow(objectIn(slot)));
  return slots;
}

Ref newShadowFrame(PyObject *code, PyObject *globals) {
  Ref frame = Ref::steal(
      PyFrame_New(PyThreadState_Get(), reinterpret_cast<PyCodeObject *>(code), globals, nullptr));
  if (!frame)
    Py_FatalError("pvjit: no memory for a frame");
#if PY_VERSION_HEX < 0x030D0000
  // Marks it as cleared, or f_locals would look into cells that are not there.
  setSlotCount(insideOf(frame.get()), 0);
#endif
  return frame;
}

void pushShadowFrame(PyThreadState *thread, PyObject *frame) {
  _PyInterpreterFrame *inside = insideOf(frame);
  forgetCaller(frame);
  inside->frame_obj = reinterpret_cast<PyFrameObject *>(Py_NewRef(frame));
  inside->previous = std::exchange(currentFrame(thread), inside);
  --framesLeft(thread);
}

void moveShadowFrame(PyObject *frame, unsigned byteOffset) {
  _PyInterpreterFrame *inside = insideOf(frame);
  // Before its first RESUME a frame is hidden.
  int first = isHiddenAt(codeOf(inside), byteOffset) ? 0 : codeOf(inside)->_co_firsttraceable;
  *positionOf(inside) = _PyCode_CODE(codeOf(inside)) + std::max(int(byteOffset / 2), first);
}

void addTraceback(PyObject *frame, unsigned byteOffset) {
  if (isHiddenAt(codeOf(insideOf(frame)), byteOffset))
    return;
  moveShadowFrame(frame, byteOffset);
  PyTraceBack_Here(reinterpret_cast<PyFrameObject *>(frame));
}

void giveLocals(PyObject *frame, llvm::MutableArrayRef<Ref> locals) {
  _PyInterpreterFrame *inside = insideOf(frame);
  llvm::transform(locals, slotsOf(inside), [](Ref &local) { return slotFor(local.release()); });
  if (!locals.empty())
    setSlotCount(inside, int(locals.size()));
}

void setSuccessor(PyObject *frame, PyObject *successor) {
  // Only a running frame has a use for this field, and `clear` empties it as it does the variables.
  Py_XSETREF(reinterpret_cast<PyFrameObject *>(frame)->f_trace, Py_XNewRef(successor));
}

void forgetCaller(PyObject *frame) { Py_CLEAR(reinterpret_cast<PyFrameObject *>(frame)->f_back); }

const char *frameAttributeOf(PyObject *generator) {
  return PyGen_CheckExact(generator)        ? "gi_frame"
         : PyCoro_CheckExact(generator)     ? "cr_frame"
         : PyAsyncGen_CheckExact(generator) ? "ag_frame"
                                            : nullptr;
}

void handToGenerator(PyObject *frame, PyObject *generator) {
  Ref own = Ref::borrow(generator).attribute(frameAttributeOf(generator));
  if (!own)
    Py_FatalError("pvjit: no memory for a frame");
  setSuccessor(frame, own.get());
  // A suspended frame has none.
  forgetCaller(frame);
}

Ref runningFrameIfHeld() {
  auto *frame = reinterpret_cast<PyObject *>(currentFrame(PyThreadState_Get())->frame_obj);
  return frame && Py_REFCNT(frame) > 1 ? Ref::borrow(frame) : Ref();
}

bool popShadowFrame(PyThreadState *thread, PyObject *frame) {
  _PyInterpreterFrame *inside = insideOf(frame);
  auto *object = reinterpret_cast<PyFrameObject *>(frame);
  bool isUnseen = Py_REFCNT(frame) == 2;
  // It will outlive its place in the chain, so it has to remember its caller.
  bool isGenerator =
      (codeOf(inside)->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
  if (!isUnseen && (!isGenerator || endedGeneratorKeepsResumer())) {
    Ref pending = takeException();
    object->f_back = PyFrame_GetBack(object);
    if (pending)
      raise(std::move(pending));
  }
  currentFrame(thread) = std::exchange(inside->previous, nullptr);
  ++framesLeft(thread);
  Py_CLEAR(inside->frame_obj);
  return isUnseen && !inside->f_locals && !object->f_trace;
}

} // namespace pvjit::cpython
