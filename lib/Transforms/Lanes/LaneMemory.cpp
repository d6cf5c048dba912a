#include "LaneMemory.h"

using namespace mlir;

namespace pvjit {
namespace {

Value tagOf(ImplicitLocOpBuilder &builder, size_t number) {
  return py::ConstantOp::create(builder, builder.getType<py::IntType>(int64Bound),
                                builder.getI64IntegerAttr(int64_t(number)));
}

Value firstIf(ImplicitLocOpBuilder &builder, bool condition, Value lane) {
  return condition ? tagOf(builder, 0) : lane;
}

Block *blockAfter(const ImplicitLocOpBuilder &builder) {
  auto *block = new Block;
  block->insertAfter(builder.getInsertionBlock());
  return block;
}

} // namespace

LaneMemory::LaneMemory(LanePlan &plan, unsigned &wordCount) : plan(plan) {
  for (Block *block : plan.blocks)
    for (py::RememberOp op : block->getOps<py::RememberOp>()) {
      if (!plan.hasLanes(op.getOperation()))
        continue;
      Variable &variable = variables[keyOf(op)];
      variable.isCertain |= !plan.loop.innerLoopOf(block) && !plan.loop.conditional.contains(block);
      variable.isInStep &= isInStep(block);
      variable.isUniform &= variable.isInStep && isUniform(op.getValue());
      if (Type type = op.getValue().getType(); variable.types.try_emplace(type, wordCount).second)
        wordCount += py::toValueType(type).wordCount();
    }
  for (Variable &variable : llvm::make_second_range(variables))
    if (variable.needsTag())
      variable.tag = wordCount++;
}

bool LaneMemory::isInStep(Block *block) const {
  for (const Loop *inner = plan.loop.innerLoopOf(block); inner; inner = inner->innerLoopOf(block))
    if (!inner->startsAtZero() || inner->exits().size() != 1 || !isUniform(inner->length()))
      return false;
  return !plan.loop.conditional.contains(block);
}

bool LaneMemory::isUniform(Value value, unsigned depthLeft) const {
  if (isa<py::StateType>(value.getType()) || plan.slopes.isInvariant(value))
    return true;
  if (Operation *op = value.getDefiningOp())
    return depthLeft > 0 && (isa<py::BinaryOp>(op) || op->hasTrait<py::Cheap>()) &&
           llvm::all_of(op->getOperands(),
                        [&](Value operand) { return isUniform(operand, depthLeft - 1); });
  for (const Loop *inner = &plan.loop; (inner = inner->innerLoopOf(value.getParentBlock()));)
    if (inner->startsAtZero() && value == inner->position())
      return true;
  return false;
}

LaneMemory::Key LaneMemory::keyOf(py::RememberOp op) const {
  return {plan.isWhole() ? nullptr : plan.loop.innerLoopOf(op->getBlock()), op.getVariable()};
}

void LaneMemory::open(ImplicitLocOpBuilder &kernel, Value buffer, Value lane) const {
  for (const Variable &variable : llvm::make_second_range(variables))
    if (variable.needsTag())
      py::RecordOp::create(kernel, tagOf(kernel, 0), buffer,
                           firstIf(kernel, variable.isInStep, lane), variable.tag);
}

void LaneMemory::record(ImplicitLocOpBuilder &kernel, py::RememberOp op, Value value, Value buffer,
                        Value lane) const {
  const Variable &variable = variables.find(keyOf(op))->second;
  const auto *entry = variable.types.find(value.getType());
  py::RecordOp::create(kernel, value, buffer, firstIf(kernel, variable.isUniform, lane),
                       entry->second);
  if (variable.needsTag())
    py::RecordOp::create(kernel, tagOf(kernel, 1 + (entry - variable.types.begin())), buffer,
                         firstIf(kernel, variable.isInStep, lane), variable.tag);
}

void LaneMemory::recall(ImplicitLocOpBuilder &caller, unsigned number, const Variable &variable,
                        Value buffer, Value lane, Block *done) {
  for (auto [index, entry] : llvm::enumerate(variable.types)) {
    Block *other = blockAfter(caller);
    if (variable.needsTag()) {
      Block *then = blockAfter(caller);
      Value wanted = tagOf(caller, 1 + index);
      Value tag = py::RecordedOp::create(caller, wanted.getType(), buffer,
                                         firstIf(caller, variable.isInStep, lane), variable.tag);
      cf::CondBranchOp::create(caller, py::CompareOp::create(caller, Comparison::Eq, tag, wanted),
                               then, other);
      caller.setInsertionPointToEnd(then);
    }
    py::RememberOp::create(caller,
                           py::RecordedOp::create(caller, entry.first, buffer,
                                                  firstIf(caller, variable.isUniform, lane),
                                                  entry.second),
                           number);
    cf::BranchOp::create(caller, done);
    caller.setInsertionPointToEnd(other);
  }
}

void LaneMemory::recallLane(ImplicitLocOpBuilder &caller, const Loop &inner, Value buffer,
                            Value lane) const {
  for (const auto &[key, variable] : variables)
    if (key.first == &inner) {
      Block *done = blockAfter(caller);
      recall(caller, key.second, variable, buffer, lane, done);
      cf::BranchOp::create(caller, done);
      caller.setInsertionPointToEnd(done);
    }
}

void LaneMemory::recallBlock(ImplicitLocOpBuilder &caller, Value buffer, Value count) const {
  auto before = [&](Value lane) -> Value {
    return py::BinaryOp::create(caller, lane.getType(), BinaryKind::Sub, lane,
                                py::createInt(caller, 1), nullptr, /*internal=*/true);
  };
  for (const auto &[key, variable] : variables) {
    Block *done = blockAfter(caller);
    if (variable.isCertain || variable.isInStep) {
      recall(caller, key.second, variable, buffer, before(count), done);
      cf::BranchOp::create(caller, done);
    } else {
      Block *again = blockAfter(caller), *search = blockAfter(caller);
      cf::BranchOp::create(caller, search, count);
      caller.setInsertionPointToEnd(search);
      Value lane = before(search->addArgument(count.getType(), caller.getLoc()));
      recall(caller, key.second, variable, buffer, lane, done);
      cf::CondBranchOp::create(
          caller, py::CompareOp::create(caller, Comparison::Gt, lane, py::createInt(caller, 0)),
          again, done);
      caller.setInsertionPointToEnd(again);
      cf::BranchOp::create(caller, search, lane);
    }
    caller.setInsertionPointToEnd(done);
  }
}

} // namespace pvjit
