// Numbers on their way between standalone code and a host, which knows fewer types.
#pragma once

#include "pvjit/ABI/ValueType.h"
#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

/// What some words hold: nothing, 0 or 1, an int64_t, a uint64_t, a double, or two doubles.
enum class Form : uint8_t { None, Bool, Int, Unsigned, Float, Complex };

/// Whether each value of the type has a Form.
bool hasForm(const ValueType &type);
/// Rewrites a value of such a type in its Form.
Form normalise(const ValueType &type, Word *words);
Form formOf(DType dtype);
/// The Python type that a host's number of this Form is given as.
ValueType typeOf(Form form);

/// Rewrites it in the Form of the dtype. False if it is of a wider kind, or out of range.
bool convert(Form form, DType dtype, Word *words);
Ref boxNumber(Form form, const Word *words);
/// As `convert` for any object, with an exception set if it gives false.
bool convert(PyObject *object, DType dtype, Word *words);

} // namespace pvjit
