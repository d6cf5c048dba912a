// Python's float.
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Numbers.h"

#include <limits>

namespace pvjit::frontend {
namespace {

/// CPython compares an int with a float exactly, which converting does only up to 2**53.
Value withoutRounding(Emitter &emitter, Value value) {
  if (!isIntegral(value.getType()))
    return value;
  return toFloat(emitter, narrowInt(emitter, toInt(emitter, value), {54, true}));
}

} // namespace

Value isFinite(Emitter &emitter, Value real) {
  return emitter.create<py::CompareOp>(Comparison::Lt, floatUnary(emitter, UnaryKind::Abs, real),
                                       emitter.ir().real(std::numeric_limits<double>::infinity()));
}

Value roundToInt(Emitter &emitter, UnaryKind kind, Value real) {
  real = toFloat(emitter, real);
  if (kind != UnaryKind::Trunc)
    real = floatUnary(emitter, kind, real);
  IntBound bound{generality(emitter) == Feedback::Wide ? 128U : 64U, true};
  return convert(emitter, real, emitter.ir().type<py::IntType>(bound), /*checked=*/true);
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
                                      mayFail ? currentState(emitter) : nullptr);
}

Value compareAsFloats(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  bool isComplex = !isReal(lhs.getType()) || !isReal(rhs.getType());
  if (isComplex && kind != Comparison::Eq && kind != Comparison::Ne)
    return nullptr;
  lhs = withoutRounding(emitter, lhs);
  rhs = withoutRounding(emitter, rhs);
  if (Type complex = emitter.ir().type<py::ComplexType>(); isComplex)
    return emitter.create<py::CompareOp>(kind, convert(emitter, lhs, complex),
                                         convert(emitter, rhs, complex));
  return emitter.create<py::CompareOp>(kind, lhs, rhs);
}

Value floatUnary(Emitter &emitter, UnaryKind kind, Value input) {
  if (kind == UnaryKind::Invert)
    return nullptr;
  if (kind == UnaryKind::Pos)
    return input;
  if (kind != UnaryKind::Abs || isReal(input.getType()))
    return emitter.create<py::UnaryOp>(input.getType(), kind, input, nullptr);
  Value magnitude =
      emitter.create<py::UnaryOp>(emitter.ir().type<py::FloatType>(), kind, input, nullptr);
  guard(emitter, isFinite(emitter, magnitude), ExitReason::Inexact);
  return magnitude;
}

} // namespace pvjit::frontend
