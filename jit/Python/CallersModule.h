// The functions of pvjit._native on which ufuncs, C functions and pandas' engine are built.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

bool addCallerFunctions(PyObject *module);

} // namespace pvjit
