// pow(x, 2) is not always x * x, nor pow(x, 0.5) the square root: libm's pow may be a little more
// than half an ulp off, so near a tie it can round the other way. The exact error of the correctly
// rounded result says whether it is that near, and only then is pow called.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

namespace math = mlir::math;

/// How far beyond half an ulp glibc's pow may be off, for a result of 2**exponent. Its source gives
/// 0.509 ulp for the exponential, and a relative error of 1.3 * 2**-68 for the logarithm.
constexpr double excess(double exponent) { return 0.0091 + (exponent * 0.6932 * 1.3 / (1 << 15)); }
/// Beyond this the errors below could underflow.
constexpr double largestExponent = 900;

/// The size of log2(x), to within one. Above 1000 if x is negative, 0 or not finite.
Value exponentSize(Lowering &lowering, Value x) {
  // The exponent becomes the low bits of 2**52, since only AVX-512 converts vectors of int64.
  constexpr double large = 0x1p52;
  Value exponent = lowering.create<arith::ShRUIOp>(
      lowering.create<arith::BitcastOp>(lowering.i64, x), lowering.constant(lowering.i64, 52));
  Value shifted = lowering.create<arith::BitcastOp>(
      lowering.f64,
      lowering.either(exponent, lowering.constant(lowering.i64, std::bit_cast<int64_t>(large))));
  return lowering.create<math::AbsFOp>(
      lowering.create<arith::SubFOp>(shifted, lowering.real(lowering.f64, large + 1023)));
}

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
  // The factor that takes an error from the edge of the doubtful zone to half an ulp. It is convex
  // in the exponent, so a straight line stays above it.
  constexpr double least = 0.5 / (0.5 - excess(1)),
                   most = 0.5 / (0.5 - excess(largestExponent + 1));
  Value square = lowering.create<arith::MulFOp>(x, x);
  Value size = exponentSize(lowering, square);
  Value margin =
      lowering.create<math::FmaOp>(size, real((most - least) / largestExponent), real(least));
  Value error = lowering.create<math::FmaOp>(x, x, lowering.create<arith::NegFOp>(square));
  Value rival = lowering.create<math::FmaOp>(error, margin, square);
  auto asUsed = [&](Value v) -> Value {
    return addend ? lowering.create<arith::AddFOp>(addend, v) : v;
  };
  Value isModerate =
      lowering.either(lowering.compare(CmpFPredicate::OLT, size, real(largestExponent)),
                      lowering.compare(CmpFPredicate::OEQ, x, real(0)));
  return {square, lowering.both(lowering.compare(CmpFPredicate::OEQ, asUsed(rival), asUsed(square)),
                                isModerate)};
}

std::pair<Value, Value> guardedRoot(Lowering &lowering, Value x) {
  constexpr double reach = 400;
  constexpr int64_t exponentBits = int64_t(0x7FF) << 52;
  Value root = lowering.create<math::SqrtOp>(x);
  // The exact root is `residual / (2 * root)` away. Below a power of two an ulp is the smaller one.
  Value residual = lowering.create<math::FmaOp>(lowering.create<arith::NegFOp>(root), root, x);
  Value below = lowering.create<arith::SubIOp>(
      lowering.create<arith::BitcastOp>(lowering.i64, root), lowering.constant(lowering.i64, 1));
  Value binade = lowering.create<arith::BitcastOp>(
      lowering.f64, lowering.both(below, lowering.constant(lowering.i64, exponentBits)));
  Value limit = lowering.create<arith::MulFOp>(
      lowering.create<arith::MulFOp>(root, binade),
      lowering.real(lowering.f64, 0x1p-51 * (0.5 - excess((reach / 2) + 1))));
  return {root, lowering.both(lowering.compare(CmpFPredicate::OLT,
                                               lowering.create<math::AbsFOp>(residual), limit),
                              lowering.compare(CmpFPredicate::OLT, exponentSize(lowering, x),
                                               lowering.real(lowering.f64, reach)))};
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
