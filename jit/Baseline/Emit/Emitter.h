// What the code for each kind of step is written with.
#pragma once

#include "Operands.h"

#include "llvm/ADT/BitVector.h"

namespace pvjit::baseline {

class Emitter {
public:
  explicit Emitter(Routine &routine);

  /// Where a guess that fails goes, to run the step in the evaluator. The stack must be as it will
  /// be at the jump, and nothing of the step may have been done.
  Label exit() { return exitTo(*step, Exit::FailedGuess); }
  Label exitTo(const Step &next, Exit::Kind kind);
  void exitIf(Condition condition) { code.jump(condition, exit()); }
  /// The register that has the object, which is the accumulator or else `scratch`.
  Reg64 expectClass(const Operand &operand, PyTypeObject *type, const Reg64 &scratch);
  /// Lets the code leave here, before this step, should it be retired.
  void addPatchPoint(const Step &next);

  /// Runs the step's handler.
  void callHandler();
  /// Its first part, which leaves the handler's result in rax, and the stack unchanged.
  void invokeHandler();
  /// For after a call that has taken the step's inputs, and gives null if it fails.
  void takeResult(bool hasResult);

  /// Goes to the step's target if the condition holds. If the stack is not settled the flags are
  /// lost, so the condition must then be Always.
  void jumpToTarget(Condition condition);
  Label labelOf(const Step &target) { return labels[routine.indexOf(target)]; }

  Routine &routine;
  Assembler code;
  Operands stack;
  Step *step = nullptr;
  bool isReachable = true;
  /// The locals that are known to have a value.
  llvm::BitVector bound;
  std::vector<Label> labels;
  /// Offsets, and the exits that they lead to.
  std::vector<std::pair<size_t, uint32_t>> patchPoints;

private:
  uint32_t addExit(const Step &next, Exit::Kind kind);

  /// The last exit, which the step's other guesses share.
  Label lastExit;
  uint32_t lastExitIndex = 0;
};

// Each of these is false, having written nothing, if the step is better left to its handler.
bool emitArithmetic(Emitter &emitter);
bool emitNegation(Emitter &emitter);
bool emitComparison(Emitter &emitter);
bool emitGetAttribute(Emitter &emitter);
bool emitSetAttribute(Emitter &emitter);
bool emitGetItem(Emitter &emitter);
bool emitSetItem(Emitter &emitter);
bool emitContains(Emitter &emitter);
bool emitUnpack(Emitter &emitter);
bool emitListAppend(Emitter &emitter);
bool emitLoadGlobal(Emitter &emitter);
bool emitCall(Emitter &emitter);

void emitNext(Emitter &emitter);
void emitIdentity(Emitter &emitter);
/// Replaces the top by its truth, or pushes that above it.
void emitTruth(Emitter &emitter, bool keepsOperand);
void emitLoadLocal(Emitter &emitter);
void emitStoreLocal(Emitter &emitter);
void emitTakeLocal(Emitter &emitter);
void emitLoadDeref(Emitter &emitter);
void emitCopyFreeVariables(Emitter &emitter);

/// An int of at most two digits, or of one if that is all that `seen` has. It changes rcx and r11.
void loadInt(Emitter &emitter, const Reg64 &to, const Operand &operand, unsigned seen);
/// Readies the top so many for a quiet function, and puts them in its argument registers.
void passObjects(Emitter &emitter, unsigned count, unsigned firstArgument = 0);
/// Stores the operand at the address in rdi, and lets go of what was there and of the top so many.
/// The operand must be a number or owned, and all else protected.
void storeAtAddress(Emitter &emitter, Operand &value, unsigned count);
/// Readies a value for that.
void prepareToStore(Emitter &emitter, Operand &value);
/// Leaves the value of the entry in rax. The dict may be in any register but rax and rcx.
void readEntry(Assembler &code, const Reg64 &dict, PyObject *name, const DictEntry &entry,
               Label miss);
/// Adds the null that goes with something to call, which is on top.
void addNull(Emitter &emitter);

} // namespace pvjit::baseline
