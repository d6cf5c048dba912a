// Writes x86-64 code for a block whose address is not yet known.
#pragma once

#include "Baseline/CodeSpace.h"
#include "Baseline/Step.h"

#define XBYAK_NO_EXCEPTION
#include <xbyak/xbyak.h>

#include <functional>

namespace pvjit::baseline {

using Xbyak::Address;
using Xbyak::Reg64;

// The registers that survive calls, and what all native code keeps in them.
inline constexpr Reg64 frameRegister(Xbyak::Operand::RBX), threadRegister(Xbyak::Operand::R12),
    stackLimitRegister(Xbyak::Operand::R14);
/// The newest value, and one that waits while operands are released.
inline constexpr Reg64 accumulator(Xbyak::Operand::RBP), spare(Xbyak::Operand::R13);
/// It holds None, beside which CPython has its other static objects.
inline constexpr Reg64 noneRegister(Xbyak::Operand::R15);

/// With the processor's own numbers.
enum class Condition : uint8_t {
  Overflow = 0,
  Below = 2,
  AboveOrEqual = 3,
  Equal = 4,
  NotEqual = 5,
  BelowOrEqual = 6,
  Above = 7,
  Sign = 8,
  NotSign = 9,
  Parity = 10,
  Less = 12,
  GreaterOrEqual = 13,
  LessOrEqual = 14,
  Greater = 15,
  Always = 16,
};

constexpr Condition operator!(Condition condition) { return Condition(uint8_t(condition) ^ 1); }

/// Xbyak's own labels would take most of the time of a compilation.
struct Label {
  int number = -1;
  explicit operator bool() const { return number >= 0; }
};

/// Only one may exist at a time. No method changes r8 to r10, and only those that say so change
/// rcx. Any may change r11.
class Assembler : public Xbyak::CodeGenerator {
public:
  Assembler();

  Label newLabel();
  void bind(Label label);
  size_t offsetOf(Label label) const { return labels[label.number]; }
  void jump(Condition condition, Label label);
  /// To an address in the code space.
  void jump(Condition condition, const void *address);
  template <typename Function>
  void invoke(Function *function) {
    invokeAddress(reinterpret_cast<const void *>(function));
  }
  /// Skips the few instructions that `body` writes if the condition holds.
  void unless(Condition condition, llvm::function_ref<void()> body);
  /// A label for code that is rarely run, and that `body` writes after all the rest.
  Label later(std::function<void()> body);
  /// Keeps the next bytes free of labels, so that a call can be written over them.
  size_t markPatchPoint();
  void set(Condition condition, const Xbyak::Reg32 &to);

  /// These two leave the flags alone.
  void load(const Reg64 &to, const void *pointer);
  Address at(const Reg64 &base, size_t offset) const { return qword[base + offset]; }
  Address slot(unsigned height) const {
    return at(frameRegister, cpython::at::frameSlots + (height * sizeof(Slot)));
  }
  void compare(const Xbyak::Operand &operand, const void *pointer);
  void compareClass(const Reg64 &object, const PyTypeObject *type);
  /// Sets the zero flag unless signals or other threads are waiting.
  void testInterrupts();
  /// The field of the thread's state for its innermost frame.
  Address currentFrame();

  /// These change rcx. The second sets the zero flag if the object has to be destroyed.
  void retain(const Reg64 &object);
  void countDown(const Reg64 &object);
  /// Turns an object into what a local holds, and back. The first changes rcx.
  void tag(const Reg64 &object);
  void untag(const Reg64 &local);

  /// Empty if the code is too long, or there is no room for it.
  CodeBlock finish();

private:
  struct Fixup {
    /// Of the end of a four-byte distance.
    size_t offset;
    Label label;
    const void *address;
  };

  void invokeAddress(const void *address);
  void writeJump(Condition condition, Label label, const void *address);
  void passPatchPoint();

  std::vector<size_t> labels;
  std::vector<Fixup> fixups;
  std::vector<std::pair<Label, std::function<void()>>> postponed;
  size_t patchPointEnd = 0;
};

} // namespace pvjit::baseline
