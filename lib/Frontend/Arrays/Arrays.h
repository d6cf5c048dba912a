// Subscripts, views and operators of arrays.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

/// An array of numbers.
inline bool isArray(Value value) {
  auto type = value ? dyn_cast<py::ArrayType>(value.getType()) : nullptr;
  return type && isNumeric(type.getDtype());
}
/// An array of any dtype. A record has the type of an array, but no axes.
inline bool hasAxes(Value value) {
  auto type = dyn_cast<py::ArrayType>(value.getType());
  return type && type.getRank() > 0;
}
inline py::ArrayType typeOf(Value array) { return cast<py::ArrayType>(array.getType()); }
inline unsigned rankOf(Value array) { return typeOf(array).getRank(); }
inline bool isContiguous(Value array) { return typeOf(array).getLayout() == Layout::C; }
/// Whether its elements are at equal distances, in C order.
inline bool isLine(Value value) {
  return isArray(value) && (rankOf(value) == 1 || isContiguous(value));
}
inline bool isVector(Value value) { return isArray(value) && rankOf(value) == 1; }
inline bool isAbsent(Value argument) { return !argument || isa<py::NoneType>(argument.getType()); }
/// An item of an array of strings.
inline bool isText(Value value) { return py::isLazy(value.getType(), LazyKind::Text); }
inline Type scalarType(Emitter &emitter, DType dtype) {
  return emitter.ir().type<py::ScalarType>(dtype);
}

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
SmallVector<Value> stridesOf(Emitter &emitter, Value array);
Value sizeOf(Emitter &emitter, Value array);
/// Exits unless the product could be the length of an axis.
Value multiplyLengths(Emitter &emitter, ArrayRef<Value> lengths);
/// `array[..., start:stop:step]` along one axis. A null bound is None.
Value sliceAxis(Emitter &emitter, Value array, unsigned axis, Value start, Value stop,
                int64_t step = 1);
/// With an axis of length 1 at this place.
Value withNewAxis(Emitter &emitter, Value array, unsigned axis);
/// Any view. The offset and the strides are in bytes.
Value viewOf(Emitter &emitter, Value array, DType dtype, Value offset, ArrayRef<Value> shape,
             ArrayRef<Value> strides, Layout layout);
Value diagonalOf(Emitter &emitter, Value matrix);
/// A view of a contiguous array, in a shape of the same size.
Value reshaped(Emitter &emitter, Value array, ArrayRef<Value> shape);

// NewArrays.cpp

py::ArrayType freshArray(Emitter &emitter, DType dtype, size_t rank, Layout layout);
Value newArray(Emitter &emitter, DType dtype, ArrayRef<Value> shape,
               ArrayInit init = ArrayInit::Empty, Layout layout = Layout::C);
Value copyOf(Emitter &emitter, Value array, Layout layout = Layout::C);
/// The items of a tuple or of a list display. Nothing for any other value.
std::optional<SmallVector<Value>> itemsOf(Emitter &emitter, Value value);
/// The lengths that an int or a sequence of them stands for. Nothing if they are not known.
std::optional<SmallVector<Value>> shapeFrom(Emitter &emitter, Value argument);
/// `np.array` of numbers in tuples and list displays, or null.
Value arrayOfItems(Emitter &emitter, Value items, std::optional<DType> dtype = std::nullopt);
/// An array as it is, or else that.
Value asArray(Emitter &emitter, Value value);
/// `np.concatenate`, or null.
Value concatenate(Emitter &emitter, ArrayRef<Value> arrays, unsigned axis);

// Routines.cpp

/// Calls a routine that writes only new arrays. It gives null if there is no `result`.
Value callRoutine(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs,
                  Type result = nullptr);
/// The same for one that Python code could see the effect of. No exit may follow it in its
/// instruction.
Value callObservably(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs,
                     Type result = nullptr);
/// Has a routine fill a new array, which is its last input.
Value filledBy(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs, DType dtype,
               ArrayRef<Value> shape);
/// The axis that a constant stands for. Nothing if it is out of range.
std::optional<unsigned> axisFrom(Value argument, unsigned rank);
void guardEqual(Emitter &emitter, Value length, Value other);

// Indexing.cpp. Keys with masks or arrays of indices.

/// These give null and false if NumPy has to be called.
Value takeItems(Emitter &emitter, Value array, Value key);
bool putItems(Emitter &emitter, Value array, Value key, Value value);
/// Whether a routine can take it as an array of indices.
bool isIndexArray(Value value);
/// `np.flatnonzero`, or null.
Value positionsOfTrue(Emitter &emitter, Value array);

// Products.cpp

/// `@` and `np.dot`, or null.
Value matmul(Emitter &emitter, Value lhs, Value rhs);
Value dot(Emitter &emitter, Value lhs, Value rhs);

// Records.cpp

/// `container["name"]` for a record or an array of them, or null.
Value getField(Emitter &emitter, Value container, Value key);
/// A view of one element in which that field of a record is, or null.
Value placeOfField(Emitter &emitter, Value record, Value key);
/// The array in the dtype that its elements are read as.
Value withElementType(Emitter &emitter, Value array);

// Texts.cpp. Arrays of fixed-width strings.

Value textItem(Emitter &emitter, Value array, ArrayRef<Value> indices);
/// Whether `textEquals` takes these, in either order.
bool areComparableTexts(Emitter &emitter, Value lhs, Value rhs);
Value textEquals(Emitter &emitter, Value lhs, Value rhs);

// ArrayOperators.cpp. At least one operand is an array; null if NumPy has to be called.

Value arrayBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, Value out,
                  bool isOperator);
Value arrayUnary(Emitter &emitter, UnaryKind kind, Value input, Value out = nullptr);
Value arrayCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs, Value out = nullptr);
/// `array[...] = value`.
bool assignArray(Emitter &emitter, Value array, Value value);

} // namespace pvjit::frontend
