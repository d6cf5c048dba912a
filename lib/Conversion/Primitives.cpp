// Calls of the runtime that work on objects.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

Value isNotNull(Lowering &lowering, Value object) {
  return lowering.compare(CmpIPredicate::ne, object, lowering.zero(lowering.pointer));
}

template <typename Op>
Parts callPrimitive(Lowering &lowering, Op op) {
  Parts inputs;
  for (Value input : op.getInputs()) {
    if (isa<py::StateType>(input.getType()))
      inputs.append({lowering.frame, lowering.shownSite()});
    else
      inputs.push_back(py::isBool(input.getType())
                           ? lowering.resize(lowering.scalarOf(input), 64, false)
                           : lowering.scalarOf(input));
  }
  Type type = op.getResult() ? op.getResult().getType() : nullptr;
  Value result =
      lowering.primitive(op.getSymbol(), type ? partTypes(type).back() : nullptr, inputs);
  // Unbound, or else an object.
  if (llvm::isa_and_nonnull<py::UnionType>(type))
    return {lowering.resize(isNotNull(lowering, result), 8, false), result};
  return result ? Parts{result} : Parts();
}

Value objectOrNull(Lowering &lowering, Value input) {
  return isa<py::ObjectType>(input.getType()) ? lowering.scalarOf(input)
                                              : lowering.zero(lowering.pointer);
}

/// Returns how many words it wrote.
Value storeObjects(Lowering &lowering, mlir::ValueRange inputs) {
  unsigned count = 0;
  for (Value input : inputs)
    storePart(lowering, lowering.scratch(0), count, objectOrNull(lowering, input));
  lowering.scratch(count);
  return lowering.constant(lowering.i32, count);
}

Value probeSite(Lowering &lowering, ArrayRef<int32_t> probe) {
  Value site = lowering.valueSite({});
  lowering.shared.sites.back().probe.emplace(probe[0], probe[1]);
  return site;
}

} // namespace

Parts lower(Lowering &lowering, py::PeekOp op) { return callPrimitive(lowering, op); }
Parts lower(Lowering &lowering, py::MakeOp op) { return callPrimitive(lowering, op); }

Parts lower(Lowering &lowering, py::ActOp op) {
  Parts result = callPrimitive(lowering, op);
  if (!lowering.isChecked())
    return result;
  Value site = lowering.shownSite();
  lowering.ifThen(lowering.needsSettling(), false,
                  [&] { lowering.call(helperPrefix + "settle", nullptr, {lowering.frame, site}); });
  lowering.checkCall(
      op.getResult(),
      result[0].getType() == lowering.pointer
          ? isNotNull(lowering, result[0])
          : lowering.compare(CmpIPredicate::sge, result[0], lowering.zero(lowering.i64)),
      site);
  return result;
}

Parts lower(Lowering &lowering, py::InvokeOp op) {
  Value site = lowering.shownSite(/*awaitsCall=*/op.getTakesAll());
  Value result =
      lowering.call(helperPrefix + "invoke", lowering.pointer,
                    {lowering.frame, site, lowering.constant(lowering.i32, int(op.getHelper())),
                     lowering.constant(lowering.i32, op.getDetail()), lowering.scratch(0),
                     storeObjects(lowering, op.getInputs())});
  lowering.checkCall(op.getResult(), isNotNull(lowering, result), site);
  return {result};
}

Parts lower(Lowering &lowering, py::FailedOp op) {
  return {lowering.negate(lowering.callSucceeded(op.getInput()))};
}

Parts lower(Lowering &lowering, py::CatchOp op) {
  // If there is nothing to catch it takes the exit itself, and otherwise releases nothing.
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
                 storeObjects(lowering, op.getInputs())});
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
