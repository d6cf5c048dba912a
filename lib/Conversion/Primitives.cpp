// Calls of the runtime that work on objects.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

Value isNotNull(Lowering &lowering, Value object) {
  return lowering.compare(CmpIPredicate::ne, object, lowering.zero(lowering.pointer));
}

Value objectOrNull(Lowering &lowering, Value input) {
  return isa<py::ObjectType>(input.getType()) ? lowering.scalarOf(input)
                                              : lowering.zero(lowering.pointer);
}

/// Returns how many words it wrote.
Value storeObjects(Lowering &lowering, mlir::ValueRange inputs, Type countType) {
  unsigned count = 0;
  for (Value input : inputs)
    storePart(lowering, lowering.scratch(0), count, objectOrNull(lowering, input));
  lowering.scratch(count);
  return lowering.constant(countType, count);
}

Value probeSite(Lowering &lowering, ArrayRef<int32_t> probe) {
  Value site = lowering.valueSite({});
  lowering.shared.sites.back().probe.emplace(probe[0], probe[1]);
  return site;
}

} // namespace

Value Lowering::primitive(Primitive primitive, ArrayRef<Value> inputs) {
  const PrimitiveInfo &info = infoOf(primitive);
  shared.primitives[info.symbol] = primitive;
  Type result = py::resultTypeOf(builder.getContext(), primitive);
  return call(info.symbol, result ? partTypes(result).back() : nullptr, inputs);
}

Parts lower(Lowering &lowering, py::PrimitiveOp op) {
  const PrimitiveInfo &info = op.getInfo();
  Value site = !info.mayRaise()
                   ? nullptr
                   : lowering.shownSite(op.awaitsResult() ? Site::Follow::AfterCall
                                        : op.getQuiet()   ? Site::Follow::Never
                                                          : Site::Follow::AfterInstruction);
  Parts inputs = site ? Parts{lowering.frame, site} : Parts();
  size_t fixed = info.parameters.size() - size_t(info.isVariadic());
  for (Value input : op.getInputs().take_front(fixed))
    inputs.push_back(py::isBool(input.getType())
                         ? lowering.resize(lowering.scalarOf(input), 64, false)
                         : lowering.scalarOf(input));
  if (info.isVariadic())
    inputs.append({lowering.scratch(0),
                   storeObjects(lowering, op.getInputs().drop_front(fixed), lowering.i64)});

  Value result = lowering.primitive(info.primitive, inputs);
  if (op.getState())
    lowering.checkCall(
        op.getResult(),
        result.getType() == lowering.pointer
            ? isNotNull(lowering, result)
            : lowering.compare(CmpIPredicate::sge, result, lowering.zero(lowering.i64)),
        site);
  if (info.result == PrimitiveInfo::Result::NewOrUnbound)
    return {lowering.resize(isNotNull(lowering, result), 8, false), result};
  return result ? Parts{result} : Parts();
}

Parts lower(Lowering &lowering, py::FailedOp op) {
  return {lowering.negate(lowering.callSucceeded(op.getInput()))};
}

Parts lower(Lowering &lowering, py::CatchOp op) {
  // If no exception is set, the helper takes the exit itself and returns null. Otherwise it
  // releases nothing.
  Value exception = lowering.call(
      helperPrefix + "catch", lowering.pointer,
      {lowering.frame, lowering.shownSite(), lowering.constant(lowering.i32, op.getFrames())},
      Effect::Cold);
  lowering.returnUnless(isNotNull(lowering, exception));
  return {exception};
}

Parts lower(Lowering &lowering, py::ObserveOp op) {
  lowering.call(helperPrefix + "observe", nullptr,
                {lowering.context, probeSite(lowering, op.getProbe()), lowering.scratch(0),
                 storeObjects(lowering, op.getInputs(), lowering.i32)});
  return {};
}

Parts lower(Lowering &lowering, py::ExpectOp op) {
  Parts noted = {probeSite(lowering, op.getProbe())};
  for (Value input : op.getInputs())
    noted.push_back(objectOrNull(lowering, input));
  mlir::Block *holds = lowering.newBlock();
  lowering.branch(lowering.scalarOf(op.getCondition()), holds,
                  lowering.missFor(op.getInputs().size()), noted);
  lowering.builder.setInsertionPointToEnd(holds);
  return {};
}

} // namespace pvjit::lowering
