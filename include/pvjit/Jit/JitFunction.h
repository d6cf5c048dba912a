// The Python object that `pvjit.jit` returns.
#pragma once

#include "pvjit/Jit/Program.h"

namespace pvjit {

PyTypeObject *jitFunctionClass();
/// Takes a Python function, or another jitted function.
Ref newJitFunction(PyObject *function, const Options &options);
/// The same without the function's name and attributes, so that no Python code runs.
Ref newBareJitFunction(PyObject *function, const Options &options);
/// Null for any other object.
Program *programOf(PyObject *object);

} // namespace pvjit
