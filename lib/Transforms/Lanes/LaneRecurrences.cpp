#include "LaneRecurrences.h"

using namespace mlir;

namespace pvjit {

void LaneRecurrences::run(function_ref<Value(Value, Value)> linearAt) {
  ImplicitLocOpBuilder &builder = kernel.builder;
  Value lane = kernel.function.getArgument(0), first = kernel.function.getArgument(2);
  const Recurrences &recurrences = plan.recurrences;
  auto variables = llvm::to_vector(recurrences.variables.keys());
  Type index = first.getType();
  auto add = [&](Value a, Value b) -> Value {
    return py::BinaryOp::create(builder, index, BinaryKind::Add, a, b, nullptr, true);
  };
  auto values = py::BufferOp::create(builder, kernel.function.getArgument(3).getType(), 0);
  Block *header = kernel.newBlock(), *body = kernel.newBlock(), *done = kernel.newBlock();
  SmallVector<Value> passed = kernel.valuesOf(variables);
  passed.push_back(py::WidenOp::create(builder, index, py::createInt(builder, 0)));
  cf::BranchOp::create(builder, header, passed);
  IRMapping inStep;
  for (Value variable : variables)
    inStep.map(variable, header->addArgument(variable.getType(), variable.getLoc()));
  Value step = header->addArgument(index, builder.getLoc());
  builder.setInsertionPointToEnd(header);
  cf::CondBranchOp::create(
      builder, py::HasNextOp::create(builder, step, kernel.function.getArgument(1)), body, done);

  builder.setInsertionPointToEnd(body);
  auto valueInStep = [&, at = add(first, step)](Value value) {
    return isa<py::StateType>(value.getType()) ? kernel.abandon
           : inStep.contains(value)            ? inStep.lookup(value)
                                               : linearAt(value, at);
  };
  SmallVector<Value> all = variables;
  for (Operation *op : recurrences.steps) {
    auto operands = llvm::map_to_vector(op->getOperands(), valueInStep);
    builder.clone(*op, inStep)->setOperands(operands);
    all.push_back(op->getResult(0));
  }
  auto afterwards = ImplicitLocOpBuilder::atBlockEnd(builder.getLoc(), done);
  for (Value value : all) {
    if (!plan.hasLanes(value))
      continue;
    unsigned word = values.getWords();
    values.setWords(word + py::toValueType(value.getType()).wordCount());
    auto record = py::RecordOp::create(builder, inStep.lookup(value), values, step, word);
    auto recorded = py::RecordedOp::create(afterwards, value.getType(), values, lane, word);
    kernel.copies.map(value, recorded.getResult());
    passedOn.emplace_back(record, recorded);
  }
  passed = llvm::map_to_vector(recurrences.variables.values(), valueInStep);
  passed.push_back(add(step, py::createInt(builder, 1)));
  cf::BranchOp::create(builder, header, passed);
  builder.setInsertionPointToEnd(done);
}

void LaneRecurrences::dropUnused() {
  for (auto [record, recorded] : passedOn)
    if (recorded.use_empty())
      record.erase();
}

} // namespace pvjit
