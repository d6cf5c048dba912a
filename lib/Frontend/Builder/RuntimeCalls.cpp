#include "RuntimeCalls.h"

#include "Boxing.h"
#include "Exits.h"
#include "Feedback.h"
#include "Frontend/Calls/Handlers.h"
#include "Frontend/Objects/Classes.h"

namespace pvjit::frontend {
namespace {

void beforePythonCode(Emitter &emitter, ArrayRef<Value> inputs) {
  emitter.progress().noteCallOut();
  if (emitter.progress().directFunction())
    emitter.decisions().add(emitter.decisions().framedFunctions,
                            *emitter.progress().directFunction());
  if (llvm::any_of(inputs, [](Value input) { return py::holdsArray(input.getType()); }))
    emitter.decisions().outdated |= !std::exchange(emitter.decisions().arraysEscape, true);
}

SmallVector<Value> operandsFor(Emitter &emitter, const PrimitiveInfo &info,
                               ArrayRef<Value> inputs) {
  if (!info.slowName.empty())
    remark(emitter, inLoop(emitter) ? Remark::Slow : Remark::Generic, info.slowName.str());
  SmallVector<Value> operands;
  for (auto [index, input] : llvm::enumerate(inputs))
    operands.push_back(info.takesObjectAt(index) ? box(emitter, input) : input);
  return operands;
}

Value resultOf(Emitter &emitter, py::PrimitiveOp op) {
  if (op.borrows())
    emitter.effects().noteRead(op.getResult());
  llvm::StringRef type = op.getInfo().resultClass;
  return type.empty() ? Value(op.getResult()) : withClass(emitter, op.getResult(), type);
}

void allocateWhatFramesShow(Emitter &emitter) {
  // Allocate these once here. Otherwise every call would allocate them anew, to show them in the
  // frames.
  for (const Frame &each : emitter.frames().running())
    for (unsigned local = 0; local < each.localCount(); ++local)
      if (Value value = each.slots[local];
          isVirtual(value) ||
          (!py::isUnallocated(value.getType()) && !emitter.frames().isDead(each, local) &&
           isa<py::TupleType>(value.getType()) && py::holdsObject(value.getType())))
        materialize(emitter, value);
  // A variable that holds an inlined generator would look unbound.
  for (const Frame &inlined : emitter.frames().all())
    if (inlined.generator && llvm::any_of(emitter.frames().running(), [&](const Frame &each) {
          return !each.info->isComprehension() &&
                 llvm::is_contained(ArrayRef(each.slots).take_front(each.localCount()),
                                    inlined.generator);
        }))
      emitter.decisions().add(emitter.decisions().escapingGenerators, inlined.origin);
}

} // namespace

Value callPrimitive(Emitter &emitter, Primitive primitive, ArrayRef<Value> inputs) {
  const PrimitiveInfo &info = infoOf(primitive);
  if (!info.mayRaise()) {
    SmallVector<Value> operands = operandsFor(emitter, info, inputs);
    bool mayDecline = info.failure == PrimitiveInfo::Failure::Declines;
    return resultOf(emitter, emitter.create<py::PrimitiveOp>(
                                 primitive, operands, mayDecline ? checkpoint(emitter) : nullptr));
  }
  beforePythonCode(emitter, inputs);
  SmallVector<Value> operands = operandsFor(emitter, info, inputs);
  auto op = emitter.create<py::PrimitiveOp>(primitive, operands, currentState(emitter));
  notePythonCode(emitter);
  // These get a native edge to the handler at once. After an exit CPython would add the line to the
  // traceback a second time.
  catchFailure(emitter, op.getResult(), /*always=*/
               llvm::is_contained(
                   {Primitive::Raise, Primitive::Reraise, Primitive::Step, Primitive::MatchClass},
                   primitive));
  emitter.effects().owe(Due::FrameCheck);
  return resultOf(emitter, op);
}

SmallVector<Value> withDetail(Emitter &emitter, int64_t detail, ArrayRef<Value> rest) {
  SmallVector<Value> inputs = {emitter.ir().integer(detail)};
  llvm::append_range(inputs, rest);
  return inputs;
}

Value callQuietly(Emitter &emitter, Primitive primitive, ArrayRef<Value> inputs) {
  SmallVector<Value> operands = operandsFor(emitter, infoOf(primitive), inputs);
  auto op =
      emitter.create<py::PrimitiveOp>(primitive, operands, currentState(emitter), /*isQuiet=*/true);
  // It may still allocate, and on 3.11 start the collector.
  emitter.effects().noteEffect();
  return resultOf(emitter, op);
}

Value callTaking(Emitter &emitter, ArrayRef<Value> inputs, bool hasNames, unsigned operandCount) {
  beforePythonCode(emitter, inputs);

  SmallVector<Value> operands = operandsFor(emitter, infoOf(Primitive::CallTaking),
                                            withDetail(emitter, int64_t(hasNames), inputs));
  while (operandCount-- > 0)
    emitter.frames().pop();
  allocateWhatFramesShow(emitter);
  Value result =
      emitter.create<py::PrimitiveOp>(Primitive::CallTaking, operands, currentState(emitter))
          .getResult();
  notePythonCode(emitter);
  catchFailure(emitter, result);
  return result;
}

} // namespace pvjit::frontend
