// py.primitive answers every question from the primitive's record.
#include "pvjit/Dialect/TypeRules.h"

using namespace mlir;

namespace pvjit::py {
namespace {

using Parameter = PrimitiveInfo::Parameter;
using Result = PrimitiveInfo::Result;

bool accepts(Parameter parameter, Type type) {
  if (parameter == Parameter::Int)
    return isBool(type) || (isa<IntType>(type) && boundOf(type).bits <= 64);
  return parameter == Parameter::Float ? isa<FloatType>(type) : isa<ObjectType>(type);
}

} // namespace

Type resultTypeOf(MLIRContext *context, Primitive primitive) {
  switch (infoOf(primitive).result) {
  case Result::Nothing:
    return nullptr;
  case Result::Bool:
    return IntegerType::get(context, 1);
  case Result::Int:
    return IntType::get(context, infoOf(primitive).bound);
  case Result::NewOrUnbound:
    return join(UnboundType::get(context), ObjectType::get(context));
  default:
    return ObjectType::get(context);
  }
}

ParseResult parsePrimitiveName(OpAsmParser &parser, IntegerAttr &number) {
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  const PrimitiveInfo *info = findPrimitive(name);
  if (!info)
    return parser.emitError(parser.getNameLoc(), "there is no primitive named ") << name;
  number = parser.getBuilder().getI32IntegerAttr(int(info->primitive));
  return success();
}

void printPrimitiveName(OpAsmPrinter &printer, PrimitiveOp op, IntegerAttr /*number*/) {
  printer << op.getInfo().name;
}

void PrimitiveOp::build(OpBuilder &builder, OperationState &result, Primitive primitive,
                        ValueRange inputs, Value state, bool isQuiet) {
  build(builder, result, resultTypeOf(builder.getContext(), primitive), uint32_t(primitive), inputs,
        state, isQuiet);
}

bool PrimitiveOp::isObservable() { return getInfo().isObservable && !getQuiet(); }
bool PrimitiveOp::isSlow() { return getInfo().isSlow; }
bool PrimitiveOp::borrows() { return getInfo().result == Result::Borrowed; }
bool PrimitiveOp::showsFrames() { return getInfo().mayRaise(); }

bool PrimitiveOp::awaitsResult() {
  return getInfo().isVariadic() && getInfo().parameters.back() == Parameter::TakenObjects;
}

OperandRange PrimitiveOp::getTakenOperands() {
  ArrayRef<Parameter> parameters = getInfo().parameters;
  bool takes = awaitsResult() || (!parameters.empty() && parameters.back() == Parameter::Taken);
  return getInputs().drop_front(takes ? parameters.size() - 1 : getInputs().size());
}

LogicalResult PrimitiveOp::verify() {
  const PrimitiveInfo &info = getInfo();
  size_t fixed = info.parameters.size() - size_t(info.isVariadic());
  if (getInputs().size() < fixed || (getInputs().size() > fixed && !info.isVariadic()))
    return emitOpError("needs ") << fixed << " operands for " << info.name;
  for (auto [index, type] : llvm::enumerate(getInputs().getTypes()))
    if (!accepts(info.parameterAt(index), type))
      return emitOpError("has the wrong type for operand ") << index << " of " << info.name;
  if ((getResult() ? getResult().getType() : nullptr) != resultTypeOf(getContext(), info.primitive))
    return emitOpError("has the wrong result for ") << info.name;
  if (bool(getState()) != (info.failure != PrimitiveInfo::Failure::Never))
    return emitOpError("needs a state if and only if the primitive can fail");
  return success();
}

} // namespace pvjit::py
