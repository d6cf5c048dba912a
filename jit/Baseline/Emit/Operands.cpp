#include "Operands.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {

using namespace Xbyak::util;

namespace {

bool isImmortal(PyObject *object) {
  return cpython::hasImmortals && object && int32_t(cpython::fieldAt<uint32_t>(object, 0)) < 0;
}

} // namespace

void Operands::reset(unsigned height) {
  stack.clear();
  while (this->height() < height)
    push({});
  storedUnit.reset();
  mayBeRetired = true;
}

Operand &Operands::push(Operand operand) {
  operand.height = height();
  return stack.emplace_back(operand);
}

void Operands::freeAccumulator() {
  for (Operand &operand : stack)
    if (operand.place == Operand::InAccumulator) {
      code.mov(code.slot(operand.height), accumulator);
      operand.place = Operand::InSlot;
    }
}

void Operands::pushFrom(const Reg64 &value, Operand::Form form) {
  freeAccumulator();
  code.mov(accumulator, value);
  push({.place = Operand::InAccumulator, .form = form, .isObject = true});
}

void Operands::pushCondition(Condition holds) {
  condition = holds;
  push({.place = Operand::InFlags, .form = Operand::Bool, .isObject = true});
}

void Operands::keepCondition() {
  if (stack.empty() || at(0).place != Operand::InFlags)
    return;
  pop();
  code.set(condition, eax);
  pushFrom(rax, Operand::Bool);
}

void Operands::swap(unsigned depth) {
  Operand &upper = at(0), &lower = at(depth);
  for (auto [operand, scratch] : {std::pair(&upper, rax), std::pair(&lower, rcx)})
    if (operand->place == Operand::InSlot)
      code.mov(scratch, code.slot(operand->height));
  std::swap(upper, lower);
  std::swap(upper.height, lower.height);
  for (auto [operand, scratch] : {std::pair(&lower, rax), std::pair(&upper, rcx)})
    if (operand->place == Operand::InSlot)
      code.mov(code.slot(operand->height), scratch);
}

Reg64 Operands::load(const Operand &operand, const Reg64 &scratch) {
  switch (operand.place) {
  case Operand::InAccumulator:
    return accumulator;
  case Operand::InLocal:
    code.mov(scratch, code.slot(operand.local));
    code.untag(scratch);
    break;
  case Operand::Constant:
    code.load(scratch, operand.constant);
    break;
  default:
    code.mov(scratch, code.slot(operand.height));
  }
  return scratch;
}

void Operands::move(const Reg64 &to, const Operand &operand) {
  if (Reg64 from = load(operand, to); from != to)
    code.mov(to, from);
}

void Operands::box(Operand &operand) {
  if (operand.form == Operand::Int) {
    move(rdi, operand);
    code.invoke(pvjitAllocateInt);
  } else if (operand.form == Operand::Float) {
    code.movq(xmm0, load(operand, rax));
    code.invoke(pvjitAllocateFloat);
  } else if (operand.form == Operand::Bool) {
    Reg64 truth = load(operand, rdx);
    code.load(rax, Py_False);
    code.load(rcx, Py_True);
    code.test(truth, truth);
    code.cmovnz(rax, rcx);
    if (!cpython::hasImmortals)
      code.retain(rax);
  } else {
    return;
  }
  operand.form = Operand::Owned;
  operand.place == Operand::InAccumulator ? code.mov(accumulator, rax)
                                          : code.mov(code.slot(operand.height), rax);
}

void Operands::own(Operand &operand) {
  box(operand);
  if (operand.form != Operand::Borrowed)
    return;
  Reg64 object = load(operand, r11);
  if (!isImmortal(operand.constant))
    code.retain(object);
  operand.form = Operand::Owned;
  if (operand.place == Operand::Constant || operand.place == Operand::InLocal) {
    code.mov(code.slot(operand.height), object);
    operand.place = Operand::InSlot;
  }
}

void Operands::settle(Operand &operand) {
  own(operand);
  if (operand.place == Operand::InAccumulator)
    code.mov(code.slot(operand.height), accumulator);
  else if (operand.place == Operand::Constant)
    code.mov(code.slot(operand.height), 0);
  operand.place = Operand::InSlot;
}

void Operands::settleAll(unsigned spared) {
  for (Operand &operand : all().drop_back(spared))
    settle(operand);
}

bool Operands::isSettled(unsigned spared) const {
  return llvm::all_of(llvm::ArrayRef(stack).drop_back(spared), std::mem_fn(&Operand::isSettled));
}

void Operands::protect() {
  for (Operand &operand : stack)
    if (operand.form == Operand::Borrowed && !operand.isLasting)
      own(operand);
}

void Operands::storePosition() {
  // The upper half is the same for all of the code's instructions.
  if (std::exchange(storedUnit, unit) != unit)
    code.mov(code.dword[frameRegister + cpython::at::framePosition],
             uint32_t(std::bit_cast<uintptr_t>(_PyCode_CODE(routine.code) + unit)));
}

void Operands::release(bool isNumber) {
  if (isNumber) {
    code.countDown(rdi);
    return code.unless(Condition::NotEqual, [&] { code.invoke(pvjitDestroy); });
  }
  Label back = code.newLabel();
  code.countDown(rdi);
  uint32_t position = std::bit_cast<uintptr_t>(_PyCode_CODE(routine.code) + unit);
  code.jump(Condition::Equal, code.later([&out = code, position, back] {
    out.mov(out.dword[frameRegister + cpython::at::framePosition], position);
    out.invoke(destroy);
    out.jump(Condition::Always, back);
  }));
  code.bind(back);
  mayBeRetired = true;
}

bool Operands::ownsAny(unsigned count) const {
  return llvm::any_of(llvm::ArrayRef(stack).take_back(count), [](const Operand &operand) {
    return operand.form == Operand::Owned && !isImmortal(operand.constant);
  });
}

void Operands::drop(unsigned count, bool areNumbers) {
  bool releases = ownsAny(count);
  llvm::SmallVector<Operand, 4> dropped(all().take_back(count));
  pop(count);
  if (!releases)
    return;
  protect();
  if (cpython::dropsInReverse)
    std::ranges::reverse(dropped);
  for (const Operand &operand : dropped) {
    if (operand.form != Operand::Owned || isImmortal(operand.constant))
      continue;
    move(rdi, operand);
    Label isNull = code.newLabel();
    if (!operand.isObject && !areNumbers) {
      code.test(rdi, rdi);
      code.jump(Condition::Equal, isNull);
    }
    release(areNumbers);
    code.bind(isNull);
  }
}

void Operands::replace(unsigned count, Operand::Form form, bool areNumbers) {
  if (!ownsAny(count)) {
    pop(count);
    return pushFrom(rax, form);
  }
  if (form == Operand::Borrowed) {
    code.retain(rax);
    form = Operand::Owned;
  }
  code.mov(spare, rax);
  drop(count, areNumbers);
  pushFrom(spare, form);
}

void Operands::replaceByCondition(unsigned count, Condition holds, bool areNumbers) {
  if (ownsAny(count)) {
    code.set(holds, eax);
    return replace(count, Operand::Bool, areNumbers);
  }
  pop(count);
  pushCondition(holds);
}

} // namespace pvjit::baseline
