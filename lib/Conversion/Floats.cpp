// Python's float, and what it shares with NumPy's floats. Nothing is reassociated or fused.
#include "Lowering.h"

#include <cmath>

namespace pvjit::lowering {
namespace {

namespace math = mlir::math;

/// pow(x, 2) is not always x * x: libm may be up to 0.515 ulp off, so near a tie it can round the
/// other way. The product's exact error says whether it is that near. The bound on libm's error
/// grows with the logarithm of the result, hence the range.
Value guardedSquare(Lowering &lowering, Value x, llvm::function_ref<Value()> callPow) {
  constexpr double margin = 0.5 / (1 - 0.515) + 0.001;
  constexpr int64_t exponentBias = 1023, exponentReach = 200, fractionBits = 52;
  Value square = lowering.create<arith::MulFOp>(x, x);
  Value error = lowering.create<math::FmaOp>(x, x, lowering.create<arith::NegFOp>(square));
  Value nudged = lowering.create<math::FmaOp>(error, lowering.real(lowering.f64, margin), square);
  Value fromLowest = lowering.create<arith::SubIOp>(
      lowering.create<arith::BitcastOp>(lowering.i64, square),
      lowering.constant(lowering.i64, (exponentBias - exponentReach) << fractionBits));
  Value isModerate =
      lowering.compare(CmpIPredicate::ult, fromLowest,
                       lowering.constant(lowering.i64, (2 * exponentReach) << fractionBits));
  return lowering.unlessRarely(
      lowering.both(lowering.compare(CmpFPredicate::UEQ, nudged, square), isModerate),
      [&] { return square; }, callPow);
}

Value power(Lowering &lowering, Value base, Value exponent, std::optional<double> constant,
            llvm::function_ref<void(Value)> check) {
  auto callPow = [&] {
    Value result = callLibm(lowering, "pow", {base, exponent});
    check(result);
    return result;
  };
  bool isSquare = constant == 2 && base.getType().isF64() && lowering.shared.target.guardedSquare;
  return isSquare ? guardedSquare(lowering, base, callPow) : callPow();
}

std::string withPrecision(llvm::StringRef name, Value like) {
  return name.str() + (like.getType().isF32() ? "f" : "");
}

} // namespace

Value isFinite(Lowering &lowering, Value real) {
  return lowering.compare(CmpFPredicate::OLT, lowering.create<math::AbsFOp>(real),
                          lowering.real(real.getType(), INFINITY));
}

Value callLibm(Lowering &lowering, llvm::StringRef name, ArrayRef<Value> inputs) {
  return lowering.call(libmPrefix + withPrecision(name, inputs[0]), inputs[0].getType(), inputs,
                       Effect::None);
}

Value floatArithmetic(Lowering &lowering, BinaryKind kind, Value lhs, Value rhs,
                      std::optional<double> constantRhs) {
  switch (kind) {
  case BinaryKind::Add:
    return lowering.create<arith::AddFOp>(lhs, rhs);
  case BinaryKind::Sub:
    return lowering.create<arith::SubFOp>(lhs, rhs);
  case BinaryKind::Mul:
    return lowering.create<arith::MulFOp>(lhs, rhs);
  case BinaryKind::Div:
    return lowering.create<arith::DivFOp>(lhs, rhs);
  case BinaryKind::Pow:
    return power(lowering, lhs, rhs, constantRhs, [](Value) {});
  default:
    return lowering.call(helperPrefix +
                             withPrecision(kind == BinaryKind::Mod ? "modulo" : "floorDivide", lhs),
                         lhs.getType(), {lhs, rhs}, Effect::None);
  }
}

Value lowerFloatBinary(Lowering &lowering, py::BinaryOp op) {
  Value lhs = lowering.scalarOf(op.getLhs()), rhs = lowering.scalarOf(op.getRhs());
  if (op.getKind() == BinaryKind::Pow)
    // Every case in which CPython raises or gives a complex is NaN or infinity to libm.
    return power(lowering, lhs, rhs, py::constantFloat(op.getRhs()), [&](Value result) {
      lowering.guard(lowering.either(isFinite(lowering, result),
                                     lowering.compare(CmpFPredicate::UNO, lhs, rhs)),
                     ExitReason::Inexact);
    });
  lowering.guard(lowering.compare(CmpFPredicate::UNE, rhs, lowering.zero(lowering.f64)),
                 ExitReason::Error);
  return floatArithmetic(lowering, op.getKind(), lhs, rhs, std::nullopt);
}

Value floatUnary(Lowering &lowering, UnaryKind kind, Value input) {
  switch (kind) {
  case UnaryKind::Neg:
    return lowering.create<arith::NegFOp>(input);
  case UnaryKind::Abs:
    return lowering.create<math::AbsFOp>(input);
  case UnaryKind::Sqrt:
    return lowering.create<math::SqrtOp>(input);
  case UnaryKind::Floor:
    return lowering.create<math::FloorOp>(input);
  case UnaryKind::Ceil:
    return lowering.create<math::CeilOp>(input);
  case UnaryKind::Trunc:
    return lowering.create<math::TruncOp>(input);
  case UnaryKind::Rint:
    return lowering.create<math::RoundEvenOp>(input);
  default:
    return input;
  }
}

} // namespace pvjit::lowering
