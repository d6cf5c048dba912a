// Python's complex.
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Numbers.h"

namespace pvjit::frontend {
namespace {

using enum BinaryKind;

Value toComplex(Emitter &emitter, Value value) {
  return convert(emitter, value, emitter.ir().type<py::ComplexType>());
}

Value partOf(Emitter &emitter, UnaryKind part, Value complex) {
  return emitter.create<py::UnaryOp>(emitter.ir().type<py::FloatType>(), part, complex, nullptr);
}

Value byTheBook(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  lhs = toComplex(emitter, lhs);
  rhs = toComplex(emitter, rhs);
  return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs,
                                      kind == Div ? currentState(emitter) : nullptr);
}

Value power(Emitter &emitter, Value base, Value exponent) {
  // CPython multiplies for whole exponents up to 100, starting from 1.
  std::optional<int64_t> constant = py::constantInt64(exponent);
  if (!constant || *constant < 1 || *constant > 100)
    return nullptr;
  Value result = toComplex(emitter, emitter.ir().real(1));
  for (int64_t rest = *constant; rest != 0; rest >>= 1) {
    if ((rest & 1) != 0)
      result = byTheBook(emitter, Mul, result, base);
    base = byTheBook(emitter, Mul, base, base);
  }
  for (UnaryKind part : {UnaryKind::Real, UnaryKind::Imag})
    guard(emitter, isFinite(emitter, partOf(emitter, part, result)), ExitReason::Inexact);
  return result;
}

/// Leaves a pair of NaNs to CPython, which may find an infinity or a zero behind them.
Value unlessLost(Emitter &emitter, Value result) {
  auto isNumber = [&](UnaryKind part) {
    Value value = partOf(emitter, part, result);
    return compareAsFloats(emitter, Comparison::Eq, value, value);
  };
  guard(emitter,
        select(emitter, isNumber(UnaryKind::Real), emitter.ir().boolean(true),
               isNumber(UnaryKind::Imag)),
        ExitReason::Inexact);
  return result;
}

/// Smith's method, without the terms that a real dividend lacks.
Value divideReal(Emitter &emitter, Value x, Value real, Value imag) {
  auto apply = [&](BinaryKind kind, Value a, Value b) { return floatBinary(emitter, kind, a, b); };
  Value realIsLarger =
      compareAsFloats(emitter, Comparison::Ge, floatUnary(emitter, UnaryKind::Abs, real),
                      floatUnary(emitter, UnaryKind::Abs, imag));
  Value larger = select(emitter, realIsLarger, real, imag),
        smaller = select(emitter, realIsLarger, imag, real);
  Value ratio = apply(Div, smaller, larger), scaled = apply(Mul, x, ratio),
        denominator = apply(Add, larger, apply(Mul, smaller, ratio));
  Value first = apply(Div, select(emitter, realIsLarger, x, scaled), denominator),
        second = apply(Div, select(emitter, realIsLarger, scaled, x), denominator);
  return unlessLost(
      emitter, emitter.create<py::ComplexOp>(first, floatUnary(emitter, UnaryKind::Neg, second)));
}

Value withRealOperand(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  bool realIsFirst = isReal(lhs.getType());
  Value x = convert(emitter, realIsFirst ? lhs : rhs, emitter.ir().type<py::FloatType>()),
        real = partOf(emitter, UnaryKind::Real, realIsFirst ? rhs : lhs),
        imag = partOf(emitter, UnaryKind::Imag, realIsFirst ? rhs : lhs);
  if (realIsFirst && kind == Div)
    return divideReal(emitter, x, real, imag);
  if (kind == Mul || kind == Div)
    imag = floatBinary(emitter, kind, imag, x);
  else if (realIsFirst && kind == Sub)
    imag = floatUnary(emitter, UnaryKind::Neg, imag);
  real = realIsFirst ? floatBinary(emitter, kind, x, real) : floatBinary(emitter, kind, real, x);
  return emitter.create<py::ComplexOp>(real, imag);
}

} // namespace

Value complexBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  if (kind == Pow)
    return power(emitter, toComplex(emitter, lhs), rhs);
  if (!llvm::is_contained({Add, Sub, Mul, Div}, kind))
    return nullptr;
  if (!emitter.frame().code().behaviour.hasC99Complex)
    return byTheBook(emitter, kind, lhs, rhs);
  if (isReal(lhs.getType()) || isReal(rhs.getType()))
    return withRealOperand(emitter, kind, lhs, rhs);
  Value result = byTheBook(emitter, kind, lhs, rhs);
  return kind == Mul || kind == Div ? unlessLost(emitter, result) : result;
}

} // namespace pvjit::frontend
