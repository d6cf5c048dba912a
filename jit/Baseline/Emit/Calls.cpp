// Calls: of intrinsics on the operands as they are, and of all else on settled ones.
#include "Emitter.h"

#include "Baseline/Intrinsics.h"
#include "Baseline/Substitutes.h"
#include "Stubs.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

/// Whether the call has a self, if it is known or has always been one way.
std::optional<bool> expectReceiver(Emitter &emitter) {
  const Step &step = *emitter.step;
  Operand &receiver = emitter.stack.at(step.argument + (cpython::selfFollowsCallee ? 0 : 1));
  if (receiver.form == Operand::Null || receiver.isObject)
    return receiver.isObject;
  if (step.seen[1] != WithSelf && step.seen[1] != WithoutSelf)
    return std::nullopt;
  bool hasSelf = step.seen[1] == WithSelf;
  Reg64 object = emitter.stack.load(receiver, rax);
  emitter.code.test(object, object);
  emitter.exitIf(hasSelf ? Equal : NotEqual);
  receiver.isObject = hasSelf;
  receiver.form = hasSelf ? receiver.form : Operand::Null;
  return hasSelf;
}

/// `count` includes the self of a bound method, which is not on the stack.
void emitIntrinsic(Emitter &emitter, const Intrinsic &row, Operand &callee, unsigned count,
                   bool isBound) {
  Assembler &code = emitter.code;
  emitter.stack.box(callee);
  passObjects(emitter, count - (isBound ? 1 : 0), isBound ? 1 : 0);
  if (isBound) {
    Reg64 method = emitter.expectClass(callee, &PyCFunction_Type, rdi);
    code.compare(code.at(method, offsetof(PyCFunctionObject, m_ml)), row.definition());
    emitter.exitIf(NotEqual);
    code.mov(rdi, code.at(method, offsetof(PyCFunctionObject, m_self)));
  } else if (callee.constant != row.callee) {
    code.compare(emitter.stack.load(callee, rax), row.callee);
    emitter.exitIf(NotEqual);
  }
  if (count < row.most)
    code.xor_(edx, edx);
  code.invoke(row.function);
  code.test(rax, rax);
  bool isNumber = row.result == Operand::Int || row.result == Operand::Bool;
  emitter.exitIf(isNumber ? Sign : Equal);
  if (row.result == Operand::Bool)
    return emitter.stack.replaceByCondition(emitter.step->inputs, NotEqual);
  emitter.stack.replace(emitter.step->inputs, row.result);
}

} // namespace

bool emitCall(Emitter &emitter) {
  Assembler &code = emitter.code;
  Operands &stack = emitter.stack;
  const Step &step = *emitter.step;
  std::optional<bool> hasSelf = expectReceiver(emitter);
  if (!hasSelf)
    return false;
  unsigned count = step.argument + (*hasSelf ? 1 : 0);
  Operand &callee = stack.at(step.argument + (cpython::selfFollowsCallee || *hasSelf ? 1 : 0));
  if (const Intrinsic *row = step.hasMany || step.hint == 0 ? nullptr : &intrinsicAt(step.hint)) {
    bool isBound = row->owner && step.seen[0] == 1U << unsigned(CalleeKind::Builtin);
    if (unsigned all = count + (isBound ? 1 : 0); row->fewest <= all && all <= row->most) {
      emitIntrinsic(emitter, *row, callee, all, isBound);
      return true;
    }
  }
  stack.box(callee);
  const Substitute *substitute = step.substitute == 0 ? nullptr : &substituteAt(step.substitute);
  if (substitute && !substitute->fits(substitute->callee, count))
    substitute = nullptr;
  if (substitute && callee.constant != substitute->callee) {
    code.compare(stack.load(callee, rax), substitute->callee);
    emitter.exitIf(NotEqual);
  }
  stack.settleAll(step.inputs);
  for (Operand &argument : stack.all().take_back(count))
    stack.settle(argument);
  stack.move(rdx, callee);
  if (callee.form == Operand::Borrowed)
    code.retain(rdx);
  code.lea(rdi, code.slot(step.height - count));
  stack.storePosition();
  auto kind = CalleeKind(std::countr_zero(step.seen[0]));
  bool isUniform = std::has_single_bit(step.seen[0]);
  if (kind == CalleeKind::Function && !step.object && count < tuning::callStubs) {
    code.invoke(stubs.calls[count]);
  } else {
    code.mov(esi, count);
    code.mov(rcx, threadRegister);
    code.load(r8, substitute ? reinterpret_cast<void *>(substitute->function) : step.object);
    substitute ? code.invoke(callSubstitute)
               : code.invoke(isUniform ? callerFor(kind) : callObject);
  }
  emitter.takeResult(/*hasResult=*/true);
  return true;
}

} // namespace pvjit::baseline
