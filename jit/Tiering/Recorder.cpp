#include "Recorder.h"

#include "Baseline/Generic/Calls.h"

#include "pvjit/Bytecode/Loops.h"

namespace pvjit::tiering {

using namespace baseline;

namespace {

/// How many values, from the top of the stack, the instruction's probe notes.
unsigned probedCount(const Step &step) {
  switch (step.op) {
  case Op::SetAttr:
  case Op::GetLength:
  case Op::GetIter:
  case Op::Yield:
    return 1;
  case Op::DelItem:
  case Op::GetSlice:
  case Op::SetSlice:
  case Op::BuildSlice:
  case Op::GetSuperAttr:
    return step.inputs;
  default:
    return step.guesses ? step.inputs : 0;
  }
}

} // namespace

Unit *Recorder::unitOf(Frame *frame) {
  PyObject *function = functionOf(frame), *code = asObject(codeOf(frame));
  if (!last || !last->isFor(function, code))
    last = code == program.source.get() || program.ownFunction(function)
               ? program.unitOf(function, code)
               : nullptr;
  return last && last->refusal.empty() ? last : nullptr;
}

void Recorder::note(Unit &unit, unsigned instruction, Channel channel,
                    llvm::ArrayRef<PyObject *> objects) {
  program.note(unit, probeOf(instruction, channel), objects);
}

void Recorder::record(Routine &routine, Frame *frame, Step &step) {
  unsigned count = probedCount(step), index = routine.indexOf(step);
  Unit *unit = count > 0 || step.isLabel ? unitOf(frame) : nullptr;
  if (!unit)
    return;
  llvm::SmallVector<PyObject *, 8> objects;
  if (const bytecode::Block &block = unit->code.blocks[unit->code.blockOf[index]];
      block.isLoopHeader() && block.begin == index) {
    auto [locals, isNew] = loopInputs.try_emplace(&block);
    if (isNew)
      locals->second = bytecode::localsReadOnEntry(unit->code, block);
    for (unsigned local : locals->second.set_bits())
      objects.push_back(objectIn(slotsOf(frame)[local]));
    note(*unit, index, Channel::LoopEntry, objects);
  }
  PyObject **top = stackAt(frame, step.height);
  objects.assign(top - count, top);
  if (step.op == Op::Call) {
    // A method is known from its receiver's class. `super()` is probed for its implicit self.
    Call call = callAt(top, step);
    objects.erase(objects.begin());
    objects.front() =
        call.count > size_t(step.argument) ? nullptr
        : call.callee == asObject(&PySuper_Type) && call.count == 0 && routine.localCount > 0
            ? objectIn(slotsOf(frame)[0])
            : call.callee;
  }
  if (count > 0)
    note(*unit, index, Channel::Operands, objects);
}

void Recorder::recordBranch(Routine &routine, Frame *frame, Step &step, bool isTaken) {
  if (Unit *unit = unitOf(frame))
    note(*unit, routine.indexOf(step), Channel::Branch, isTaken ? Py_True : Py_False);
}

void Recorder::finish(Frame *frame) {
  if (Unit *unit = program.unitOf(functionOf(frame), asObject(codeOf(frame)))) {
    Program::moveToBaseline(*unit);
    unit->isHot = true;
  }
}

} // namespace pvjit::tiering
