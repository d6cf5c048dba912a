#pragma once

#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

/// Adds what `pvjit run` needs. False if an exception is set.
bool addHotFunctions(PyObject *module);

} // namespace pvjit
