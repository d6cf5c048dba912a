// Lets CPython run a frame that began in native code.
#pragma once

#include "pvjit/Runtime/Frames/SuspendedFrame.h"

namespace pvjit {

struct Resumption {
  /// What it returned or yielded. Null if it raised, or stopped.
  Ref result;
  /// The frame reached one of its code's stops, and now describes that point.
  bool stopped = false;
};

/// Runs the frame in CPython, which takes over its slots. A generator's runs until it yields.
Resumption resumeInCPython(SuspendedFrame &frame, bool mayStop);

/// Runs one instruction on its operands, and gives a tuple of what it leaves.
Ref stepInCPython(PyObject *function, PythonCode &code, unsigned instruction,
                  llvm::ArrayRef<PyObject *> operands);

} // namespace pvjit
