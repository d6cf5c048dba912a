// What NumPy's operations on whole arrays have in common: broadcasting, layout and `out`.
#pragma once

#include "Arrays.h"
#include "Frontend/Numbers/Numbers.h"

namespace pvjit::frontend {

/// Given a NumPy scalar for each array and the other operands as they are, it gives the result's
/// element. It may not check an element. Null if it has no form for these types.
using ElementFunction = llvm::function_ref<Value(ArrayRef<Value>)>;

DType dtypeOf(Value arrayOrNumber);
inline bool hasFloats(Value arrayOrNumber) {
  return infoOf(dtypeOf(arrayOrNumber)).category == Category::Float;
}
inline bool isComplex(Value arrayOrNumber) {
  return infoOf(dtypeOf(arrayOrNumber)).category == Category::Complex;
}
enum class Numbers : uint8_t { Real, Any };
/// Whether these are arrays and numbers, and NumPy's settings are ordinary ones.
bool mayFuse(Emitter &emitter, ArrayRef<Value> operands, Numbers allowed = Numbers::Real);
/// The layout that NumPy gives a result, having guarded what it rests on.
std::optional<Layout> resultLayout(Emitter &emitter, ArrayRef<Value> operands);
Value elementOf(Emitter &emitter, Value operand, bool mayFillWord = false);
/// Whether NumPy is sure to promote them as `commonType` does.
bool knowsPromotion(Emitter &emitter, Value lhs, Value rhs);
/// Runs `emit`, and makes its casts of these numbers to float32 exit if they overflow. A loop may
/// leave that warning out only for arithmetic on scalars.
Value withCheckedCasts(Emitter &emitter, ArrayRef<Value> operands,
                       llvm::function_ref<Value()> emit);
Value toScalar(Emitter &emitter, Value value, DType dtype);

/// Gives a new array, or `out`. Null if NumPy has to be called.
Value mapElements(Emitter &emitter, ArrayRef<Value> operands, Value out, ElementFunction function,
                  Numbers allowed = Numbers::Real);
/// Writes an array's elements, cast as C would, to part of an array that nothing has seen yet.
void fillNew(Emitter &emitter, Value part, Value source);
/// A new array of its elements in C order, cast likewise.
Value copyAs(Emitter &emitter, Value array, DType dtype);

// InnerLoops.cpp

/// As `mapElements`, for a function that is NumPy's own inner loop, on floats.
Value mapUfunc(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> operands, Value out);
/// Any ufunc, by its builtin's name, on arrays or on numbers.
Value applyUfunc(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> operands,
                 Value out = nullptr);
/// The dtype of the loop that a ufunc with only float loops would choose, unless that is float16.
std::optional<DType> floatLoopFor(DType dtype);

} // namespace pvjit::frontend
