// A C++ host's values, to and from objects.
#pragma once

#include "pvjit/Engine.h"
#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

/// Null if an exception is set.
Ref toPython(const Value &value);
Value fromPython(PyObject *object, unsigned depth = 0);
/// Takes the exception that is set.
Error takeError();
/// False with an exception set if there is no NumPy 2 to show a host's memory with.
bool loadNumPy();

} // namespace pvjit
