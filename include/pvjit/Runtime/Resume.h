// Lets CPython run a frame that began in native code.
#pragma once

#include "pvjit/Runtime/Activation.h"

namespace pvjit {

struct Resumption {
  /// Null if it raised, or stopped.
  Ref result;
  /// The frame reached one of its code's stops, and now describes that point.
  bool stopped = false;
};

/// Runs the frame in CPython, which takes over its slots. If there is an exception, the frame's
/// instruction raises that instead of running.
Resumption resumeInCPython(SuspendedFrame &frame, Ref exception, bool mayStop);

/// Native code finds a function's cells through the function, and has them in slots only if the
/// function is a prototype. This gives the frame both.
void addClosure(SuspendedFrame &frame);

/// Native code moves a comprehension's iterator from its variable to the stack. CPython has it in
/// both, which keeps it for a traceback.
void restoreIterator(SuspendedFrame &frame);

/// Runs one instruction on its operands, and gives a tuple of what it leaves. If it raises, its
/// traceback holds `shadow`, which is made if need be.
Ref stepInCPython(PyObject *function, PythonCode &code, unsigned instruction,
                  llvm::ArrayRef<PyObject *> operands, Ref &shadow);

} // namespace pvjit
