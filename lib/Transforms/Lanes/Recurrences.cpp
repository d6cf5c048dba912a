#include "Recurrences.h"

using namespace mlir;

namespace pvjit {
namespace {

class Finder {
public:
  Finder(const Loop &loop, Slopes &slopes) : loop(loop), slopes(slopes) {
    for (Operation *op : loop.operations())
      if (auto store = dyn_cast<py::StoreOp>(op))
        written |= store.getArray().getType().getOrigins();
  }

  /// Adds what the value is computed from to `sources`. False if some of it cannot run ahead.
  bool trace(Value value, llvm::SetVector<Value> &sources) {
    if (isa<py::StateType>(value.getType()) || slopes.isKnown(value) || !sources.insert(value))
      return true;
    if (py::holdsReference(value.getType()))
      return false;
    if (auto variable = dyn_cast<BlockArgument>(value)) {
      Value next = variable.getOwner() == loop.header ? nextOf(variable) : nullptr;
      return next && trace(next, sources);
    }
    return isStep(value.getDefiningOp()) &&
           llvm::all_of(value.getDefiningOp()->getOperands(),
                        [&](Value operand) { return trace(operand, sources); });
  }

  /// Null if the ways back to the header differ in it.
  Value nextOf(BlockArgument variable) const {
    SmallVector<Value> values;
    for (auto [edge, value] : llvm::zip(loop.header->getUses(), incomingValues(variable)))
      if (loop.blocks.contains(edge.getOwner()->getBlock()))
        values.push_back(value);
    return llvm::all_equal(values) ? values.front() : nullptr;
  }

  bool isStep(Operation *op) const {
    using namespace py;
    if (loop.conditional.contains(op->getBlock()) || loop.innerLoopOf(op->getBlock()))
      return false;
    if (auto load = dyn_cast<LoadOp>(op))
      return (load.getArray().getType().getOrigins() & written) == 0 &&
             slopes.isInvariant(load.getArray()) && slopes.areKnown(load.getIndices());
    return isa<BinaryOp, UnaryOp, CompareOp, ConvertOp, SelectOp, WidenOp, NarrowOp, HoldsOp>(op) &&
           !needsGil(op) && !isLibraryCall(op);
  }

private:
  const Loop &loop;
  Slopes &slopes;
  uint64_t written = 0;
};

llvm::SetVector<Value> inputsOfCalls(const Loop &loop) {
  llvm::SetVector<Value> inputs;
  for (Operation *call : llvm::filter_to_vector(loop.operations(), isLibraryCall))
    inputs.insert_range(call->getOperands());
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < inputs.size(); ++next) {
    Value value = inputs[next];
    if (!loop.defines(value) || isa<py::StateType>(value.getType()))
      continue;
    if (Operation *op = value.getDefiningOp())
      inputs.insert_range(op->getOperands());
    else if (value.getParentBlock() != loop.header)
      inputs.insert_range(incomingValues(cast<BlockArgument>(value)));
  }
  return inputs;
}

} // namespace

bool isLibraryCall(Operation *op) {
  auto binary = dyn_cast<py::BinaryOp>(op);
  if (!binary || isa<py::IntType>(binary.getType()))
    return isa<py::MathOp>(op);
  auto scalar = dyn_cast<py::ScalarType>(binary.getType());
  if (binary.getKind() == BinaryKind::Pow)
    return !py::isGuardedPower(binary);
  return (binary.getKind() == BinaryKind::Mod || binary.getKind() == BinaryKind::FloorDiv) &&
         !(scalar && infoOf(scalar.getDtype()).isInteger());
}

Recurrences::Recurrences(const Loop &loop, Slopes &slopes,
                         function_ref<bool(Operation *)> isScalar) {
  Finder finder(loop, slopes);
  llvm::SetVector<Value> inputs = inputsOfCalls(loop), all;
  for (BlockArgument variable : loop.header->getArguments())
    if (llvm::SetVector<Value> sources;
        inputs.contains(variable) && finder.trace(variable, sources))
      all.set_union(sources);
  for (BlockArgument variable : loop.header->getArguments())
    if (all.contains(variable))
      variables[variable] = finder.nextOf(variable);
  if (variables.empty())
    return;

  auto isReady = [&](Value value) {
    return isa<py::StateType>(value.getType()) || slopes.isKnown(value) || contains(value);
  };
  for (Operation *op : loop.operations()) {
    Value result = op->getNumResults() == 1 ? op->getResult(0) : nullptr;
    if (result && !slopes.isKnown(result) &&
        (all.contains(result) ||
         (inputs.contains(result) && !py::holdsReference(result.getType()) && finder.isStep(op) &&
          isScalar(op) && llvm::all_of(op->getOperands(), isReady))))
      steps.insert(op);
  }
}

} // namespace pvjit
