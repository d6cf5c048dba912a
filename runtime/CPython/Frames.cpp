// A shadow frame is an ordinary frame object, which owns its interpreter frame. Linking that into
// the thread's chain is all it takes for `globals()`, warnings and logging to find it.
#include "Internals.h"

#include "pvjit/Runtime/CPython.h"

namespace pvjit::cpython {
namespace {

_PyInterpreterFrame *insideOf(PyObject *frame) {
  return reinterpret_cast<PyFrameObject *>(frame)->f_frame;
}

PyCodeObject *codeOf(_PyInterpreterFrame *frame) {
#if PY_VERSION_HEX >= 0x030D0000
  return _PyFrame_GetCode(frame);
#else
  return frame->f_code;
#endif
}

} // namespace

llvm::ArrayRef<PyObject *> runningLocals() {
  _PyInterpreterFrame *frame = currentFrame(PyThreadState_Get());
  return {static_cast<PyObject **>(frame->localsplus), size_t(codeOf(frame)->co_nlocalsplus)};
}

Ref newShadowFrame(PyObject *code, PyObject *globals) {
  Ref frame = Ref::steal(
      PyFrame_New(PyThreadState_Get(), reinterpret_cast<PyCodeObject *>(code), globals, nullptr));
#if PY_VERSION_HEX < 0x030D0000
  // Marks it as cleared, or f_locals would look into cells that are not there.
  if (frame)
    insideOf(frame.get())->stacktop = 0;
#endif
  return frame;
}

void pushShadowFrame(PyThreadState *thread, PyObject *frame) {
  _PyInterpreterFrame *inside = insideOf(frame);
  inside->frame_obj = reinterpret_cast<PyFrameObject *>(Py_NewRef(frame));
  inside->previous = std::exchange(currentFrame(thread), inside);
  --framesLeft(thread);
}

void moveShadowFrame(PyObject *frame, unsigned byteOffset) {
  _PyInterpreterFrame *inside = insideOf(frame);
  // Before its first RESUME a frame is hidden.
  _Py_CODEUNIT *unit = _PyCode_CODE(codeOf(inside)) +
                       std::max(int(byteOffset / 2), codeOf(inside)->_co_firsttraceable);
#if PY_VERSION_HEX >= 0x030D0000
  inside->instr_ptr = unit;
#else
  inside->prev_instr = unit;
#endif
}

void addTraceback(PyObject *code, PyObject *globals, unsigned byteOffset,
                  llvm::MutableArrayRef<Ref> locals) {
  Ref exception = takeException(), frame = newShadowFrame(code, globals);
  raise(std::move(exception));
  if (!frame)
    return;
  _PyInterpreterFrame *inside = insideOf(frame.get());
  llvm::transform(locals, static_cast<PyObject **>(inside->localsplus),
                  [](Ref &local) { return local.release(); });
  if (!locals.empty())
    inside->stacktop = int(locals.size());
  moveShadowFrame(frame.get(), byteOffset);
  PyTraceBack_Here(reinterpret_cast<PyFrameObject *>(frame.get()));
}

bool popShadowFrame(PyThreadState *thread, PyObject *frame) {
  _PyInterpreterFrame *inside = insideOf(frame);
  auto *object = reinterpret_cast<PyFrameObject *>(frame);
  bool isUnseen = Py_REFCNT(frame) == 2;
  // It will outlive its place in the chain, so it has to remember its caller.
  if (!isUnseen && !object->f_back) {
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
