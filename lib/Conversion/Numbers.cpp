// Ops that take any kind of number: conversions, and the choice of each type's own lowering.
#include "Lowering.h"

#include <cmath>

namespace pvjit::lowering {
namespace {

bool isComplex(ArrayRef<Value> parts) { return parts.size() == 2; }

Value isNonZero(Lowering &lowering, ArrayRef<Value> parts) {
  Value result = lowering.zero(lowering.i1);
  for (Value part : parts) {
    Value zero = lowering.zero(part.getType());
    result = lowering.either(result, part.getType().isInteger()
                                         ? lowering.compare(CmpIPredicate::ne, part, zero)
                                         : lowering.compare(CmpFPredicate::UNE, part, zero));
  }
  return result;
}

Value resizeFloat(Lowering &lowering, Value real, Type type) {
  if (real.getType() == type)
    return real;
  if (type.isF64())
    return lowering.create<arith::ExtFOp>(type, real);
  Value result = lowering.create<arith::TruncFOp>(type, real);
  if (lowering.isChecked())
    lowering.guard(
        lowering.negate(lowering.both(isFinite(lowering, real),
                                      isOutOfRange(lowering, result, isNonZero(lowering, real)))),
        ExitReason::Inexact);
  return result;
}

Value toInteger(Lowering &lowering, py::ConvertOp op, Type type) {
  IntBound bound = py::boundOf(op.getType());
  ExitReason reason = isa<py::IntType>(op.getType()) ? ExitReason::Overflow : ExitReason::Inexact;
  Value input = lowering.scalarOf(op.getInput());
  if (input.getType().isInteger()) {
    Integer integer = integerOf(lowering, op.getInput());
    if (lowering.isChecked() && !py::boundOf(op.getInput().getType()).fitsIn(bound))
      lowering.guard(fits(lowering, integer, bound), reason);
    return lowering.resize(input, type.getIntOrFloatBitWidth(), integer.isSigned);
  }
  input = resizeFloat(lowering, input, lowering.f64);
  double limit = std::ldexp(1, int(bound.signedBits()) - 1);
  // For 64 bits the subtraction does nothing, and the lowest value exits too.
  double below = (bound.isSigned ? -limit : 0) - 1;
  lowering.guard(
      lowering.both(
          lowering.compare(CmpFPredicate::OGT, input, lowering.real(lowering.f64, below)),
          lowering.compare(CmpFPredicate::OLT, input, lowering.real(lowering.f64, limit))),
      reason);
  Value result = bound.isSigned ? Value(lowering.create<arith::FPToSIOp>(type, input))
                                : lowering.create<arith::FPToUIOp>(type, input);
  // In a dry run it is used even if it was out of range.
  return lowering.create<LLVM::FreezeOp>(result);
}

Value integerToFloat(Lowering &lowering, Value input, Type type) {
  Integer integer = integerOf(lowering, input);
  // Signed conversion is a single instruction on every machine.
  if (py::boundOf(input.getType()).signedBits() <= integer.bits())
    return lowering.create<arith::SIToFPOp>(type, integer.value);
  return lowering.create<arith::UIToFPOp>(type, integer.value);
}

} // namespace

Parts lower(Lowering &lowering, py::ConstantOp op) {
  SmallVector<Type> types = partTypes(op.getType());
  if (types.empty())
    return {};
  if (auto integer = dyn_cast<mlir::IntegerAttr>(op.getValueAttr()))
    return {lowering.constant(types[0], integer.getValue())};
  return {lowering.create<arith::ConstantOp>(cast<mlir::TypedAttr>(op.getValueAttr()))};
}

Parts lower(Lowering &lowering, py::BinaryOp op) {
  Type type = op.getLhs().getType();
  if (isComplex(lowering.partsOf(op.getLhs())))
    return lowerComplexBinary(lowering, op);
  if (isa<py::IntType>(type))
    return {lowerIntBinary(lowering, op)};
  return {isa<py::FloatType>(type) ? lowerFloatBinary(lowering, op)
                                   : lowerScalarBinary(lowering, op)};
}

Parts lower(Lowering &lowering, py::UnaryOp op) {
  Parts input = lowering.partsOf(op.getInput());
  if (isComplex(input))
    return complexUnary(lowering, op);
  return {input[0].getType().isInteger() ? lowerScalarIntUnary(lowering, op)
                                         : floatUnary(lowering, op.getKind(), input[0])};
}

Parts lower(Lowering &lowering, py::CompareOp op) {
  using enum CmpFPredicate;
  constexpr CmpFPredicate predicates[] = {OLT, OLE, OEQ, UNE, OGT, OGE};
  Parts lhs = lowering.partsOf(op.getLhs()), rhs = lowering.partsOf(op.getRhs());
  if (lhs[0].getType().isInteger())
    return {compareIntegers(lowering, op.getKind(), op.getLhs(), op.getRhs())};
  Value result = lowering.compare(predicates[unsigned(op.getKind())], lhs[0], rhs[0]);
  if (!isComplex(lhs))
    return {result};
  Value imaginary = lowering.compare(predicates[unsigned(op.getKind())], lhs[1], rhs[1]);
  return {op.getKind() == Comparison::Eq ? lowering.both(result, imaginary)
                                         : lowering.either(result, imaginary)};
}

Parts lower(Lowering &lowering, py::ConvertOp op) {
  Parts input = lowering.partsOf(op.getInput());
  SmallVector<Type> types = partTypes(op.getType());
  if (types[0] == lowering.i1)
    return {isNonZero(lowering, input)};
  if (types[0].isInteger())
    return {toInteger(lowering, op, types[0])};
  Parts result;
  for (Value part : input)
    result.push_back(part.getType().isInteger() ? integerToFloat(lowering, op.getInput(), types[0])
                                                : resizeFloat(lowering, part, types[0]));
  if (result.size() < types.size())
    result.push_back(lowering.zero(types[1]));
  return result;
}

Parts lower(Lowering &lowering, py::ComplexOp op) {
  return {lowering.scalarOf(op.getReal()), lowering.scalarOf(op.getImag())};
}

Parts lower(Lowering &lowering, py::MathOp op) {
  auto inputs = llvm::map_to_vector(op.getInputs(), [&](Value v) { return lowering.scalarOf(v); });
  return {lowering.call(op.getSymbol(), partTypes(op.getType()).front(), inputs, Effect::None)};
}

} // namespace pvjit::lowering
