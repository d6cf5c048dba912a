// Python's float and complex.
#include "Semantics.h"

#include <limits>

namespace pvjit::frontend {
namespace {

Value toComplex(Emitter &emitter, Value value) {
  return convert(emitter, value, emitter.type<py::ComplexType>());
}

Value partOf(Emitter &emitter, UnaryKind part, Value complex) {
  return emitter.create<py::UnaryOp>(emitter.type<py::FloatType>(), part, complex, nullptr);
}

Value complexPower(Emitter &emitter, Value base, Value exponent) {
  // CPython multiplies for whole exponents up to 100, starting from 1.
  std::optional<int64_t> constant = py::constantInt64(exponent);
  if (!constant || *constant < 1 || *constant > 100)
    return nullptr;
  Value result = toComplex(emitter, emitter.real(1));
  for (int64_t rest = *constant; rest != 0; rest >>= 1) {
    if ((rest & 1) != 0)
      result = complexBinary(emitter, BinaryKind::Mul, result, base);
    base = complexBinary(emitter, BinaryKind::Mul, base, base);
  }
  for (UnaryKind part : {UnaryKind::Real, UnaryKind::Imag})
    emitter.guard(isFinite(emitter, partOf(emitter, part, result)), ExitReason::Inexact);
  return result;
}

/// CPython compares an int with a float exactly, which converting does only up to 2**53.
Value withoutRounding(Emitter &emitter, Value value) {
  if (!isIntegral(value.getType()))
    return value;
  return toFloat(emitter, narrowInt(emitter, toInt(emitter, value), {54, true}));
}

} // namespace

Value isFinite(Emitter &emitter, Value real) {
  return emitter.create<py::CompareOp>(Comparison::Lt, floatUnary(emitter, UnaryKind::Abs, real),
                                       emitter.real(std::numeric_limits<double>::infinity()));
}

Value roundToInt(Emitter &emitter, UnaryKind kind, Value real) {
  real = toFloat(emitter, real);
  if (kind != UnaryKind::Trunc)
    real = floatUnary(emitter, kind, real);
  IntBound bound{emitter.generality() == Feedback::Wide ? 128U : 64U, true};
  return convert(emitter, real, emitter.type<py::IntType>(bound), /*checked=*/true);
}

Value floatBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  using enum BinaryKind;
  bool mayFail = llvm::is_contained({Div, FloorDiv, Mod, Pow}, kind);
  if (!mayFail && !llvm::is_contained({Add, Sub, Mul}, kind))
    return nullptr;
  lhs = toFloat(emitter, lhs);
  rhs = toFloat(emitter, rhs);
  if (kind != Pow && py::constantFloat(rhs).value_or(0) != 0)
    mayFail = false;
  return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs,
                                      mayFail ? emitter.state() : nullptr);
}

Value complexBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  using enum BinaryKind;
  if (kind == Pow)
    return complexPower(emitter, toComplex(emitter, lhs), rhs);
  if (!llvm::is_contained({Add, Sub, Mul, Div}, kind))
    return nullptr;
  lhs = toComplex(emitter, lhs);
  rhs = toComplex(emitter, rhs);
  return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs,
                                      kind == Div ? emitter.state() : nullptr);
}

Value compareAsFloats(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  bool isComplex = !isReal(lhs.getType()) || !isReal(rhs.getType());
  if (isComplex && kind != Comparison::Eq && kind != Comparison::Ne)
    return nullptr;
  lhs = withoutRounding(emitter, lhs);
  rhs = withoutRounding(emitter, rhs);
  if (isComplex)
    return emitter.create<py::CompareOp>(kind, toComplex(emitter, lhs), toComplex(emitter, rhs));
  return emitter.create<py::CompareOp>(kind, lhs, rhs);
}

Value floatUnary(Emitter &emitter, UnaryKind kind, Value input) {
  if (kind == UnaryKind::Invert)
    return nullptr;
  if (kind == UnaryKind::Pos)
    return input;
  if (kind != UnaryKind::Abs || isReal(input.getType()))
    return emitter.create<py::UnaryOp>(input.getType(), kind, input, nullptr);
  Value magnitude = partOf(emitter, kind, input);
  emitter.guard(isFinite(emitter, magnitude), ExitReason::Inexact);
  return magnitude;
}

} // namespace pvjit::frontend
