// Arithmetic on Python's numbers and NumPy's scalars, and conversions between them.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

// Integers.cpp. These return null if there is no native form.

Value intBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs);
Value intUnary(Emitter &emitter, UnaryKind kind, Value input);
Value compareInts(Emitter &emitter, Comparison kind, Value lhs, Value rhs);
/// Returns `remainder`, which is the very object of `lhs` where CPython's `lhs % rhs` is.
Value identifyRemainder(Emitter &emitter, Value lhs, Value rhs, Value remainder);
/// The result is known to be within `bound`.
Value uncheckedBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, IntBound bound);
/// Multiplies as a power does, by repeated squaring. `exponent` is positive.
Value powerBySquaring(Value base, int64_t exponent,
                      llvm::function_ref<Value(Value, Value)> multiply);

// Floats.cpp and Complex.cpp. Python's float and complex; null if there is no native form.

Value floatBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs);
Value complexBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs);
Value compareAsFloats(Emitter &emitter, Comparison kind, Value lhs, Value rhs);
Value floatUnary(Emitter &emitter, UnaryKind kind, Value input);
Value isFinite(Emitter &emitter, Value real);
/// Rounds any float to a Python int, in the way that `kind` says.
Value roundToInt(Emitter &emitter, UnaryKind kind, Value real);

// Scalars.cpp. At least one operand is a NumPy scalar; null if there is no native form.

Value scalarBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs);
Value scalarUnary(Emitter &emitter, UnaryKind kind, Value input);
Value scalarCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs);

// Times.cpp. An operand is a datetime64 or a timedelta64; null if there is no native form.

Value timeBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs);
Value timeUnary(Emitter &emitter, UnaryKind kind, Value input);
Value timeCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs);
Value isNotATime(Emitter &emitter, Value time);

// Promotion.cpp

DType dtypeOf(Category category, unsigned bits);
/// The dtype in which NumPy combines two arrays, and two numbers.
DType promote(DType a, DType b);
DType commonType(Type lhs, Type rhs);
/// Converts an operand to that dtype. Exits if it is a Python int that does not fit.
Value toOperand(Emitter &emitter, Value value, DType dtype);

// Conversions.cpp

/// What kind of number a type is. Python's int counts as Signed.
std::optional<Category> categoryOf(Type type);
bool isIntegral(Type type);
bool isReal(Type type);
/// The dtype that NumPy gives a number on its own.
DType naturalDType(Type type);
Value convert(Emitter &emitter, Value value, Type target, bool checked = false);
/// A bool, an int or a NumPy integer as a Python int.
Value toInt(Emitter &emitter, Value value);
/// Exits if the int is outside the bound.
Value narrowInt(Emitter &emitter, Value value, IntBound bound);
Value toFloat(Emitter &emitter, Value value);
/// What `__index__` gives, as a 64-bit int. Null if the value is not known to have one.
Value toIndex(Emitter &emitter, Value value);
/// Converts as storing into an array does, or returns null.
Value toElement(Emitter &emitter, Value value, DType dtype);

} // namespace pvjit::frontend
