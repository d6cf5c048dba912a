// The stack of the frame that is being compiled. A value is put in its slot, boxed and counted only
// when something needs that.
#pragma once

#include "Assembler.h"
#include "Baseline/Routine.h"

namespace pvjit::baseline {

/// Methods change any register that does not survive calls, unless they say otherwise.
class Operands {
public:
  Operands(Assembler &code, Routine &routine) : code(code), routine(routine) {}

  /// Makes it so high, with all settled, as it is at a label.
  void reset(unsigned height);
  /// 0 is the top.
  Operand &at(unsigned depth) { return stack[stack.size() - 1 - depth]; }
  llvm::MutableArrayRef<Operand> all() { return stack; }
  unsigned height() const { return routine.localCount + stack.size(); }
  Operand &push(Operand operand);
  void pop(unsigned count = 1) { stack.pop_back_n(count); }
  /// Pushes what is in the register, and changes only the accumulator.
  void pushFrom(const Reg64 &value, Operand::Form form);
  void pushCondition(Condition condition);
  void swap(unsigned depth);

  /// The register that has its bits, which is the accumulator or else `scratch`. It changes no
  /// other. `move` always uses that one.
  Reg64 load(const Operand &operand, const Reg64 &scratch);
  void move(const Reg64 &to, const Operand &operand);

  /// Makes it an object, which may be borrowed.
  void box(Operand &operand);
  /// Makes it a reference of its own. For an object it changes only rcx and r11.
  void own(Operand &operand);
  void settle(Operand &operand);
  /// All but the top so many.
  void settleAll(unsigned spared = 0);
  /// Whether `settleAll` would write any code.
  bool isSettled(unsigned spared = 0) const;
  /// Owns all that is borrowed, for before something is freed.
  void protect();
  /// Turns a condition on top into a Bool, since most code changes the flags.
  void keepCondition();

  /// Replaces the top so many by the value in rax, and lets go of them. They are plain numbers if
  /// `areNumbers`.
  void replace(unsigned count, Operand::Form form, bool areNumbers = false);
  void replaceByCondition(unsigned count, Condition condition, bool areNumbers = false);
  /// Pops the top so many and lets go of them. The spare register survives.
  void drop(unsigned count, bool areNumbers = false);
  bool ownsAny(unsigned count) const;
  /// Lets go of the object in rdi. What is borrowed must have been protected.
  void release(bool isNumber = false);

  /// Has the frame stand at this step, for anything that may look at it. It leaves the flags alone.
  void storePosition();
  /// For where code that has stored it meets code that has not.
  void forgetPosition() { storedUnit.reset(); }
  void begin(const Step &step) { unit = step.unit; }

  /// What is true if the Bool that is in the flags is.
  Condition condition = Condition::Always;
  /// Python code may have run since the last patch point.
  bool mayBeRetired = false;

private:
  void freeAccumulator();

  Assembler &code;
  Routine &routine;
  llvm::SmallVector<Operand, 16> stack;
  uint32_t unit = 0;
  std::optional<uint32_t> storedUnit;
};

} // namespace pvjit::baseline
