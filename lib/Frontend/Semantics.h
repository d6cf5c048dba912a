// What Python's operations mean for each type. Each falls back to the C API where it has no native
// form, unless it says that it returns null.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

// Interpreter.cpp

/// Interprets the innermost frame to its end and pops it. Returns null if no path returns.
Value interpretFrame(Emitter &emitter, bool isEntry);

// Instructions.cpp

/// Interprets an instruction that neither jumps nor returns.
void interpretSimple(Emitter &emitter, const bytecode::Instruction &instruction);

// Operators.cpp

Value binary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, bool inPlace = false);
Value unary(Emitter &emitter, UnaryKind kind, Value input);
Value compare(Emitter &emitter, Comparison kind, Value lhs, Value rhs);
Value truth(Emitter &emitter, Value value);
/// The same with no exit, for the result of something that cannot be done again.
Value truthAfterEffect(Emitter &emitter, Value value);
Value identical(Emitter &emitter, Value lhs, Value rhs);
Value contains(Emitter &emitter, Value container, Value item);

// Integers.cpp. These return null if there is no native form.

Value intBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs);
Value intUnary(Emitter &emitter, UnaryKind kind, Value input);
Value compareInts(Emitter &emitter, Comparison kind, Value lhs, Value rhs);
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

// Promotion.cpp

DType dtypeOf(Category category, unsigned bits);
/// The dtype in which NumPy combines two numbers.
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

// Attributes.cpp

Value getAttribute(Emitter &emitter, Value object, ObjectId name);
/// The value of a binding, or null if it has to be looked up.
Value boundValue(Emitter &emitter, const Binding &binding);

// Sequences.cpp. Everything that is iterated natively has a length and random access, so every such
// `for` is a counted loop.

/// Null if the value is not iterated natively.
Value asSequence(Emitter &emitter, Value value);
/// What `len` gives, for any value.
Value lengthOf(Emitter &emitter, Value value);
Value sequenceLength(Emitter &emitter, Value sequence);
Value sequenceItem(Emitter &emitter, Value sequence, Value position);

// Calls.cpp

struct Arguments {
  SmallVector<Value> positional;
  SmallVector<std::pair<std::string, Value>> keywords;
  /// The tuple of the keywords' names.
  std::optional<ObjectId> names;

  Arguments after(Value first) const {
    Arguments all = *this;
    all.positional.insert(all.positional.begin(), first);
    return all;
  }
};

struct Callee {
  ObjectId function;
  /// If `function` is a prototype, the function itself.
  Value object;
};

/// The callee's parameters, or nothing if CPython would raise.
std::optional<SmallVector<Value>> bindParameters(Emitter &emitter, ObjectId function,
                                                 const Arguments &arguments);
/// Inlines it or calls it directly, unless it returns false. The operands are replaced with
/// `waiting`, and the result goes on top.
bool callPythonFunction(Emitter &emitter, Callee callee, const Arguments &arguments,
                        unsigned operandCount, ArrayRef<Value> waiting = {});
/// Whether it is a builtin whose form depends on the classes of its arguments.
bool narrowsArguments(Emitter &emitter, Value callee);

/// Replaces the top `operandCount` slots with the result.
void call(Emitter &emitter, Value callee, const Arguments &arguments, unsigned operandCount);
Value callThroughApi(Emitter &emitter, Value callee, const Arguments &arguments, bool pure = false);
/// Makes the carriers take these origins too. Returns whether they have changed.
bool widenCarriers(Emitter &emitter, SmallVector<Type> &carriers, ArrayRef<Value> origins);
std::string directFunctionName(Host &host, ObjectId function);

} // namespace pvjit::frontend
