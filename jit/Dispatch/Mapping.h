// Maps a Python function over arrays in standalone code. That has no effects, so wherever it cannot
// go on, the library that was asked can start again.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit {

/// An array of the function's results for the elements of the operands, which it is given as Python
/// numbers. Null if they are not all floats, all ints or all bools, or it could not be done so.
Ref mapNumbers(Program &program, PyObject *function, Slots operands);

/// What calling an np.vectorize gives, or null if NumPy has to do it.
Ref mapAsVectorizer(Program &program, PyObject *vectorizer, Slots operands);

} // namespace pvjit
