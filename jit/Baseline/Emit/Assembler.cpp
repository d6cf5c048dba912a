#include "Assembler.h"

#include "Baseline/BaselineTuning.h"
#include "Stubs.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::baseline {
namespace {

uint8_t scratch[tuning::largestRoutineBytes];

int64_t distance(const void *from, const void *to) {
  return std::bit_cast<int64_t>(to) - std::bit_cast<int64_t>(from);
}

bool isLow(const void *pointer) { return llvm::isUInt<31>(std::bit_cast<uint64_t>(pointer)); }

} // namespace

Assembler::Assembler() : CodeGenerator(sizeof scratch, scratch) { Xbyak::ClearError(); }

Label Assembler::newLabel() {
  labels.push_back(0);
  return {int(labels.size()) - 1};
}

void Assembler::passPatchPoint() {
  if (getSize() < patchPointEnd)
    nop(patchPointEnd - getSize());
}

void Assembler::bind(Label label) {
  passPatchPoint();
  labels[label.number] = getSize();
}

size_t Assembler::markPatchPoint() {
  passPatchPoint();
  patchPointEnd = getSize() + callBytes;
  return getSize();
}

void Assembler::writeJump(Condition condition, Label label, const void *address) {
  constexpr int always = 0xE9, escape = 0x0F, conditional = 0x80;
  if (condition != Condition::Always)
    db(escape);
  db(condition == Condition::Always ? always : conditional | int(condition));
  dd(0);
  fixups.push_back({getSize(), label, address});
}

void Assembler::jump(Condition condition, Label label) { writeJump(condition, label, nullptr); }

void Assembler::jump(Condition condition, const void *address) {
  writeJump(condition, {}, address);
}

void Assembler::invokeAddress(const void *address) {
  if (isNearCode(address)) {
    db(callOpcode);
    dd(0);
    return fixups.push_back({getSize(), {}, address});
  }
  load(r11, address);
  call(r11);
}

void Assembler::unless(Condition condition, llvm::function_ref<void()> body) {
  constexpr int conditional = 0x70, always = 0xEB;
  db(condition == Condition::Always ? always : conditional | int(condition));
  db(0);
  size_t start = getSize();
  body();
  if (getSize() - start > INT8_MAX)
    Xbyak::local::SetError(Xbyak::ERR_LABEL_IS_TOO_FAR);
  scratch[start - 1] = uint8_t(getSize() - start);
}

Label Assembler::later(std::function<void()> body) {
  return postponed.emplace_back(newLabel(), std::move(body)).first;
}

void Assembler::set(Condition condition, const Xbyak::Reg32 &to) {
  constexpr int escape = 0x0F, conditional = 0x90, intoAl = 0xC0;
  for (int each : {escape, conditional | int(condition), intoAl})
    db(each);
  movzx(to, al);
}

void Assembler::load(const Reg64 &to, const void *pointer) {
  if (int64_t offset = distance(Py_None, pointer); offset == 0)
    mov(to, noneRegister);
  else if (!isLow(pointer) && llvm::isInt<32>(offset))
    lea(to, ptr[noneRegister + offset]);
  else
    mov(to, std::bit_cast<uint64_t>(pointer));
}

void Assembler::compare(const Xbyak::Operand &operand, const void *pointer) {
  if (pointer == Py_None)
    return cmp(operand, noneRegister);
  if (isLow(pointer))
    return cmp(operand, uint32_t(std::bit_cast<uint64_t>(pointer)));
  load(r11, pointer);
  cmp(operand, r11);
}

void Assembler::compareClass(const Reg64 &object, const PyTypeObject *type) {
  compare(at(object, offsetof(PyObject, ob_type)), type);
}

void Assembler::testInterrupts() {
  if (cpython::at::interruptFlag >= 0)
    return cmp(byte[threadRegister + cpython::at::interruptFlag], 0);
  load(r11, sharedInterruptFlag);
  cmp(byte[r11], 0);
}

Address Assembler::currentFrame() {
  if (cpython::at::frameHolder < 0)
    return at(threadRegister, cpython::at::currentFrame);
  mov(r11, at(threadRegister, cpython::at::frameHolder));
  return at(r11, cpython::at::currentFrame);
}

// The count of an immortal object is negative in its lower half. These leave it as it is, without
// a branch.
void Assembler::retain(const Reg64 &object) {
  if (!cpython::hasImmortals)
    return inc(qword[object]);
  mov(ecx, dword[object]);
  cmp(ecx, uint32_t(INT32_MIN));
  adc(ecx, 0);
  cpython::hasHalfCounts ? mov(dword[object], ecx) : mov(qword[object], rcx);
}

void Assembler::countDown(const Reg64 &object) {
  if (!cpython::hasImmortals)
    return dec(qword[object]);
  mov(ecx, dword[object]);
  cmp(ecx, uint32_t(INT32_MIN));
  sbb(ecx, 0);
  cpython::hasHalfCounts ? mov(dword[object], ecx) : mov(qword[object], rcx);
}

void Assembler::tag(const Reg64 &object) {
  if (!cpython::tagsLocals)
    return;
  movzx(ecx, byte[object + cpython::at::objectFlags]);
  and_(ecx, 1);
  or_(object, rcx);
}

void Assembler::untag(const Reg64 &local) {
  if (cpython::tagsLocals)
    and_(local, uint32_t(-2));
}

CodeBlock Assembler::finish() {
  while (!postponed.empty())
    for (auto &[label, body] : std::exchange(postponed, {})) {
      bind(label);
      body();
    }
  passPatchPoint();
  CodeBlock block(Xbyak::GetError() == 0 ? getSize() : SIZE_MAX / 2);
  if (!block.data())
    return block;
  for (auto [offset, label, address] : fixups) {
    auto gap =
        int32_t(distance(block.data() + offset, label ? block.data() + offsetOf(label) : address));
    std::memcpy(scratch + offset - sizeof gap, &gap, sizeof gap);
  }
  block.edit([&] { std::memcpy(block.data(), scratch, getSize()); });
  return block;
}

} // namespace pvjit::baseline
