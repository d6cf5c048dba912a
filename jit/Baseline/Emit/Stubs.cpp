#include "Stubs.h"

#include "Assembler.h"
#include "Baseline/Evaluator.h"
#include "Baseline/Frames.h"
#include "Baseline/Generic/Calls.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/MachineStack.h"

#pragma clang diagnostic ignored "-Winvalid-offsetof"

namespace pvjit::baseline {

Stubs stubs;
const uint8_t *sharedInterruptFlag = nullptr;

namespace {

using enum Condition;
namespace at = cpython::at;

PyObject *endAndReturn(PyThreadState *thread, Frame *frame, PyObject *result) {
  endFrame(thread, frame);
  return result;
}

class StubWriter : Assembler {
public:
  bool write() {
    std::vector<std::pair<const void **, Label>> entries;
    auto begin = [&](const void *&address) {
      align(16);
      bind(entries.emplace_back(&address, newLabel()).second);
    };
    begin(stubs.enter);
    writeEnter();
    for (unsigned count = 0; count < tuning::callStubs; ++count) {
      begin(stubs.calls[count]);
      writeCall(count);
    }
    begin(stubs.exit);
    leaveThrough(leaveAtExit);
    begin(stubs.patched);
    pop(rdx);
    leaveThrough(leaveAtPatch);
    begin(stubs.failed);
    leaveThrough(recover);
    begin(stubs.pop);
    writePop();
    begin(stubs.end);
    mov(rdx, accumulator);
    callWithFrame(endAndReturn);
    returnToCaller();
    // It is never freed, since a daemon thread may be running in it at exit.
    const auto *block = new CodeBlock(finish());
    for (auto [address, label] : entries)
      *address = block->data() + offsetOf(label);
    block->name([] { return std::string("<stubs>"); });
    return block->data() != nullptr;
  }

private:
  template <typename Function>
  void callWithFrame(Function *function) {
    mov(rdi, threadRegister);
    mov(rsi, frameRegister);
    invoke(function);
  }

  void returnToCaller() {
    pop(frameRegister);
    ret();
  }

  template <typename Function>
  void leaveThrough(Function *evaluator) {
    mov(rcx, accumulator);
    callWithFrame(evaluator);
    test(rdx, rdx);
    unless(Equal, [&] { jmp(rdx); });
    returnToCaller();
  }

  void writeEnter() {
    const Reg64 saved[] = {accumulator, spare, threadRegister, stackLimitRegister, noneRegister};
    for (const Reg64 &each : saved)
      push(each);
    mov(threadRegister, rdi);
    mov(stackLimitRegister, rcx);
    mov(noneRegister, std::bit_cast<uint64_t>(asObject(Py_None)));
    Xbyak::Label inner;
    call(inner);
    for (const Reg64 &each : llvm::reverse(saved))
      pop(each);
    ret();
    L(inner);
    push(frameRegister);
    mov(frameRegister, rsi);
    jmp(rdx);
  }

  void release(const Reg64 &object) {
    Label back = newLabel();
    countDown(object);
    jump(Equal, later([this, back] {
           invoke(destroy);
           jump(Always, back);
         }));
    bind(back);
  }

  /// The routine may die with its code, so this cannot be part of it.
  void writePop() {
    for (int field : {at::frameFunction, at::frameCode}) {
      mov(rdi, Assembler::at(frameRegister, field));
      untag(rdi);
      release(rdi);
    }
    mov(Assembler::at(threadRegister, offsetof(PyThreadState, datastack_top)), frameRegister);
    mov(rax, accumulator);
    returnToCaller();
  }

  /// Leaves the routine in rsi and its code in rax, or jumps to `slow`.
  void findRoutine(Label slow) {
    compareClass(rdx, &PyFunction_Type);
    jump(NotEqual, slow);
    compare(qword[rdx + offsetof(PyFunctionObject, vectorcall)],
            reinterpret_cast<void *>(vectorcall));
    jump(NotEqual, slow);
    mov(rax, qword[rdx + offsetof(PyFunctionObject, func_code)]);
    mov(rsi, qword[rax + offsetof(PyCodeObject, co_extra)]);
    test(rsi, rsi);
    jump(Equal, slow);
    if (routineIndex > 0) {
      cmp(qword[rsi + offsetof(cpython::CodeExtras, count)], uint32_t(routineIndex));
      jump(LessOrEqual, slow);
    }
    mov(rsi, qword[rsi + offsetof(cpython::CodeExtras, items) + (routineIndex * sizeof(void *))]);
    test(rsi, rsi);
    jump(Equal, slow);
  }

  /// Leaves the new frame in r8 and its end in r9, with its globals and builtins set.
  void findRoom(Label slow) {
    mov(r8, qword[threadRegister + offsetof(PyThreadState, datastack_top)]);
    mov(r9d, dword[rsi + offsetof(Routine, frameBytes)]);
    add(r9, r8);
    cmp(r9, qword[threadRegister + offsetof(PyThreadState, datastack_limit)]);
    jump(AboveOrEqual, slow);
    for (auto [own, wanted, field] :
         {std::tuple(offsetof(PyFunctionObject, func_globals), offsetof(Routine, globals),
                     offsetof(Frame, f_globals)),
          std::tuple(offsetof(PyFunctionObject, func_builtins), offsetof(Routine, builtins),
                     offsetof(Frame, f_builtins))}) {
      mov(rcx, qword[rdx + own]);
      cmp(rcx, qword[rsi + wanted]);
      jump(NotEqual, slow);
      mov(qword[r8 + field], rcx);
    }
    cmp(rsp, stackLimitRegister);
    jump(BelowOrEqual, slow);
    cmp(dword[threadRegister + at::framesLeft], 0);
    jump(LessOrEqual, slow);
    testInterrupts();
    jump(NotEqual, slow);
    cmp(dword[rsi + offsetof(Routine, countdown)], 0);
    jump(LessOrEqual, slow);
  }

  /// Fills the parameters after the first `count` from the function's defaults.
  void bindDefaults(unsigned count, Label slow, Label bound) {
    mov(r10d, dword[rsi + offsetof(Routine, arity)]);
    sub(r10, count);
    jump(Below, slow);
    mov(r11, qword[rdx + offsetof(PyFunctionObject, func_defaults)]);
    test(r11, r11);
    jump(Equal, slow);
    mov(rcx, qword[r11 + offsetof(PyVarObject, ob_size)]);
    sub(rcx, r10);
    jump(Below, slow);
    lea(r11, ptr[r11 + (rcx * 8) + offsetof(PyTupleObject, ob_item)]);
    Label next = newLabel();
    bind(next);
    mov(spare, qword[r11 + (r10 * 8) - 8]);
    retain(spare);
    tag(spare);
    mov(qword[r8 + (r10 * 8) + at::frameSlots + (count * sizeof(Slot)) - 8], spare);
    dec(r10);
    jump(NotEqual, next);
    jump(Always, bound);
  }

  void writeCall(unsigned count) {
    Label bound = newLabel(),
          slow = later([this, count] {
            mov(esi, count);
            mov(rcx, threadRegister);
            xor_(r8d, r8d);
            load(rax, reinterpret_cast<void *>(callerFor(CalleeKind::Function)));
            jmp(rax);
          });
    findRoutine(slow);
    findRoom(slow);
    cmp(dword[rsi + offsetof(Routine, arity)], count);
    jump(NotEqual, later([this, count, slow, bound] { bindDefaults(count, slow, bound); }));
    bind(bound);
    dec(dword[rsi + offsetof(Routine, countdown)]);
    dec(dword[threadRegister + at::framesLeft]);
    mov(qword[threadRegister + offsetof(PyThreadState, datastack_top)], r9);
    for (unsigned index = 0; index < count; ++index) {
      mov(r9, qword[rdi + (index * sizeof(Slot))]);
      tag(r9);
      mov(qword[r8 + at::frameSlots + (index * sizeof(Slot))], r9);
    }
    retain(rax);
    tag(rax);
    mov(qword[r8 + at::frameCode], rax);
    tag(rdx);
    mov(qword[r8 + at::frameFunction], rdx);
    xor_(eax, eax);
    mov(qword[r8 + offsetof(Frame, f_locals)], rax);
    mov(qword[r8 + offsetof(Frame, frame_obj)], rax);
    mov(qword[r8 + offsetof(Frame, previous)], frameRegister);
    mov(currentFrame(), r8);
    push(frameRegister);
    mov(frameRegister, r8);
    jmp(qword[rsi + offsetof(Routine, entry)]);
  }
};

} // namespace

bool writeStubs(PyThreadState *thread) {
  sharedInterruptFlag = cpython::interruptFlag(thread);
  return StubWriter().write();
}

} // namespace pvjit::baseline
