// Python's and NumPy's complex numbers, with the textbook formulas that both use.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

struct Arithmetic {
  Lowering &lowering;

  Value add(Value a, Value b) const { return lowering.create<arith::AddFOp>(a, b); }
  Value sub(Value a, Value b) const { return lowering.create<arith::SubFOp>(a, b); }
  Value mul(Value a, Value b) const { return lowering.create<arith::MulFOp>(a, b); }
  Value div(Value a, Value b) const { return lowering.create<arith::DivFOp>(a, b); }
};

/// Smith's method. CPython divides by the denominator, and NumPy multiplies by its reciprocal.
Parts divide(Lowering &lowering, ArrayRef<Value> a, ArrayRef<Value> b, bool isNumPy) {
  Arithmetic f{lowering};
  Value zero = lowering.zero(b[0].getType());
  lowering.guard(lowering.either(lowering.compare(CmpFPredicate::UNE, b[0], zero),
                                 lowering.compare(CmpFPredicate::UNE, b[1], zero)),
                 isNumPy ? ExitReason::Inexact : ExitReason::Error);
  Value realIsLarger =
      lowering.compare(CmpFPredicate::OGE, floatUnary(lowering, UnaryKind::Abs, b[0]),
                       floatUnary(lowering, UnaryKind::Abs, b[1]));
  Value larger = lowering.select(realIsLarger, b[0], b[1]);
  Value smaller = lowering.select(realIsLarger, b[1], b[0]);
  Value ratio = f.div(smaller, larger);
  Value denominator = f.add(larger, f.mul(smaller, ratio));
  Parts result = selectParts(lowering, realIsLarger,
                             {f.add(a[0], f.mul(a[1], ratio)), f.sub(a[1], f.mul(a[0], ratio))},
                             {f.add(f.mul(a[0], ratio), a[1]), f.sub(f.mul(a[1], ratio), a[0])});
  Value scale = f.div(lowering.real(zero.getType(), 1), denominator);
  for (Value &part : result)
    part = isNumPy ? f.mul(part, scale) : f.div(part, denominator);
  return result;
}

} // namespace

Parts lowerComplexBinary(Lowering &lowering, py::BinaryOp op) {
  Arithmetic f{lowering};
  Parts a = lowering.partsOf(op.getLhs()), b = lowering.partsOf(op.getRhs());
  switch (op.getKind()) {
  case BinaryKind::Add:
    return {f.add(a[0], b[0]), f.add(a[1], b[1])};
  case BinaryKind::Sub:
    return {f.sub(a[0], b[0]), f.sub(a[1], b[1])};
  case BinaryKind::Mul:
    return {f.sub(f.mul(a[0], b[0]), f.mul(a[1], b[1])),
            f.add(f.mul(a[0], b[1]), f.mul(a[1], b[0]))};
  default:
    return divide(lowering, a, b, isa<py::ScalarType>(op.getType()));
  }
}

Parts complexUnary(Lowering &lowering, UnaryKind kind, ArrayRef<Value> input) {
  if (kind == UnaryKind::Real || kind == UnaryKind::Imag)
    return {input[kind == UnaryKind::Real ? 0 : 1]};
  if (kind == UnaryKind::Abs)
    return {callLibm(lowering, "hypot", input)};
  return {floatUnary(lowering, kind, input[0]), floatUnary(lowering, kind, input[1])};
}

} // namespace pvjit::lowering
