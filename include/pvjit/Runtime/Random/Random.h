// Recognises the *sources* of random numbers, and their methods.
#pragma once

#include "pvjit/ABI/Distributions.h"
#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit::random {

/// Null until the program has imported it.
PyTypeObject *classOf(RandomSource source);
/// Whether it is a Generator or a RandomState, and of no subclass.
bool isNumPySource(PyObject *object);
/// "Generator" for that class, and "Generator.normal" for the original of that method or for a
/// module's function. Else "".
std::string builtinName(PyObject *object);
/// Whether it is a method of a module's hidden source, as `random.gauss` and `np.random.rand` are.
bool isModuleFunction(PyObject *object);

} // namespace pvjit::random
