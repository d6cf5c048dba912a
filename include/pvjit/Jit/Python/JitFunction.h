// The function that `pvjit.jit` returns.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit {

/// Takes a Python function, or another jitted function.
Ref newJitFunction(PyObject *function, const Options &options);
/// What `stats` and the other members are bound to.
Ref newMembers(PyObject *trampoline, PyObject *original);
/// Null for any other object.
Program *programOf(PyObject *object);

} // namespace pvjit
