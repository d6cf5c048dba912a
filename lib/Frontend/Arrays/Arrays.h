// Subscripts, views and operators of arrays.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

// Subscripts.cpp

Value getItem(Emitter &emitter, Value container, Value key);
void setItem(Emitter &emitter, Value container, Value key, Value value);
Value dimension(Emitter &emitter, Value array, unsigned axis);
/// The indices are in range and not negative.
Value arrayItem(Emitter &emitter, Value array, ArrayRef<Value> indices);
Value tupleItem(Emitter &emitter, Value tuple, Value index);
SmallVector<Value> unpack(Emitter &emitter, Value value, unsigned count);

// Views.cpp

/// A slice, which is allocated only if its bounds are not integers.
Value makeSlice(Emitter &emitter, ArrayRef<Value> bounds);
/// Null unless the key is for basic indexing, and leaves an axis.
Value sliceArray(Emitter &emitter, Value array, Value key);
Value transpose(Emitter &emitter, Value array);
Value strideOf(Emitter &emitter, Value array, unsigned axis);
SmallVector<Value> shapeOf(Emitter &emitter, Value array);
py::ArrayType freshArray(Emitter &emitter, DType dtype, size_t rank, Layout layout);

// ArrayOperators.cpp. At least one operand is an array; null if NumPy has to be called.

Value arrayBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, Value out,
                  bool isOperator);
Value arrayUnary(Emitter &emitter, UnaryKind kind, Value input, Value out = nullptr);
Value arrayCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs, Value out = nullptr);
/// `array[...] = value`.
bool assignArray(Emitter &emitter, Value array, Value value);

} // namespace pvjit::frontend
