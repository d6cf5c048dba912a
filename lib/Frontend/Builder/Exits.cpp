#include "Exits.h"

namespace pvjit::frontend {

Value currentState(Emitter &emitter) {
  if (!emitter.frames().keptState())
    emitter.frames().keepState(
        stateWith(emitter, [&](Value value) { return emitter.identity().forState(value); }));
  return emitter.frames().keptState();
}

Value stateWith(Emitter &emitter, llvm::function_ref<Value(Value)> shown) {
  SmallVector<int32_t> frames, slots, marked;
  llvm::MapVector<Value, int> indices;
  llvm::SmallDenseMap<Value, int, 16> done;
  auto indexOf = [&](Value value) {
    auto [entry, isNew] = done.try_emplace(value, -1);
    if (Value its = isNew ? shown(value) : nullptr; its && !isa<py::UnboundType>(its.getType()))
      entry->second = indices.try_emplace(its, indices.size()).first->second;
    return entry->second;
  };
  for (const Frame &frame :
       llvm::concat<const Frame>(emitter.frames().running(), emitter.frames().waiting())) {
    if (frame.generator && indexOf(frame.generator) >= 0)
      marked.append({indexOf(frame.generator), int(frames.size() / 4)});
    frames.append({int(frame.function), int(frame.instruction), int(frame.localCount()),
                   int(frame.slots.size() - frame.localCount())});
    size_t first = slots.size();
    llvm::append_range(slots, llvm::map_range(frame.slots, indexOf));
    for (auto [local, cell] : frame.bareCells)
      marked.append({indexOf(cell), std::exchange(slots[first + local], indexOf(cell))});
  }
  for (Value pin : emitter.origins().pins())
    indices.try_emplace(pin, indices.size());
  const bytecode::Code &code = emitter.frame().code();
  size_t constants = llvm::count_if(llvm::make_first_range(indices), [](Value value) {
    return value.getDefiningOp<py::ConstantOp>();
  });
  emitter.index().noteState(indices.size() - constants + (constants / tuning::constantsPerValue),
                            code.blocks[code.blockOf[emitter.frame().instruction]].inLoop());
  auto unlessEmpty = [&](ArrayRef<int32_t> numbers) {
    return numbers.empty() ? nullptr : emitter.ir().attributes().getDenseI32ArrayAttr(numbers);
  };
  size_t running = emitter.frames().running().size() * 4;
  return emitter.create<py::StateOp>(ArrayRef(frames).take_front(running), slots,
                                     llvm::to_vector(indices.keys()), mlir::ValueRange(), nullptr,
                                     unlessEmpty(ArrayRef(frames).drop_front(running)),
                                     unlessEmpty(marked));
}

void guard(Emitter &emitter, Value condition, ExitReason reason) {
  if (constantBool(condition) != true)
    emitter.create<py::GuardOp>(condition, currentState(emitter), reason);
}

void exitHere(Emitter &emitter, ExitReason reason) {
  emitter.create<py::ExitOp>(currentState(emitter), reason);
  emitter.ir().endPath();
}

void forgetWhatMayChange(Emitter &emitter) {
  emitter.effects().noteEffect();
  emitter.facts().forgetMutable();
}

void notePythonCode(Emitter &emitter) {
  forgetWhatMayChange(emitter);
  emitter.effects().owe(Due::AssumptionCheck);
  if (emitter.progress().directFunction() && emitter.policy().isHot)
    emitter.decisions().add(emitter.decisions().framedFunctions,
                            *emitter.progress().directFunction());
}

void recheckAssumptions(Emitter &emitter) {
  if (!emitter.effects().take(Due::AssumptionCheck))
    return;
  emitter.effects().setCheckpoint(currentState(emitter));
  emitter.create<py::AssumeOp>(currentState(emitter), mlir::ValueRange());
}

Value checkpoint(Emitter &emitter) {
  if (!emitter.effects().checkpoint())
    emitter.effects().setCheckpoint(currentState(emitter));
  return emitter.effects().checkpoint();
}

void expect(Emitter &emitter, Value condition, ArrayRef<Value> inputs, Channel channel) {
  if (constantBool(condition) != true)
    emitter.create<py::ExpectOp>(
        condition, checkpoint(emitter),
        ArrayRef<int32_t>{int(emitter.frame().function),
                          int(probeOf(emitter.frame().instruction, channel))},
        inputs);
}

void observe(Emitter &emitter, ArrayRef<Value> inputs, Channel channel) {
  emitter.create<py::ObserveOp>(
      ArrayRef<int32_t>{int(emitter.frame().function),
                        int(probeOf(emitter.frame().instruction, channel))},
      inputs);
  emitter.findings().observes = true;
  emitter.effects().setObserving(true);
}

void checkFrames(Emitter &emitter) {
  const auto &instructions = emitter.frame().code().instructions;
  unsigned at = emitter.frame().instruction;
  // CPython can resume neither in a frame's preamble nor between the halves of one instruction.
  if (at > 0 && at >= emitter.frame().code().firstResumable &&
      instructions[at].offset != instructions[at - 1].offset &&
      emitter.effects().take(Due::FrameCheck))
    emitter.create<py::CheckFramesOp>(currentState(emitter));
}

void leaveRestToCPython(Emitter &emitter, ExitReason reason) {
  emitter.identity().beforeUnseenCode();
  exitHere(emitter, reason);
}

} // namespace pvjit::frontend
