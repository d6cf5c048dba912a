#pragma once

#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

/// False if an exception is set.
bool addOracleFunctions(PyObject *module);

} // namespace pvjit
