// Must be the first include of a file that uses it.
#pragma once

// CPython 3.12 includes <stdatomic.h>, whose macros would break this.
#include <atomic>

#include "FrameFields.h"

namespace pvjit::cpython {

/// Sets all but the slots, for a frame that has not begun.
inline void initialise(_PyInterpreterFrame *frame, PyObject *function, PyObject *code) {
  std::memset(frame, 0, offsetof(_PyInterpreterFrame, localsplus));
  static_assert(FRAME_OWNED_BY_THREAD == 0);
  *codeSlotOf(frame) = slotFor(Py_NewRef(code));
  *functionSlotOf(frame) = slotFor(Py_NewRef(function));
  frame->f_globals = reinterpret_cast<PyFunctionObject *>(function)->func_globals;
  frame->f_builtins = reinterpret_cast<PyFunctionObject *>(function)->func_builtins;
  if ((codeOf(frame)->co_flags & CO_OPTIMIZED) == 0)
    frame->f_locals = Py_NewRef(frame->f_globals);
}

inline _PyInterpreterFrame *&currentFrame(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030D0000
  return thread->current_frame;
#else
  return thread->cframe->current_frame;
#endif
}

} // namespace pvjit::cpython
