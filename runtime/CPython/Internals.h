// Must be the first include of a file that uses it.
#pragma once

#define Py_BUILD_CORE_MODULE
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <frameobject.h>

#include <internal/pycore_frame.h>

namespace pvjit::cpython {

inline _PyInterpreterFrame *&currentFrame(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030D0000
  return thread->current_frame;
#else
  return thread->cframe->current_frame;
#endif
}

} // namespace pvjit::cpython
