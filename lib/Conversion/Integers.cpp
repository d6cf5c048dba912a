// Python's int, and what it shares with NumPy's integers.
#include "Lowering.h"

#include "pvjit/Conversion/Conversion.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <cmath>

namespace pvjit::lowering {
namespace {

using llvm::APInt;

Value ringOperator(Lowering &lowering, py::BinaryOp op) {
  IntBound result = py::boundOf(op.getType());
  if (!lowering.isChecked()) {
    unsigned bits = result.storageBits();
    return wrapping(lowering, op.getKind(), resized(lowering, op.getLhs(), bits),
                    resized(lowering, op.getRhs(), bits));
  }
  IntBound common = py::join(commonBound(op.getLhs(), op.getRhs()), result);
  unsigned bits = llvm::alignTo(common.signedBits(), 64);
  auto [value, overflowed] =
      withOverflow(lowering, op.getKind(), resized(lowering, op.getLhs(), bits),
                   resized(lowering, op.getRhs(), bits), true);
  lowering.guard(lowering.negate(overflowed), ExitReason::Overflow);
  // The operation was signed. An unsigned result cannot be negative, so only its size needs a
  // check.
  if (result.signedBits() < bits)
    lowering.guard(fits(lowering, {value, true}, result), ExitReason::Overflow);
  return lowering.resize(value, result.storageBits(), true);
}

Value checkedCount(Lowering &lowering, py::BinaryOp op) {
  Value count = lowering.scalarOf(op.getRhs());
  lowering.guard(lowering.compare(CmpIPredicate::sge, count, lowering.zero(lowering.i64)),
                 ExitReason::Error);
  return count;
}

Value shiftLeft(Lowering &lowering, py::BinaryOp op) {
  IntBound result = py::boundOf(op.getType());
  Value count = checkedCount(lowering, op);
  unsigned bits = result.storageBits();
  if (lowering.isChecked())
    bits = llvm::alignTo(py::join(result, py::boundOf(op.getLhs().getType())).signedBits(), 64);
  lowering.guard(lowering.compare(CmpIPredicate::ult, count, lowering.constant(lowering.i64, bits)),
                 ExitReason::Overflow);
  Value input = resized(lowering, op.getLhs(), bits);
  count = lowering.resize(count, bits, false);
  Value shifted = lowering.create<arith::ShLIOp>(input, count);
  Value restored = lowering.create<arith::ShRSIOp>(shifted, count);
  lowering.guard(lowering.both(lowering.compare(CmpIPredicate::eq, restored, input),
                               fits(lowering, {shifted, true}, result)),
                 ExitReason::Overflow);
  return lowering.resize(shifted, result.storageBits(), true);
}

Value power(Lowering &lowering, py::BinaryOp op) {
  Value exponent = lowering.scalarOf(op.getRhs());
  lowering.guard(lowering.compare(CmpIPredicate::sge, exponent, lowering.zero(lowering.i64)),
                 ExitReason::Inexact);
  Value wide = lowering.call(helperPrefix + "integerPower", lowering.builder.getIntegerType(128),
                             {lowering.scalarOf(op.getLhs()), exponent}, Effect::None);
  lowering.guard(fits(lowering, {wide, true}, int64Bound), ExitReason::Overflow);
  return lowering.resize(wide, 64, true);
}

template <typename Op>
std::pair<Value, Value> overflowIntrinsic(Lowering &lowering, Value lhs, Value rhs) {
  Type pair = LLVM::LLVMStructType::getLiteral(lhs.getContext(), {lhs.getType(), lowering.i1});
  Value result = lowering.create<Op>(pair, lhs, rhs);
  return {lowering.create<LLVM::ExtractValueOp>(result, int64_t(0)),
          lowering.create<LLVM::ExtractValueOp>(result, int64_t(1))};
}

/// Vectors have no overflow flag. For a product this also says yes when it is only close.
Value mayOverflow(Lowering &lowering, BinaryKind kind, Integer lhs, Value rhs, Value result) {
  auto isNegative = [&](Value v) {
    return lowering.compare(CmpIPredicate::slt, v, lowering.zero(v.getType()));
  };
  auto differing = [&](Value a, Value b) -> Value { return lowering.create<arith::XOrIOp>(a, b); };
  for (auto [factor, other] : {std::pair(lhs.value, rhs), std::pair(rhs, lhs.value)})
    if (std::optional<int64_t> constant = mlir::getConstantIntValue(factor);
        kind == BinaryKind::Mul && constant > 0 && lhs.isSigned) {
      unsigned spareBits = lhs.bits() - llvm::Log2_64_Ceil(*constant);
      return lowering.negate(fits(lowering, {other, true}, {spareBits, true}));
    }
  if (kind == BinaryKind::Mul) {
    auto toReal = [&](Value v) {
      return lhs.isSigned ? Value(lowering.create<arith::SIToFPOp>(lowering.f64, v))
                          : lowering.create<arith::UIToFPOp>(lowering.f64, v);
    };
    Value product = lowering.create<arith::MulFOp>(toReal(lhs.value), toReal(rhs));
    double limit = std::ldexp(0.999, int(lhs.bits()) - (lhs.isSigned ? 1 : 0));
    return lowering.compare(CmpFPredicate::OGT, floatUnary(lowering, UnaryKind::Abs, product),
                            lowering.real(lowering.f64, limit));
  }
  if (!lhs.isSigned)
    return kind == BinaryKind::Add ? lowering.compare(CmpIPredicate::ult, result, rhs)
                                   : lowering.compare(CmpIPredicate::ult, lhs.value, rhs);
  return isNegative(lowering.both(differing(lhs.value, result),
                                  differing(rhs, kind == BinaryKind::Add ? result : lhs.value)));
}

} // namespace

Integer integerOf(Lowering &lowering, Value value) {
  return {lowering.scalarOf(value), py::boundOf(value.getType()).isSigned};
}

Value resized(Lowering &lowering, Value value, unsigned bits) {
  Integer integer = integerOf(lowering, value);
  return lowering.resize(integer.value, bits, integer.isSigned);
}

IntBound commonBound(Value lhs, Value rhs) {
  return py::join(py::boundOf(lhs.getType()), py::boundOf(rhs.getType()));
}

Value fits(Lowering &lowering, Integer integer, IntBound bound) {
  Type type = integer.value.getType();
  IntBound own{integer.bits(), integer.isSigned};
  Value result = lowering.constant(lowering.i1, 1);
  if (own.isSigned && (!bound.isSigned || bound.bits < own.bits)) {
    APInt lowest = bound.isSigned ? APInt::getSignedMinValue(bound.bits) : APInt(1, 0);
    result = lowering.compare(CmpIPredicate::sge, integer.value, lowering.constant(type, lowest));
  }
  if (bound.signedBits() < own.signedBits()) {
    APInt highest = APInt::getSignedMaxValue(bound.signedBits());
    result = lowering.both(result,
                           lowering.compare(own.isSigned ? CmpIPredicate::sle : CmpIPredicate::ule,
                                            integer.value, lowering.constant(type, highest)));
  }
  return result;
}

Value wrapping(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs) {
  switch (kind) {
  case BinaryKind::Add:
    return lowering.create<arith::AddIOp>(lhs, rhs);
  case BinaryKind::Sub:
    return lowering.create<arith::SubIOp>(lhs, rhs);
  case BinaryKind::Mul:
    return lowering.create<arith::MulIOp>(lhs, rhs);
  case BinaryKind::And:
    return lowering.both(lhs, rhs);
  case BinaryKind::Or:
    return lowering.either(lhs, rhs);
  default:
    return lowering.create<arith::XOrIOp>(lhs, rhs);
  }
}

std::pair<Value, Value> withOverflow(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs,
                                     bool isSigned) {
  if (lowering.isInLanes()) {
    Value result = wrapping(lowering, kind, lhs, rhs);
    return {result, mayOverflow(lowering, kind, {lhs, isSigned}, rhs, result)};
  }
  if (kind == BinaryKind::Add)
    return (isSigned ? overflowIntrinsic<LLVM::SAddWithOverflowOp>
                     : overflowIntrinsic<LLVM::UAddWithOverflowOp>)(lowering, lhs, rhs);
  if (kind == BinaryKind::Sub)
    return (isSigned ? overflowIntrinsic<LLVM::SSubWithOverflowOp>
                     : overflowIntrinsic<LLVM::USubWithOverflowOp>)(lowering, lhs, rhs);
  return (isSigned ? overflowIntrinsic<LLVM::SMulWithOverflowOp>
                   : overflowIntrinsic<LLVM::UMulWithOverflowOp>)(lowering, lhs, rhs);
}

/// A count that is too large, taken as unsigned, shifts everything out.
Value shiftRight(Lowering &lowering, Integer value, Value count) {
  Value last = lowering.constant(count.getType(), value.bits() - 1);
  Value clamped =
      lowering.resize(lowering.create<arith::MinUIOp>(count, last), value.bits(), false);
  if (value.isSigned)
    return lowering.create<arith::ShRSIOp>(value.value, clamped);
  return lowering.select(lowering.compare(CmpIPredicate::ule, count, last),
                         lowering.create<arith::ShRUIOp>(value.value, clamped),
                         lowering.zero(value.value.getType()));
}

Value lowerIntBinary(Lowering &lowering, py::BinaryOp op) {
  switch (op.getKind()) {
  case BinaryKind::Shl:
    return shiftLeft(lowering, op);
  case BinaryKind::Shr: {
    Integer input = integerOf(lowering, op.getLhs());
    return lowering.resize(shiftRight(lowering, input, checkedCount(lowering, op)),
                           py::boundOf(op.getType()).storageBits(), input.isSigned);
  }
  case BinaryKind::FloorDiv:
  case BinaryKind::Mod:
    return divideInts(lowering, op);
  case BinaryKind::Div:
    return trueDivideInts(lowering, op);
  case BinaryKind::Pow:
    return power(lowering, op);
  default:
    return ringOperator(lowering, op);
  }
}

Value compareIntegers(Lowering &lowering, Comparison kind, Value lhs, Value rhs) {
  using enum CmpIPredicate;
  constexpr CmpIPredicate ifSigned[] = {slt, sle, eq, ne, sgt, sge};
  constexpr CmpIPredicate ifUnsigned[] = {ult, ule, eq, ne, ugt, uge};
  IntBound common = commonBound(lhs, rhs);
  // Narrow elements fill more lanes as they are.
  unsigned bits = isa<py::ScalarType>(lhs.getType()) && lhs.getType() == rhs.getType()
                      ? lowering.scalarOf(lhs).getType().getIntOrFloatBitWidth()
                      : llvm::alignTo(common.bits, 64);
  return lowering.compare((common.signedBits() <= bits ? ifSigned : ifUnsigned)[unsigned(kind)],
                          resized(lowering, lhs, bits), resized(lowering, rhs, bits));
}

Parts lower(Lowering &lowering, py::RangeLengthOp op) {
  Value start = lowering.scalarOf(op.getStart()), stop = lowering.scalarOf(op.getStop());
  Value step = lowering.scalarOf(op.getStep());
  Value zero = lowering.zero(lowering.i64), one = lowering.constant(lowering.i64, 1);
  if (py::constantInt64(op.getStep()) == 1)
    return {lowering.select(lowering.compare(CmpIPredicate::slt, start, stop),
                            lowering.create<arith::SubIOp>(stop, start), zero)};
  Value ascends = lowering.compare(CmpIPredicate::sgt, step, zero);
  Value low = lowering.select(ascends, start, stop), high = lowering.select(ascends, stop, start);
  Value stride = lowering.select(ascends, step, lowering.create<arith::SubIOp>(zero, step));
  // A pass may move this ahead of the guard against a zero step, so it must not divide by zero.
  stride = lowering.create<arith::MaxUIOp>(stride, one);
  Value span = lowering.create<arith::SubIOp>(lowering.create<arith::SubIOp>(high, low), one);
  Value length = lowering.create<arith::AddIOp>(lowering.create<arith::DivUIOp>(span, stride), one);
  return {lowering.select(lowering.compare(CmpIPredicate::slt, low, high), length, zero)};
}

Parts lower(Lowering &lowering, py::HasNextOp op) {
  bool isSigned = py::boundOf(op.getLength().getType()).fitsIn(int64Bound);
  Value test =
      lowering.compare(isSigned ? CmpIPredicate::slt : CmpIPredicate::ult,
                       lowering.scalarOf(op.getPosition()), lowering.scalarOf(op.getLength()));
  if (lowering.isInLanes())
    test.getDefiningOp()->setAttr(countsAttribute, lowering.builder.getUnitAttr());
  return {test};
}

} // namespace pvjit::lowering
