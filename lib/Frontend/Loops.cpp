#include "Loops.h"

#include "Objects.h"

namespace pvjit::frontend {
namespace {

std::vector<unsigned> contextOf(Emitter &emitter) {
  std::vector<unsigned> context = {emitter.directFunction.value_or(RootFunctionId), emitter.pass};
  for (const Frame &frame : emitter.path.allFrames())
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
  // The loop's body may undo any of this before it comes round.
  emitter.forgetWhatMayChange();
  emitter.path.isObserving = false;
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
  llvm::BitVector inCells = localsTouched(frame, source, bytecode::Op::StoreDeref);
  for (unsigned local : llvm::make_first_range(frame.bareCells))
    assigned[local] = inCells[local];
  for (unsigned local : assigned.set_bits())
    types[firstLocal + local] = values[firstLocal + local].getType();
  if (unsigned depth = frame.code().behaviour.iteratorSlots;
      emitter.instruction().op == bytecode::Op::ForIter &&
      py::isLazy(emitter.peek(depth - 1).getType(), LazyKind::Iterator))
    *(types.end() - depth) = values.end()[-int(depth)].getType();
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
  // A generator has escaped on the way, so this round is lost.
  if (values.size() != atHeader.size()) {
    emitter.exit(ExitReason::Error);
    return;
  }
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
  // Nothing that the loop defines may be used after it in any other way.
  emitter.forgetWhatMayChange();
  for (auto &[object, fact] : llvm::make_early_inc_range(emitter.path.facts))
    if (inside.contains(object.getParentBlock()) ||
        (fact.unboxed && inside.contains(fact.unboxed.getParentBlock())))
      emitter.path.facts.erase(object);
  emitter.unflatten(values);
}

void specialiseOnObjects(Emitter &emitter, const bytecode::Block &loop) {
  Frame &frame = emitter.frame();
  llvm::BitVector used = localsTouched(frame, loop, bytecode::Op::LoadLocal);
  used &= frame.code().liveLocals[frame.instruction];
  SmallVector<size_t> slots;
  llvm::append_range(slots, used.set_bits());
  if (llvm::none_of(slots, [&](size_t slot) {
        return isObject(frame.slots[slot]) && !emitter.isSettledObject(frame.slots[slot]);
      }))
    return;
  Speculation speculation(emitter, slots, Channel::LoopEntry);
  // A probe that meets an array asks for better code at once.
  if (emitter.isCold && !emitter.host.isHot())
    emitter.create<py::PollOp>(emitter.state(), mlir::ValueRange());
  speculation.narrow(
      llvm::filter_to_vector(llvm::seq<unsigned>(slots.size()),
                             [&](unsigned input) { return speculation.isAlwaysNumeric(input); }),
      [] {});
}

} // namespace pvjit::frontend
