// Verifiers, and helpers for constants and states.
#include "pvjit/Dialect/TypeRules.h"

using namespace mlir;

namespace pvjit::py {
namespace {

std::vector<FrameLayout> layoutsIn(ArrayRef<int32_t> numbers) {
  std::vector<FrameLayout> layouts;
  for (ArrayRef<int32_t> rest = numbers; rest.size() >= 4; rest = rest.drop_front(4))
    layouts.push_back({ObjectId(rest[0]), unsigned(rest[1]), unsigned(rest[2]), unsigned(rest[3])});
  return layouts;
}

LogicalResult verifySameKind(Operation *op, Type lhs, Type rhs) {
  if (lhs == rhs || (isa<IntType>(lhs) && isa<IntType>(rhs)))
    return success();
  return op->emitOpError("needs operands of one type");
}

LogicalResult verifyElement(Operation *op, ArrayType array, ScalarType element, size_t indices) {
  if (indices != array.getRank())
    return op->emitOpError("needs one index for each axis");
  if (element.getDtype() != array.getDtype())
    return op->emitOpError("needs an element of the array's dtype");
  return success();
}

/// 0 if it is neither a float nor complex.
unsigned floatBits(Type type) {
  auto scalar = dyn_cast<ScalarType>(type);
  Category category = scalar ? infoOf(scalar.getDtype()).category : Category::Bool;
  if (category == Category::Float || category == Category::Complex)
    return infoOf(scalar.getDtype()).bits / (category == Category::Complex ? 2 : 1);
  return isa<FloatType, ComplexType>(type) ? 64 : 0;
}

} // namespace

/// Even rounding or converting a signalling NaN is invalid.
bool raisesFlags(Operation *op) {
  unsigned bits = op->getNumOperands() == 0 ? 0 : floatBits(op->getOperand(0).getType());
  if (auto unary = dyn_cast<UnaryOp>(op))
    return bits != 0 &&
           !llvm::is_contained({UnaryKind::Neg, UnaryKind::Pos, UnaryKind::Abs}, unary.getKind());
  if (isa<ConvertOp>(op))
    return bits != 0 && bits != floatBits(op->getResult(0).getType());
  return isa<UfuncOp>(op) || (bits != 0 && isa<BinaryOp>(op));
}

OpOperand *stateOperand(Operation *op) {
  for (OpOperand &operand : op->getOpOperands())
    if (isa<StateType>(operand.get().getType()))
      return &operand;
  return nullptr;
}

std::optional<APInt> constantInt(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || !isa<IntType>(value.getType()))
    return std::nullopt;
  return cast<IntegerAttr>(constant.getValueAttr()).getValue().sext(constantBits);
}

std::optional<int64_t> constantInt64(Value value) {
  std::optional<APInt> constant = constantInt(value);
  return constant ? constant->trySExtValue() : std::nullopt;
}

std::optional<bool> constantBool(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || !isBool(value.getType()))
    return std::nullopt;
  return cast<BoolAttr>(constant.getValueAttr()).getValue();
}

std::optional<double> constantFloat(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (auto number = constant ? dyn_cast_or_null<FloatAttr>(constant.getValueAttr()) : nullptr)
    return number.getValueAsDouble();
  return std::nullopt;
}

std::optional<double> constantBehind(Value value) {
  if (auto convert = value.getDefiningOp<ConvertOp>()) {
    auto scalar = dyn_cast<ScalarType>(convert.getType());
    bool givesFloat = isa<FloatType>(convert.getType()) ||
                      (scalar && infoOf(scalar.getDtype()).category == Category::Float);
    return givesFloat ? constantBehind(convert.getInput()) : std::nullopt;
  }
  if (std::optional<int64_t> integer = constantInt64(value))
    return double(*integer);
  return constantFloat(value);
}

bool isGuardedPower(BinaryOp op) {
  auto scalar = dyn_cast<ScalarType>(op.getType());
  bool isDouble = isa<FloatType>(op.getType()) || (scalar && scalar.getDtype() == DType::Float64);
  std::optional<double> exponent =
      op.getKind() == BinaryKind::Pow && isDouble ? constantBehind(op.getRhs()) : std::nullopt;
  return exponent == 2 || exponent == 0.5;
}

IntegerAttr intAttribute(Builder &builder, const APInt &value) {
  unsigned width = value.isSignedIntN(64) ? 64 : constantBits;
  return builder.getIntegerAttr(builder.getIntegerType(width), value.sextOrTrunc(width));
}

Value createInt(ImplicitLocOpBuilder &builder, int64_t value) {
  APInt wide(64, value, /*isSigned=*/true);
  return ConstantOp::create(builder, builder.getType<IntType>(boundOf(wide)),
                            intAttribute(builder, wide));
}

bool isBorrowedBox(Operation *op) {
  auto box = dyn_cast_or_null<BoxOp>(op);
  return box &&
         (isa<KnownType, NoneType>(box.getInput().getType()) || isBool(box.getInput().getType()) ||
          isLazy(box.getInput().getType(), LazyKind::Argument));
}

bool sharesOperands(Operation *op) {
  // A lazy object is nothing but its fields, so it dies with them.
  bool isLazyPack = isa<PackOp>(op) && isa<LazyType>(op->getResult(0).getType());
  return isa<StateOp>(op) || isLazyPack || isBorrowedBox(op) ||
         (borrows(op) && llvm::none_of(op->getOperandTypes(), holdsObject));
}

bool isKernel(func::FuncOp function) {
  return function->hasAttr(lanesAttribute) || function->hasAttr(parallelAttribute) ||
         function->hasAttr(stageAttribute);
}

std::vector<FrameLayout> StateOp::getFrameLayouts() { return layoutsIn(getFrames()); }

std::vector<FrameLayout> StateOp::getWaitingLayouts() {
  return layoutsIn(getWaiting().value_or(ArrayRef<int32_t>()));
}

LogicalResult BinaryOp::verify() {
  return verifySameKind(*this, getLhs().getType(), getRhs().getType());
}

LogicalResult CompareOp::verify() {
  return verifySameKind(*this, getLhs().getType(), getRhs().getType());
}

LogicalResult PackOp::verify() {
  if (!llvm::equal(getFields().getTypes(), fieldsOf(getType())))
    return emitOpError("needs the fields of its result");
  return success();
}

LogicalResult FieldOp::verify() {
  ArrayRef<Type> fields = fieldsOf(getInput().getType());
  if (getIndex() >= fields.size() || fields[getIndex()] != getType())
    return emitOpError("names no field of that type");
  return success();
}

LogicalResult WidenOp::verify() {
  if (!widensTo(getInput().getType(), getType()))
    return emitOpError("needs a result that covers its operand");
  return success();
}

LogicalResult NarrowOp::verify() {
  if (!llvm::is_contained(getInput().getType().getAlternatives(), getType()))
    return emitOpError("needs a result that is one of the alternatives");
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyElement(*this, getArray().getType(), getType(), getIndices().size());
}

LogicalResult StoreOp::verify() {
  if (!getArray().getType().getWritable())
    return emitOpError("needs a writable array");
  return verifyElement(*this, getArray().getType(), getValue().getType(), getIndices().size());
}

} // namespace pvjit::py
