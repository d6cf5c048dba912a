// Must be the first include of a file that uses it.
#pragma once

#include "FrameFields.h"

namespace pvjit::cpython {

inline _PyInterpreterFrame *&currentFrame(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030D0000
  return thread->current_frame;
#else
  return thread->cframe->current_frame;
#endif
}

} // namespace pvjit::cpython
