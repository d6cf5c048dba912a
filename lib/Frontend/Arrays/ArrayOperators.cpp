// Operators on whole arrays. Unlike those on NumPy's scalars, they wrap and never fail on a value.
#include "Arrays.h"
#include "Elementwise.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Numbers/Numbers.h"

#include <cfloat>
#include <cmath>

namespace pvjit::frontend {
namespace {

Value emit(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs, nullptr);
}

Value number(Emitter &emitter, int64_t value, Value like) {
  return convert(emitter, emitter.ir().integer(value), like.getType());
}

/// A divisor of 0 gives 0, and the lowest value over -1 wraps. NumPy warns of both.
Value divideIntegers(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, bool divisorVaries) {
  auto equals = [&](Value value, int64_t constant) -> Value {
    return emitter.create<py::CompareOp>(Comparison::Eq, value, number(emitter, constant, value));
  };
  Value no = emitter.ir().boolean(false), zero = number(emitter, 0, lhs), isZero = equals(rhs, 0);
  bool isSigned = categoryOf(lhs.getType()) == Category::Signed;
  Value isMinusOne = isSigned ? equals(rhs, -1) : no;
  Value isSpecial = select(emitter, isZero, emitter.ir().boolean(true), isMinusOne);
  bool mayWrap = isSigned && kind == BinaryKind::FloorDiv;
  if (!divisorVaries)
    guard(emitter, logicalNot(emitter, mayWrap ? isSpecial : isZero), ExitReason::Inexact);
  Value result = emit(emitter, kind, lhs, select(emitter, isSpecial, number(emitter, 1, rhs), rhs));
  if (!divisorVaries)
    return result;

  // NumPy warns of a zero divisor and of the lowest value over -1. A float division is arranged to
  // raise the same status flag in each case.
  auto real = [&](Value value) { return toScalar(emitter, value, DType::Float64); };
  Value divisor = real(rhs);
  if (mayWrap) {
    result = select(emitter, isMinusOne, emit(emitter, BinaryKind::Sub, zero, lhs), result);
    Value isLowest = equals(lhs, INT64_MIN >> (64 - infoOf(dtypeOf(lhs)).bits));
    divisor = select(emitter, select(emitter, isMinusOne, isLowest, no),
                     real(emitter.ir().real(0.5)), divisor);
  }
  Value warns = emitter.create<py::CompareOp>(
      Comparison::Eq, emit(emitter, BinaryKind::Div, real(emitter.ir().real(DBL_MAX)), divisor),
      real(emitter.ir().real(INFINITY)));
  return select(emitter, warns, select(emitter, isZero, zero, lhs), result);
}

Value elementBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, bool rhsVaries) {
  using enum BinaryKind;
  DType common = commonType(lhs.getType(), rhs.getType());
  Category category = infoOf(common).category;
  if (kind == Div && category != Category::Float) {
    common = DType::Float64;
    category = Category::Float;
  }
  if (category == Category::Bool)
    kind = kind == Add ? Or : kind == Mul ? And : kind;
  bool isBitwise = llvm::is_contained({And, Or, Xor}, kind), isShift = kind == Shl || kind == Shr;
  if ((category == Category::Bool && !isBitwise) ||
      (category == Category::Float && (isBitwise || isShift)))
    return nullptr;
  lhs = toOperand(emitter, lhs, common);
  rhs = toOperand(emitter, rhs, common);
  return category != Category::Float && (kind == FloorDiv || kind == Mod)
             ? divideIntegers(emitter, kind, lhs, rhs, rhsVaries)
             : emit(emitter, kind, lhs, rhs);
}

/// The exponents for which `**`, in one version of NumPy or another, does not call `power`.
constexpr double shortcuts[] = {-1, 0, 0.5, 1, 2};

Value power(Emitter &emitter, Value base, Value exponent, Value out, bool isOperator) {
  // NumPy's loop takes shortcuts too, wherever it finds the exponent's stride to be 0.
  if (isArray(exponent) &&
      (isArray(base) || cast<py::ArrayType>(exponent.getType()).getLayout() == Layout::Strided ||
       out))
    return nullptr;
  if (!mayFuse(emitter, {base, exponent}) || dtypeOf(base) == DType::Bool)
    return nullptr;
  if (isArray(exponent)) {
    guard(emitter,
          compareInts(emitter, Comparison::Gt, shapeOf(emitter, exponent).back(),
                      emitter.ir().integer(1)),
          ExitReason::Inexact);
    return mapUfunc(emitter, "power", {base, exponent}, out);
  }

  bool isFloat = infoOf(dtypeOf(base)).category == Category::Float;
  std::optional<int64_t> whole = py::constantInt64(exponent);
  std::optional<double> constant =
      whole ? std::optional(double(*whole)) : py::constantFloat(exponent);
  if (isFloat ? isOperator && constant == 2 : whole >= 1 && whole <= 64)
    return mapElements(emitter, base, out, [&](ArrayRef<Value> v) {
      return powerBySquaring(v[0], int64_t(*constant), [&](Value a, Value b) {
        return emit(emitter, BinaryKind::Mul, a, b);
      });
    });
  if (isFloat && isOperator && constant == 0.5)
    return arrayUnary(emitter, UnaryKind::Sqrt, base, out);
  if (isFloat && isOperator && constant == -1)
    return arrayBinary(emitter, BinaryKind::Div, emitter.ir().integer(1), base, out, isOperator);
  if (isOperator && constant && (isFloat || constant != 0.5) &&
      llvm::is_contained(shortcuts, *constant))
    return nullptr;
  if (isOperator && !constant)
    for (double shortcut : shortcuts)
      guard(emitter,
            emitter.create<py::CompareOp>(Comparison::Ne, toFloat(emitter, exponent),
                                          emitter.ir().real(shortcut)),
            ExitReason::Inexact);
  return mapUfunc(emitter, "power", {base, exponent}, out);
}

/// An operator reuses a large temporary on its right by swapping the operands, and NumPy's product
/// of complex numbers rounds by their order.
void guardOrderIsKept(Emitter &emitter, Value lhs, Value rhs) {
  constexpr int64_t smallestReused = int64_t(256) * 1024;
  if (isArray(rhs) && isComplex(lhs) && isComplex(rhs) && emitter.frames().count(rhs) <= 1 &&
      !llvm::isa_and_nonnull<py::ViewOp, py::RestrideOp>(rhs.getDefiningOp()))
    guard(emitter,
          compareInts(emitter, Comparison::Lt, sizeOf(emitter, rhs),
                      emitter.ir().integer(smallestReused / infoOf(dtypeOf(rhs)).bytes())),
          ExitReason::Inexact);
}

Value complexArrayBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, Value out,
                         bool isOperator) {
  switch (kind) {
  case BinaryKind::Add:
    return applyUfunc(emitter, "numpy.add", {lhs, rhs}, out);
  case BinaryKind::Sub:
    return applyUfunc(emitter, "numpy.subtract", {lhs, rhs}, out);
  case BinaryKind::Div:
    return applyUfunc(emitter, "numpy.divide", {lhs, rhs}, out);
  case BinaryKind::Mul:
    if (isOperator && !out)
      guardOrderIsKept(emitter, lhs, rhs);
    return applyUfunc(emitter, "numpy.multiply", {lhs, rhs}, out);
  case BinaryKind::Pow:
    return isOperator && py::constantInt64(rhs) == 2 ? applyUfunc(emitter, "numpy.square", lhs, out)
                                                     : nullptr;
  default:
    return nullptr;
  }
}

Value elementUnary(Emitter &emitter, UnaryKind kind, Value input) {
  using enum UnaryKind;
  Category category = *categoryOf(input.getType());
  if (kind == Sqrt) {
    std::optional<DType> dtype = floatLoopFor(dtypeOf(input));
    if (!dtype)
      return nullptr;
    input = toScalar(emitter, input, *dtype);
  } else if (category == Category::Float  ? kind == Invert
             : category == Category::Bool ? kind != Invert && kind != Abs
                                          : kind > Abs) {
    return nullptr;
  } else if (kind == Pos ||
             (kind == Abs && (category == Category::Bool || category == Category::Unsigned))) {
    return input;
  }
  return emitter.create<py::UnaryOp>(input.getType(), kind, input, nullptr);
}

} // namespace

Value arrayBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, Value out,
                  bool isOperator) {
  if (kind == BinaryKind::MatMul)
    return out ? nullptr : matmul(emitter, lhs, rhs);
  if (mayFuse(emitter, {lhs, rhs}, Numbers::Any) && (isComplex(lhs) || isComplex(rhs)))
    return complexArrayBinary(emitter, kind, lhs, rhs, out, isOperator);
  if (kind == BinaryKind::Pow)
    return power(emitter, lhs, rhs, out, isOperator);
  return mapElements(emitter, {lhs, rhs}, out, [&](ArrayRef<Value> v) {
    return llvm::any_of(v, [](Value e) { return isa<py::ScalarType>(e.getType()); })
               ? elementBinary(emitter, kind, v[0], v[1], isArray(rhs))
               : nullptr;
  });
}

Value arrayUnary(Emitter &emitter, UnaryKind kind, Value input, Value out) {
  if (isArray(input) && isComplex(input) && (kind == UnaryKind::Abs || kind == UnaryKind::Neg))
    return applyUfunc(emitter, kind == UnaryKind::Abs ? "numpy.absolute" : "numpy.negative", input,
                      out);
  return isArray(input)
             ? mapElements(emitter, input, out,
                           [&](ArrayRef<Value> v) { return elementUnary(emitter, kind, v[0]); })
             : nullptr;
}

Value arrayCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs, Value out) {
  if (!isArray(lhs) && !isArray(rhs))
    return nullptr;
  return mapElements(emitter, {lhs, rhs}, out,
                     [&](ArrayRef<Value> v) { return scalarCompare(emitter, kind, v[0], v[1]); });
}

bool assignArray(Emitter &emitter, Value array, Value value) {
  auto type = cast<py::ArrayType>(array.getType());
  if (!mayFuse(emitter, {array, value}, isComplex(array) ? Numbers::Any : Numbers::Real))
    return false;
  auto source = dyn_cast<py::ArrayType>(value.getType());
  // Casting a float that is out of range depends on the machine.
  if (source && infoOf(source.getDtype()).category == Category::Float &&
      infoOf(type.getDtype()).isInteger())
    return false;
  // NumPy copies between overlapping vectors without a temporary. That equals a copy through one
  // only if their strides go in step.
  if (source && source.getRank() == 1 && type.getRank() == 1 &&
      (source.getOrigins() & type.getOrigins()) != 0 && !value.getDefiningOp<py::CollectOp>()) {
    Value steps = uncheckedBinary(emitter, BinaryKind::Mul, strideOf(emitter, array, 0),
                                  strideOf(emitter, value, 0), {128, true});
    Value isSafe = select(emitter,
                          compareInts(emitter, Comparison::Eq, strideOf(emitter, array, 0),
                                      strideOf(emitter, value, 0)),
                          emitter.ir().boolean(source.getDtype() == type.getDtype()),
                          compareInts(emitter, Comparison::Lt, steps, emitter.ir().integer(0)));
    guard(emitter, select(emitter, isSafe, isSafe, emitter.create<py::ApartOp>(array, value)),
          ExitReason::Inexact);
  }
  return bool(mapElements(
      emitter, value, array,
      [&](ArrayRef<Value> v) {
        return source ? toScalar(emitter, v[0], type.getDtype())
                      : toElement(emitter, v[0], type.getDtype());
      },
      Numbers::Any));
}

} // namespace pvjit::frontend
