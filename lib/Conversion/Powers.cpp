// pow(x, 2) is not always x * x, nor pow(x, 0.5) the square root: libm's pow may be a little more
// than half an ulp off, so near a tie it can round the other way. The exact error of the correctly
// rounded result says whether it is that near, and only then is pow called.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

namespace math = mlir::math;

/// How far beyond half an ulp any variant of glibc's pow may be off, for these two exponents.
/// docs/floats.md derives it.
constexpr double excess = 0.014;
/// Below this the exact errors could underflow.
constexpr double smallest = 0x1p-900;

/// What the next op adds to the power, if nothing else uses the power. Else null.
Value onlyAddend(Lowering &lowering, py::BinaryOp power) {
  auto sum = llvm::dyn_cast_or_null<py::BinaryOp>(power->getNextNode());
  // NumPy's own check looks at the power itself.
  bool isInspected = power.getState() && isa<py::ScalarType>(power.getType());
  if (!sum || isInspected || sum.getKind() != BinaryKind::Add || !power->hasOneUse() ||
      *power->user_begin() != sum)
    return nullptr;
  return lowering.scalarOf(sum.getLhs() == power ? sum.getRhs() : sum.getLhs());
}

std::pair<Value, Value> guardedSquare(Lowering &lowering, Value x, Value addend) {
  auto real = [&](double value) { return lowering.real(lowering.f64, value); };
  Value square = lowering.create<arith::MulFOp>(x, x);
  Value error = lowering.create<math::FmaOp>(x, x, lowering.create<arith::NegFOp>(square));
  // The factor takes an error from the edge of the doubtful zone to half an ulp. After an overflow
  // this is NaN, which equals nothing.
  Value rival = lowering.create<math::FmaOp>(error, real(0.5 / (0.5 - excess)), square);
  auto asUsed = [&](Value v) -> Value {
    return addend ? lowering.create<arith::AddFOp>(addend, v) : v;
  };
  Value isModerate = lowering.either(lowering.compare(CmpFPredicate::OGT, square, real(smallest)),
                                     lowering.compare(CmpFPredicate::OEQ, x, real(0)));
  return {square, lowering.both(lowering.compare(CmpFPredicate::OEQ, asUsed(rival), asUsed(square)),
                                isModerate)};
}

std::pair<Value, Value> guardedRoot(Lowering &lowering, Value x) {
  constexpr int64_t exponentBits = int64_t(0x7FF) << 52;
  Value root = lowering.create<math::SqrtOp>(x);
  // The exact root is `residual / (2 * root)` away. Below a power of two an ulp is the smaller one.
  Value residual = lowering.create<math::FmaOp>(lowering.create<arith::NegFOp>(root), root, x);
  Value below = lowering.create<arith::SubIOp>(
      lowering.create<arith::BitcastOp>(lowering.i64, root), lowering.constant(lowering.i64, 1));
  Value binade = lowering.create<arith::BitcastOp>(
      lowering.f64, lowering.both(below, lowering.constant(lowering.i64, exponentBits)));
  Value limit =
      lowering.create<arith::MulFOp>(lowering.create<arith::MulFOp>(root, binade),
                                     lowering.real(lowering.f64, 0x1p-51 * (0.5 - excess)));
  return {root,
          lowering.both(
              lowering.compare(CmpFPredicate::OLT, lowering.create<math::AbsFOp>(residual), limit),
              lowering.compare(CmpFPredicate::OGT, x, lowering.real(lowering.f64, smallest)))};
}

} // namespace

Value floatPower(Lowering &lowering, py::BinaryOp op, llvm::function_ref<void(Value)> check) {
  Value base = lowering.scalarOf(op.getLhs());
  auto callPow = [&] {
    Value result = callLibm(lowering, "pow", {base, lowering.scalarOf(op.getRhs())});
    check(result);
    return result;
  };
  if (!lowering.shared.target.guardedPowers || !py::isGuardedPower(op))
    return callPow();
  auto [rounded, isCertain] = py::constantBehind(op.getRhs()) == 2
                                  ? guardedSquare(lowering, base, onlyAddend(lowering, op))
                                  : guardedRoot(lowering, base);
  return lowering.unlessRarely(isCertain, [&] { return rounded; }, callPow);
}

} // namespace pvjit::lowering
