#pragma once

#include "pvjit/Jit/Program.h"

namespace pvjit {

/// An object that stands for a real generator or coroutine of `unit`, and resumes it natively. If
/// it `isCounted`, it is one of the program's completed calls until it exits. Null passes through.
PyObject *wrapGenerator(Ref generator, Program &program, Unit &unit, bool isCounted);

} // namespace pvjit
