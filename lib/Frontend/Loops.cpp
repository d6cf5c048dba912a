#include "Loops.h"

namespace pvjit::frontend {
namespace {

std::vector<unsigned> contextOf(Emitter &emitter) {
  std::vector<unsigned> context = {emitter.directFunction.value_or(RootFunctionId)};
  for (const Frame &frame : emitter.path.frames)
    context.insert(context.end(), {frame.function, frame.instruction});
  return context;
}

llvm::BitVector localsTouched(const Frame &frame, const bytecode::Block &loop, bytecode::Op op) {
  llvm::BitVector locals(frame.localCount());
  for (unsigned index : loop.loop.set_bits())
    for (const bytecode::Block &block = frame.code().blocks[index];
         unsigned at : llvm::seq(block.begin, block.end))
      if (frame.code().instructions[at].op == op)
        locals.set(frame.code().instructions[at].argument);
  return locals;
}

} // namespace

Loop::Loop(Emitter &emitter, const bytecode::Block &source)
    : emitter(emitter), source(source), types(emitter.lessons.loopTypes[contextOf(emitter)]) {
  emitter.recheckAssumptions();
  if (SmallVector<Value> values = emitter.flatten(); types.size() != values.size())
    guessWhatVaries(values);
  emitter.materializeShared([&](size_t slot) { return bool(types[slot]); });

  header = emitter.newBlock();
  SmallVector<Value> entering = emitter.flatten();
  for (auto [type, value] : llvm::zip(types, entering)) {
    if (type)
      type = py::loosen(py::join(type, value.getType()));
    atHeader.push_back(type ? header->addArgument(type, emitter.builder.getLoc()) : value);
  }
  jumpToHeader(entering);
  emitter.resume({header, emitter.path});
  emitter.unflatten(atHeader);
}

/// Only saves rounds: `repeat` finds whatever this misses.
void Loop::guessWhatVaries(ArrayRef<Value> values) {
  types.assign(values.size(), nullptr);
  const Frame &frame = emitter.frame();
  size_t iterators = llvm::count_if(
      frame.slots, [](Value slot) { return py::isLazy(slot.getType(), LazyKind::Iterator); });
  size_t firstLocal = values.size() - frame.slots.size() - iterators;
  llvm::BitVector assigned = localsTouched(frame, source, bytecode::Op::StoreLocal);
  assigned &= frame.code().liveLocals[frame.instruction];
  for (unsigned local : assigned.set_bits())
    types[firstLocal + local] = values[firstLocal + local].getType();
  if (emitter.instruction().op == bytecode::Op::ForIter &&
      py::isLazy(emitter.peek().getType(), LazyKind::Iterator))
    types.back() = values.back().getType();
}

void Loop::jumpToHeader(ArrayRef<Value> values) {
  SmallVector<Value> operands;
  for (auto [type, value] : llvm::zip(types, values))
    if (type)
      operands.push_back(emitter.coerce(value, type));
  emitter.create<mlir::cf::BranchOp>(header, operands);
  emitter.builder.clearInsertionPoint();
}

void Loop::repeat() {
  emitter.recheckAssumptions();
  emitter.create<py::PollOp>(emitter.state(), mlir::ValueRange());
  emitter.materializeShared([&](size_t slot) { return bool(types[slot]); });
  SmallVector<Value> values = emitter.flatten();
  for (auto [type, value, expected] : llvm::zip(types, values, atHeader)) {
    if (!type && value == expected)
      continue;
    Type wider = py::loosen(py::join(type ? type : expected.getType(), value.getType()));
    emitter.lessons.outdated |= std::exchange(type, wider) != wider;
  }
  jumpToHeader(values);
}

void Loop::leave() {
  // Blocks are made in order, so those from the header on are the loop's.
  llvm::DenseSet<mlir::Block *> inside;
  for (mlir::Block *block = header; block; block = block->getNextNode())
    inside.insert(block);

  SmallVector<Value> values = emitter.flatten();
  mlir::Block *landing = emitter.newBlock();
  llvm::MapVector<Value, Value> passed;
  for (Value &value : values) {
    if (!inside.contains(value.getParentBlock()))
      continue;
    Value &argument = passed[value];
    if (!argument)
      argument = landing->addArgument(value.getType(), value.getLoc());
    value = argument;
  }
  emitter.create<mlir::cf::BranchOp>(landing, llvm::to_vector(passed.keys()));
  emitter.resume({landing, emitter.path});
  emitter.unflatten(values);
}

void specialiseOnObjects(Emitter &emitter, const bytecode::Block &loop) {
  Frame &frame = emitter.frame();
  llvm::BitVector used = localsTouched(frame, loop, bytecode::Op::LoadLocal);
  used &= frame.code().liveLocals[frame.instruction];
  used.resize(frame.slots.size());
  if (emitter.instruction().op == bytecode::Op::ForIter)
    used.set(used.size() - 1);
  SmallVector<unsigned> unknown;
  llvm::copy_if(used.set_bits(), std::back_inserter(unknown), [&](unsigned slot) {
    return isa<py::ObjectType>(frame.slots[slot].getType()) &&
           !emitter.isSettledObject(frame.slots[slot]);
  });
  if (unknown.empty())
    return;

  const std::vector<ValueType> &seen =
      emitter.host.feedback(frame.function, frame.instruction).observed;
  if (seen.size() != frame.slots.size()) {
    emitter.exit(ExitReason::Observe);
    return;
  }
  emitter.state();
  SmallVector<Value, 16> slots = frame.slots;
  for (unsigned slot : unknown) {
    if (seen[slot].kind == ValueType::Object || seen[slot].kind == ValueType::Unbound)
      continue;
    Value value = emitter.unboxOrExit(
        slots[slot], py::toType(emitter.builder.getContext(), seen[slot]), ExitReason::Transfer);
    bool isIterator = py::isLazy(value.getType(), LazyKind::Iterator);
    slots[slot] = isIterator ? emitter.lazy(LazyKind::Iterator, 0, emitter.fields(value)) : value;
  }
  frame.slots = slots;
  emitter.moveTo(frame.instruction);
}

} // namespace pvjit::frontend
