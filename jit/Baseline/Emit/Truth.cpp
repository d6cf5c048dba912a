// Truth and identity.
#include "Emitter.h"

#include "Baseline/Quiet.h"
#include "Stubs.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

/// The class of a kind, and the field that is 0 if one is false.
std::optional<std::pair<PyTypeObject *, size_t>> sizeFieldOf(unsigned kind) {
  switch (kind) {
  case List:
    return std::pair(&PyList_Type, offsetof(PyVarObject, ob_size));
  case Tuple:
    return std::pair(&PyTuple_Type, offsetof(PyVarObject, ob_size));
  case Dict:
    return std::pair(&PyDict_Type, offsetof(PyDictObject, ma_used));
  default:
    return std::nullopt;
  }
}

/// Gives the condition that holds if the operand is true.
Condition testQuietly(Emitter &emitter, Operand &operand) {
  Assembler &code = emitter.code;
  const Step &step = *emitter.step;
  unsigned seen = step.seen[0];
  Reg64 object = emitter.stack.load(operand, rdi);
  if (seen == Bool) {
    if (!cpython::jumpsOnBools || step.op == Op::ToBool)
      emitter.expectClass(operand, &PyBool_Type, rdi);
    code.compare(object, Py_True);
    return Equal;
  }
  Label known = code.newLabel();
  if ((seen & NoneSeen) != 0) {
    code.compare(object, Py_None);
    code.jump(Equal, known);
  }
  if (auto field = sizeFieldOf(seen & ~NoneSeen)) {
    code.compareClass(object, field->first);
    emitter.exitIf(NotEqual);
    code.cmp(code.at(object, field->second), 0);
  } else {
    emitter.stack.move(rdi, operand);
    code.invoke(quiet::truth);
    code.test(rax, rax);
    emitter.exitIf(Sign);
  }
  code.bind(known);
  return NotEqual;
}

Condition testInPython(Emitter &emitter) {
  Assembler &code = emitter.code;
  Address operand = code.slot(emitter.stack.at(0).height);
  emitter.stack.settleAll();
  emitter.stack.storePosition();
  code.mov(rdi, operand);
  code.invoke(PyObject_IsTrue);
  code.test(eax, eax);
  code.jump(Sign, code.later([&code, operand] {
    code.mov(rdi, operand);
    code.invoke(Py_DecRef);
    code.jump(Always, stubs.failed);
  }));
  emitter.stack.mayBeRetired = true;
  return NotEqual;
}

} // namespace

void emitTruth(Emitter &emitter, bool keepsOperand) {
  Operands &stack = emitter.stack;
  const Step &step = *emitter.step;
  Operand &operand = stack.at(0);
  if (operand.form == Operand::Bool && !keepsOperand)
    return;
  operand.isObject = true;
  Condition holds = NotEqual;
  if (operand.form == Operand::Int || operand.form == Operand::Bool) {
    Reg64 value = stack.load(operand, rax);
    emitter.code.test(value, value);
  } else {
    stack.box(operand);
    holds = step.isGeneric || (step.seen[0] & Special) != 0 ? testInPython(emitter)
                                                            : testQuietly(emitter, operand);
  }
  // A bool is immortal where its reference is not needed.
  if (cpython::hasImmortals && !keepsOperand && holds == Equal)
    operand.form = Operand::Borrowed;
  stack.replaceByCondition(keepsOperand ? 0 : 1, holds);
}

void emitIdentity(Emitter &emitter) {
  Operands &stack = emitter.stack;
  for (unsigned depth : {1, 0}) {
    stack.box(stack.at(depth));
    stack.at(depth).isObject = true;
  }
  Reg64 left = stack.load(stack.at(1), rax);
  if (stack.at(0).place == Operand::Constant)
    emitter.code.compare(left, stack.at(0).constant);
  else
    emitter.code.cmp(left, stack.load(stack.at(0), rdx));
  stack.replaceByCondition(2, emitter.step->argument == 0 ? Equal : NotEqual);
}

} // namespace pvjit::baseline
