#include "Emitter.h"

#include "Baseline/Quiet.h"
#include "Stubs.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

bool isSame(const Operand &one, const Operand &other) {
  return one.place == other.place && one.form == other.form && one.height == other.height;
}

#pragma clang diagnostic ignored "-Winvalid-offsetof"
constexpr size_t countdownOffset = offsetof(Routine, countdown);

} // namespace

Emitter::Emitter(Routine &routine)
    : routine(routine), stack(code, routine), bound(routine.localCount) {
  labels.reserve(routine.body->steps.size());
  for (const Step &each : routine.body->steps)
    labels.push_back(each.isLabel && each.hasRun ? code.newLabel() : Label());
}

uint32_t Emitter::addExit(const Step &next, Exit::Kind kind) {
  Body &body = *routine.body;
  size_t first = body.operands.size();
  llvm::copy_if(stack.all(), std::back_inserter(body.operands),
                [](const Operand &operand) { return !operand.isSettled(); });
  body.exits.push_back({.step = routine.indexOf(next),
                        .firstOperand = uint32_t(first),
                        .operandCount = uint16_t(body.operands.size() - first),
                        .kind = kind});
  return body.exits.size() - 1;
}

Label Emitter::exitTo(const Step &next, Exit::Kind kind) {
  Body &body = *routine.body;
  uint32_t index = addExit(next, kind);
  auto operandsOf = [&](const Exit &exit) {
    return llvm::ArrayRef(body.operands).slice(exit.firstOperand, exit.operandCount);
  };
  if (const Exit &last = body.exits[lastExitIndex], &added = body.exits.back();
      lastExit && last.step == added.step && last.kind == kind &&
      llvm::equal(operandsOf(last), operandsOf(added), isSame)) {
    body.operands.resize(added.firstOperand);
    body.exits.pop_back();
    return lastExit;
  }
  lastExitIndex = index;
  return lastExit = code.later([this, index] {
    code.mov(edx, index);
    code.jump(Always, stubs.exit);
  });
}

Reg64 Emitter::expectClass(const Operand &operand, PyTypeObject *type, const Reg64 &scratch) {
  Reg64 object = stack.load(operand, scratch);
  if (operand.place != Operand::Constant || !Py_IS_TYPE(operand.constant, type)) {
    code.compareClass(object, type);
    exitIf(NotEqual);
  }
  return object;
}

void Emitter::addPatchPoint(const Step &next) {
  patchPoints.emplace_back(code.markPatchPoint(), addExit(next, Exit::Planned));
  stack.mayBeRetired = false;
}

void Emitter::invokeHandler() {
  stack.settleAll();
  stack.storePosition();
  code.lea(rdi, code.slot(step->height));
  code.load(rsi, step);
  code.mov(rdx, threadRegister);
  code.invoke(step->handler);
}

void Emitter::takeResult(bool hasResult) {
  code.test(rax, rax);
  code.jump(Equal, stubs.failed);
  stack.pop(step->inputs);
  for (unsigned output = hasResult ? 1 : 0; output < step->outputs; ++output)
    stack.push({});
  if (hasResult)
    stack.pushFrom(rax, Operand::Owned);
  addPatchPoint(step[1]);
}

void Emitter::callHandler() {
  invokeHandler();
  takeResult(step->hasResult);
}

void Emitter::jumpToTarget(Condition condition) {
  Step &target = routine.body->steps[step->target];
  isReachable = condition != Always;
  if (!target.hasRun && !step->polls)
    return code.jump(condition, exitTo(target, Exit::Planned));
  stack.settleAll();
  if (!step->polls)
    return code.jump(condition, labelOf(target));
  Label passed = code.newLabel(), turn = exitTo(*step, Exit::Turn);
  if (condition != Always)
    code.jump(!condition, passed);
  // A loop that calls nothing also has to leave retired code.
  if (stack.mayBeRetired)
    patchPoints.emplace_back(code.markPatchPoint(), lastExitIndex);
  code.testInterrupts();
  code.jump(NotEqual, turn);
  code.load(rax, &routine);
  code.sub(code.dword[rax + countdownOffset], 1);
  if (target.hasRun)
    code.jump(Greater, labelOf(target));
  code.jump(Always, turn);
  code.bind(passed);
}

void passObjects(Emitter &emitter, unsigned count, unsigned firstArgument) {
  const Reg64 registers[] = {rdi, rsi, rdx};
  for (unsigned depth = 0; depth < count; ++depth)
    emitter.stack.box(emitter.stack.at(depth));
  for (unsigned index = 0; index < count; ++index)
    emitter.stack.move(registers[firstArgument + index], emitter.stack.at(count - 1 - index));
}

void prepareToStore(Emitter &emitter, Operand &value) {
  if (value.form != Operand::Int && value.form != Operand::Float)
    emitter.stack.own(value);
}

void storeAtAddress(Emitter &emitter, Operand &value, unsigned count) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  // What is borrowed may be the old value, which is about to be overwritten or freed.
  llvm::SmallVector<Operand, 3> inputs(stack.all().take_back(count));
  Operand stored = value;
  stack.pop(count);
  stack.protect();
  if (stored.form == Operand::Owned) {
    Reg64 object = stack.load(stored, rsi);
    code.mov(rax, code.qword[rdi]);
    code.mov(code.qword[rdi], object);
  } else if (stored.form == Operand::Int) {
    stack.move(rsi, stored);
    code.invoke(quiet::storeInt);
  } else {
    code.movq(xmm0, stack.load(stored, rsi));
    code.invoke(quiet::storeFloat);
  }
  Label done = code.newLabel();
  code.test(rax, rax);
  code.jump(Equal, done);
  code.mov(rdi, rax);
  stack.release();
  code.bind(done);
  for (Operand &input : inputs)
    stack.push(input.height == stored.height ? Operand{.form = Operand::Null} : input);
  stack.drop(count);
}

void readEntry(Assembler &code, const Reg64 &dict, PyObject *name, const DictEntry &entry,
               Label miss) {
  code.mov(rax, code.at(dict, offsetof(PyDictObject, ma_keys)));
  code.cmp(code.word[rax + cpython::at::keysShape], entry.shape);
  code.jump(NotEqual, miss);
  code.compare(code.at(rax, entry.offset), name);
  code.jump(NotEqual, miss);
  if (!entry.isSplit)
    return code.mov(rax, code.at(rax, entry.offset + offsetof(PyDictUnicodeEntry, me_value)));
  code.mov(rax, code.at(dict, offsetof(PyDictObject, ma_values)));
  code.mov(rax, code.at(rax, offsetof(PyDictValues, values) + (entry.index * sizeof(PyObject *))));
  code.test(rax, rax);
  code.jump(Equal, miss);
}

void addNull(Emitter &emitter) {
  if (emitter.step->nullSlot == NullSlot::None)
    return;
  emitter.stack.push({.place = Operand::Constant, .form = Operand::Null});
  if (emitter.step->nullSlot == NullSlot::Below)
    emitter.stack.swap(1);
}

} // namespace pvjit::baseline
