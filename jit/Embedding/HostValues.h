// A C++ host's values, to and from objects.
#pragma once

#include "pvjit/Engine.h"
#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

/// Null if an exception is set.
Ref toPython(const Value &value);
Value fromPython(PyObject *object);

} // namespace pvjit
