// Calls of the runtime, and where their exceptions go.
#include "Frontend/Calls/InlinedGenerators.h"

#include <fmt/format.h>

namespace pvjit::frontend {

Value Emitter::read(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs) {
  Value value = create<py::PeekOp>(result, symbol, inputs, false).getResult();
  if (isObject(value))
    path.held.push_back(value);
  return value;
}

Value Emitter::make(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs, bool takes) {
  return create<py::MakeOp>(result, symbol, inputs, takes).getResult();
}

Value Emitter::act(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs, bool takes) {
  return create<py::ActOp>(result, symbol, inputs, takes).getResult();
}

void Emitter::beforePythonCode(ArrayRef<Value> inputs) {
  ++callsOut;
  if (directFunction)
    learn(decisions.framedFunctions, *directFunction);
  if (llvm::any_of(inputs, [](Value input) { return py::holdsArray(input.getType()); }))
    decisions.outdated |= !std::exchange(decisions.arraysEscape, true);
}

Value Emitter::actOrRaise(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs) {
  beforePythonCode(inputs);
  auto operands = llvm::map_to_vector(inputs, [&](Value input) { return box(input); });
  operands.insert(operands.begin(), state());
  Value value = act(symbol, result, operands);
  disturb();
  catchFailure(value);
  return value;
}

Value Emitter::invokePure(Helper helper, ArrayRef<Value> inputs, int detail) {
  bool onlyAllocates =
      llvm::is_contained({Helper::Tuple, Helper::ListToTuple, Helper::Dict, Helper::Function,
                          Helper::FunctionAttribute, Helper::CallInert},
                         helper);
  if (inLoop() && !onlyAllocates)
    remark(Remark::Slow, fmt::format("{} on objects", stringifyHelper(helper).str()));
  auto objects = llvm::map_to_vector(inputs, [&](Value input) { return box(input); });
  return create<py::InvokeOp>(helper, detail, objects, state(), /*pure=*/true, /*takes_all=*/false);
}

Value Emitter::invoke(Helper helper, ArrayRef<Value> inputs, int detail) {
  beforePythonCode(inputs);
  auto op = invokePure(helper, inputs, detail).getDefiningOp<py::InvokeOp>();
  op.setPure(false);
  disturb();
  // CPython would note the line again if it were left to raise these.
  catchFailure(op, /*always=*/llvm::is_contained(
                   {Helper::Raise, Helper::Reraise, Helper::Step, Helper::MatchClass}, helper));
  return op;
}

Value Emitter::invokeTaking(ArrayRef<Value> inputs, bool hasNames, unsigned operandCount) {
  beforePythonCode(inputs);
  if (inLoop())
    remark(Remark::Slow, "Call on objects");
  auto objects = llvm::map_to_vector(inputs, [&](Value input) { return box(input); });
  while (operandCount-- > 0)
    pop();
  // Each call would otherwise make them again, to show them in the frames.
  for (const Frame &each : path.frames)
    for (unsigned local = 0; local < each.localCount(); ++local)
      if (Value value = each.slots[local];
          isVirtual(value) ||
          (!py::isUnallocated(value.getType()) && !isDead(each, local) &&
           isa<py::TupleType>(value.getType()) && py::holdsObject(value.getType())))
        materialize(value);
  // A variable that holds an inlined generator would look unbound.
  for (const Frame &fused : path.allFrames())
    if (fused.generator && llvm::any_of(path.frames, [&](const Frame &each) {
          return !each.info->isComprehension() &&
                 llvm::is_contained(ArrayRef(each.slots).take_front(each.localCount()),
                                    fused.generator);
        }))
      learn(decisions.escapingGenerators, fused.origin);
  Value result = create<py::InvokeOp>(Helper::CallTaking, int(hasNames), objects, state(),
                                      /*pure=*/false, /*takes_all=*/true);
  disturb();
  catchFailure(result);
  return result;
}

void Emitter::catchFailure(Value result, bool always) {
  ++fallibleCalls;
  auto instructionOf = [](const Frame &each) { return each.code().instructions[each.instruction]; };
  auto catcher = llvm::find_if(llvm::reverse(path.frames),
                               [&](const Frame &each) { return instructionOf(each).handler >= 0; });
  if (catcher == path.frames.rend() ||
      (host.isHot() && !always && !host.feedback(frame().function, frame().instruction).raises))
    return;
  bytecode::Instruction raising = instructionOf(*catcher);
  size_t left = catcher - path.frames.rbegin(), depth = path.frames.size() - 1 - left;
  mlir::Location location = builder.getLoc();
  Value frames = py::stateOperand(result.getDefiningOp())->get();

  Edge succeeded = branch(create<py::FailedOp>(result));
  // The traceback keeps a comprehension's iterator.
  for (size_t index = depth + 1; index < path.frames.size(); ++index)
    if (const Frame &each = path.frames[index];
        each.info->isComprehension() &&
        each.localCount() + each.info->iteratorDepth() < each.slots.size())
      if (Value iterator = each.slots[each.localCount() + each.info->iteratorDepth()];
          waitingFrameOf(*this, iterator))
        box(iterator);
  Value exception = create<py::CatchOp>(left, frames);
  for (; path.frames.size() > depth + 1; path.frames.pop_back())
    while (!frame().slots.empty())
      release(pop());
  while (frame().slots.size() > frame().localCount() + raising.handlerDepth)
    release(pop());
  finalise();
  if (raising.handlerTakesOffset)
    push(frame().code().behaviour.tagsHandlerOffsets ? unbound() : integer(raising.workOffset / 2));
  push(exception);
  for (FrameWalker *walker : llvm::reverse(ArrayRef(walkers).drop_front(depth + 1)))
    walker->leaveLoops();
  walkers[depth]->jump(raising.handler);
  resume(std::move(succeeded));
  builder.setLoc(location);
}

} // namespace pvjit::frontend
