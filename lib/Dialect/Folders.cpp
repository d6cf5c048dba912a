// Constant folding. The frontend folds each op as it makes it, since types depend on constants.
#include "pvjit/Dialect/TypeRules.h"

#include "pvjit/ABI/Limits.h"

using namespace mlir;

namespace pvjit::py {

std::optional<APInt> evaluate(BinaryKind kind, Value lhs, Value rhs) {
  // Within these bounds no result overflows `constantBits`.
  constexpr unsigned operandBits = 129, longestShift = 128, powerBits = 300;
  std::optional<APInt> a = constantInt(lhs), b = constantInt(rhs);
  if (!a || !b || !a->isSignedIntN(operandBits) || !b->isSignedIntN(operandBits))
    return std::nullopt;
  std::optional<APInt> result;
  if (kind == BinaryKind::Add)
    result = *a + *b;
  else if (kind == BinaryKind::Sub)
    result = *a - *b;
  else if (kind == BinaryKind::Mul)
    result = *a * *b;
  else if (kind == BinaryKind::Shl && b->ule(longestShift))
    result = a->shl(*b);
  else if (kind == BinaryKind::Pow && b->ule(longestShift) &&
           a->getSignificantBits() * b->getZExtValue() < powerBits)
    result = llvm::APIntOps::pow(*a, b->getSExtValue());
  return result && result->isSignedIntN(limits::widestInteger) ? result : std::nullopt;
}

Operation *PyDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                          Location location) {
  return ConstantOp::create(builder, location, type, value);
}

OpFoldResult ConstantOp::fold(FoldAdaptor /*adaptor*/) {
  return getValue().value_or(UnitAttr::get(getContext()));
}

OpFoldResult BinaryOp::fold(FoldAdaptor /*adaptor*/) {
  std::optional<APInt> result = evaluate(getKind(), getLhs(), getRhs());
  Builder builder(getContext());
  return result && boundOf(*result).fitsIn(boundOf(getType())) ? intAttribute(builder, *result)
                                                               : nullptr;
}

OpFoldResult CompareOp::fold(FoldAdaptor /*adaptor*/) {
  std::optional<APInt> a = constantInt(getLhs()), b = constantInt(getRhs());
  if (!a || !b)
    return {};
  const bool results[] = {a->slt(*b), a->sle(*b), a == b, a != b, a->sgt(*b), a->sge(*b)};
  return BoolAttr::get(getContext(), results[static_cast<unsigned>(getKind())]);
}

OpFoldResult ConvertOp::fold(FoldAdaptor /*adaptor*/) {
  if (!isBool(getType()))
    return {};
  if (std::optional<APInt> constant = constantInt(getInput()))
    return BoolAttr::get(getContext(), !constant->isZero());
  // A bool that was made a number, and is now tested.
  auto earlier = getInput().getDefiningOp<ConvertOp>();
  return earlier && isBool(earlier.getInput().getType()) ? earlier.getInput() : Value();
}

OpFoldResult SelectOp::fold(FoldAdaptor adaptor) {
  auto known = dyn_cast_or_null<BoolAttr>(adaptor.getCondition());
  return !known ? Value() : known.getValue() ? getIfTrue() : getIfFalse();
}

} // namespace pvjit::py
