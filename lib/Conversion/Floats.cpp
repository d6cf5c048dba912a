// Python's float, and what it shares with NumPy's floats. Nothing is reassociated or fused.
#include "Lowering.h"

#include <cmath>

namespace pvjit::lowering {
namespace {

namespace math = mlir::math;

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

Value floatArithmetic(Lowering &lowering, py::BinaryOp op) {
  Value lhs = lowering.scalarOf(op.getLhs()), rhs = lowering.scalarOf(op.getRhs());
  BinaryKind kind = op.getKind();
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
    return floatPower(lowering, op, [](Value) {});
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
    return floatPower(lowering, op, [&](Value result) {
      lowering.guard(lowering.either(isFinite(lowering, result),
                                     lowering.compare(CmpFPredicate::UNO, lhs, rhs)),
                     ExitReason::Inexact);
    });
  lowering.guard(lowering.compare(CmpFPredicate::UNE, rhs, lowering.zero(lowering.f64)),
                 ExitReason::Error);
  return floatArithmetic(lowering, op);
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
