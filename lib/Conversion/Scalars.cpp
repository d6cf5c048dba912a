// NumPy's real scalars. With a state, an op exits wherever NumPy might warn.
#include "Lowering.h"

#include <cfloat>

namespace pvjit::lowering {
namespace {

Value integerBinary(Lowering &lowering, BinaryKind kind, Integer lhs, Value rhs) {
  Type type = rhs.getType();
  switch (kind) {
  case BinaryKind::FloorDiv:
  case BinaryKind::Mod:
    lowering.guard(lowering.compare(CmpIPredicate::ne, rhs, lowering.zero(type)),
                   ExitReason::Inexact);
    return floorDivide(lowering, kind, lhs.value, rhs, lhs.isSigned, ExitReason::Inexact);
  case BinaryKind::Shr:
    return shiftRight(lowering, lhs, rhs);
  case BinaryKind::Shl:
    return lowering.select(
        lowering.compare(CmpIPredicate::ult, rhs, lowering.constant(type, lhs.bits())),
        lowering.create<arith::ShLIOp>(lhs.value, rhs), lowering.zero(type));
  default:
    break;
  }
  if (!lowering.isChecked())
    return wrapping(lowering, kind, lhs.value, rhs);
  auto [result, overflowed] = withOverflow(lowering, kind, lhs.value, rhs, lhs.isSigned);
  lowering.guard(lowering.negate(overflowed), ExitReason::Inexact);
  return result;
}

} // namespace

Value wouldWarn(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs, Value result) {
  using enum BinaryKind;
  Value zero = lowering.zero(lhs.getType());
  Value areFinite = lowering.both(isFinite(lowering, lhs), isFinite(lowering, rhs));
  Value mayUnderflow = lowering.compare(CmpFPredicate::UNE, lhs, zero);
  if (kind == Add || kind == Sub)
    mayUnderflow = lowering.zero(lowering.i1);
  else if (kind == Mul)
    mayUnderflow = lowering.both(mayUnderflow, lowering.compare(CmpFPredicate::UNE, rhs, zero));
  // NumPy computes `//` and `%` by way of a true division, and warns about that division too.
  if (kind == FloorDiv || kind == Mod)
    return lowering.either(
        lowering.negate(areFinite),
        isOutOfRange(lowering, lowering.create<arith::DivFOp>(lhs, rhs), mayUnderflow));
  Value madeNan = lowering.both(lowering.compare(CmpFPredicate::UNO, result, result),
                                lowering.compare(CmpFPredicate::ORD, lhs, rhs));
  Value warns = lowering.either(
      madeNan, lowering.both(areFinite, isOutOfRange(lowering, result, mayUnderflow)));
  // libm may report 0 ** -inf as a division by zero.
  if (kind == Pow)
    warns = lowering.either(warns, lowering.negate(isFinite(lowering, rhs)));
  return warns;
}

Value isOutOfRange(Lowering &lowering, Value result, Value mayUnderflow) {
  Type type = result.getType();
  Value isTiny = lowering.compare(CmpFPredicate::OLE, floatUnary(lowering, UnaryKind::Abs, result),
                                  lowering.real(type, type.isF32() ? FLT_MIN : DBL_MIN));
  return lowering.either(lowering.negate(isFinite(lowering, result)),
                         lowering.both(isTiny, mayUnderflow));
}

Value lowerScalarBinary(Lowering &lowering, py::BinaryOp op) {
  Value lhs = lowering.scalarOf(op.getLhs()), rhs = lowering.scalarOf(op.getRhs());
  if (lhs.getType().isInteger())
    return integerBinary(lowering, op.getKind(), integerOf(lowering, op.getLhs()), rhs);
  Value result = floatArithmetic(lowering, op);
  if (lowering.isChecked())
    lowering.guard(lowering.negate(wouldWarn(lowering, op.getKind(), lhs, rhs, result)),
                   ExitReason::Inexact);
  return result;
}

Value lowerScalarIntUnary(Lowering &lowering, py::UnaryOp op) {
  Integer input = integerOf(lowering, op.getInput());
  Type type = input.value.getType();
  if (op.getKind() == UnaryKind::Invert)
    return lowering.create<arith::XOrIOp>(input.value, lowering.constant(type, -1));
  Value zero = lowering.zero(type);
  Value negated = integerBinary(lowering, BinaryKind::Sub, {zero, input.isSigned}, input.value);
  if (op.getKind() == UnaryKind::Neg)
    return negated;
  return lowering.select(lowering.compare(CmpIPredicate::slt, input.value, zero), negated,
                         input.value);
}

} // namespace pvjit::lowering
