#pragma once

#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit::oracle {

/// A deep copy of a tuple of arguments, in which arrays keep their layout and overlap as they did.
/// Null, with an exception set, if something cannot be copied.
Ref copyArguments(PyObject *arguments);

} // namespace pvjit::oracle
