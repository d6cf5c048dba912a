// Division of Python's ints, and the rounding that NumPy's integers share.
#include "Lowering.h"

#include "pvjit/Transforms/Passes.h"

namespace pvjit::lowering {
namespace {

using llvm::APInt;

/// For words that are not negative. With `reciprocal` rounded down, the product's high half is the
/// quotient or one less.
Value divideByReciprocal(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs) {
  Value reciprocal;
  {
    mlir::OpBuilder::InsertionGuard restore(lowering.builder);
    lowering.builder.setInsertionPointAfterValue(rhs);
    reciprocal = lowering.create<arith::DivUIOp>(
        lowering.constant(lowering.i64, -1),
        lowering.create<arith::MaxUIOp>(rhs, lowering.constant(lowering.i64, 1)));
  }
  Value estimate = lowering.create<arith::MulUIExtendedOp>(lhs, reciprocal).getHigh();
  Value left = lowering.create<arith::SubIOp>(lhs, lowering.create<arith::MulIOp>(estimate, rhs));
  if (kind == BinaryKind::Mod)
    return lowering.create<arith::MinUIOp>(left, lowering.create<arith::SubIOp>(left, rhs));
  return lowering.create<arith::AddIOp>(
      estimate, lowering.resize(lowering.compare(CmpIPredicate::uge, left, rhs), 64, false));
}

} // namespace

Value floorDivide(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs, bool isSigned,
                  ExitReason onOverflow) {
  bool isModulo = kind == BinaryKind::Mod;
  if (!isSigned)
    return isModulo ? Value(lowering.create<arith::RemUIOp>(lhs, rhs))
                    : lowering.create<arith::DivUIOp>(lhs, rhs);
  Type type = lhs.getType();
  Value zero = lowering.zero(type);
  Value lowest = lowering.constant(type, APInt::getSignedMinValue(type.getIntOrFloatBitWidth()));
  lowering.guard(
      lowering.either(lowering.compare(CmpIPredicate::ne, lhs, lowest),
                      lowering.compare(CmpIPredicate::ne, rhs, lowering.constant(type, -1))),
      onOverflow);
  Value remainder = lowering.create<arith::RemSIOp>(lhs, rhs);
  Value signsDiffer = lowering.select(lowering.compare(CmpIPredicate::sgt, rhs, zero),
                                      lowering.compare(CmpIPredicate::slt, remainder, zero),
                                      lowering.compare(CmpIPredicate::sgt, remainder, zero));
  if (isModulo)
    return lowering.create<arith::AddIOp>(remainder, lowering.select(signsDiffer, rhs, zero));
  return lowering.create<arith::SubIOp>(
      lowering.create<arith::DivSIOp>(lhs, rhs),
      lowering.resize(signsDiffer, type.getIntOrFloatBitWidth(), false));
}

Value divideInts(Lowering &lowering, py::BinaryOp op) {
  IntBound common = commonBound(op.getLhs(), op.getRhs());
  Value lhs = resized(lowering, op.getLhs(), common.storageBits());
  Value rhs = resized(lowering, op.getRhs(), common.storageBits());
  bool isDry = lowering.isInDryRun();
  Value isAllowed = lowering.compare(isDry ? CmpIPredicate::sgt : CmpIPredicate::ne, rhs,
                                     lowering.zero(rhs.getType()));
  lowering.guard(isAllowed, ExitReason::Error);
  if (isDry)
    rhs = lowering.select(isAllowed, rhs, lowering.constant(rhs.getType(), 1));
  auto general = [&] {
    return floorDivide(lowering, op.getKind(), lhs, rhs, common.isSigned, ExitReason::Overflow);
  };
  Value result;
  if (!isDry && op->hasAttr(invariantDivisorAttribute) && common.storageBits() == 64 &&
      rhs == lowering.scalarOf(op.getRhs()) && !lowering.isInLanes()) {
    result = lowering.unlessRarely(
        fits(lowering, {lowering.either(lhs, rhs), true}, {63, false}),
        [&] { return divideByReciprocal(lowering, op.getKind(), lhs, rhs); }, general);
  } else if (isDry ||
             (common.storageBits() == 64 &&
              (!common.isSigned || py::constantInt(op.getRhs()) || lowering.isInLanes()))) {
    result = general();
  } else {
    // Most operands are not negative, which saves rounding, and fit a division of half the width.
    unsigned half = std::max(common.storageBits() / 2, 64U);
    IntBound word{common.storageBits() == 64 ? 63 : half, false};
    Value areWords = fits(lowering, {lowering.either(lhs, rhs), common.isSigned}, word);
    result = lowering.unlessRarely(
        areWords,
        [&] {
          Value narrow =
              floorDivide(lowering, op.getKind(), lowering.resize(lhs, half, false),
                          lowering.resize(rhs, half, false), false, ExitReason::Overflow);
          return lowering.resize(narrow, common.storageBits(), false);
        },
        general);
  }
  return lowering.resize(result, py::boundOf(op.getType()).storageBits(), common.isSigned);
}

Value trueDivideInts(Lowering &lowering, py::BinaryOp op) {
  Value divisor = lowering.scalarOf(op.getRhs());
  lowering.guard(lowering.compare(CmpIPredicate::ne, divisor, lowering.zero(divisor.getType())),
                 ExitReason::Error);
  auto isExact = [&](Value v) { return fits(lowering, integerOf(lowering, v), {54, true}); };
  auto toReal = [&](Value v) -> Value {
    return lowering.create<arith::SIToFPOp>(lowering.f64, resized(lowering, v, 64));
  };
  Value areExact = lowering.both(isExact(op.getLhs()), isExact(op.getRhs()));
  auto quotient = [&]() -> Value {
    return lowering.create<arith::DivFOp>(toReal(op.getLhs()), toReal(op.getRhs()));
  };
  if (lowering.isInLanes()) {
    lowering.abandonUnless(areExact);
    return quotient();
  }
  return lowering.unlessRarely(areExact, quotient, [&] {
    return lowering.call(helperPrefix + "trueDivide", lowering.f64,
                         {resized(lowering, op.getLhs(), 128), resized(lowering, op.getRhs(), 128)},
                         Effect::None);
  });
}

} // namespace pvjit::lowering
