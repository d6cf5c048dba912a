#include "Compile.h"

#include "Baseline/Frames.h"
#include "Emitter.h"
#include "Stubs.h"

#include "pvjit/Runtime/Frames/PythonCode.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

class Compilation : Emitter {
public:
  explicit Compilation(Routine &routine)
      : Emitter(routine), body(*routine.body), alwaysBound(routine.localCount) {
    constexpr unsigned surveyed = 64;
    for (unsigned local = 0; local < std::min(parameterCountOf(asObject(routine.code)), surveyed);
         ++local)
      alwaysBound[local] = ((routine.rebound >> local) & 1) == 0;
  }

  void run() {
    Label entry = code.newLabel();
    code.bind(entry);
    if (takesPlainCalls())
      writeEntry();
    isReachable = false;
    for (Step &each : body.steps)
      visit(each);
    if (epilogue)
      writeEpilogue();
    CodeBlock block = code.finish();
    if (block.data())
      install(std::move(block));
  }

private:
  bool isGenerator() const {
    return (routine.code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
  }

  bool takesPlainCalls() const {
    return routine.code->co_kwonlyargcount == 0 && body.steps.front().hasRun &&
           (routine.code->co_flags & (CO_VARARGS | CO_VARKEYWORDS | CO_OPTIMIZED)) == CO_OPTIMIZED;
  }

  /// Does the part of pushing a frame that depends on the code. The stub has left rax zero.
  void writeEntry() {
    for (int field = cpython::at::frameHeight; field < cpython::at::frameSlots;
         field += sizeof(Slot))
      code.mov(code.at(frameRegister, field), rax);
    if (cpython::tagsLocals) {
      code.lea(rcx, code.slot(routine.localCount));
      code.mov(code.at(frameRegister, cpython::at::frameHeight), rcx);
      code.inc(eax);
    } else {
      code.mov(code.dword[frameRegister + cpython::at::frameHeight], routine.localCount);
    }
    for (unsigned local = routine.code->co_argcount; local < routine.localCount; ++local)
      code.mov(code.slot(local), rax);
    code.load(rax, _PyCode_CODE(routine.code));
    code.mov(code.at(frameRegister, cpython::at::framePosition), rax);
  }

  void writeEpilogue() {
    code.bind(epilogue);
    code.mov(rax, code.at(frameRegister, offsetof(Frame, frame_obj)));
    code.or_(rax, code.at(frameRegister, offsetof(Frame, f_locals)));
    code.jump(NotEqual, stubs.end);
    code.mov(rax, code.at(frameRegister, offsetof(Frame, previous)));
    code.mov(code.currentFrame(), rax);
    code.inc(code.dword[threadRegister + cpython::at::framesLeft]);
    for (unsigned done = 0; done < routine.localCount; ++done)
      releaseLocal(cpython::dropsInReverse ? routine.localCount - 1 - done : done);
    code.jump(Always, stubs.pop);
  }

  void releaseLocal(unsigned local) {
    auto release = [&] {
      code.countDown(rdi);
      code.unless(NotEqual, [&] { code.invoke(destroy); });
    };
    code.mov(rdi, code.slot(local));
    if (!cpython::tagsLocals && alwaysBound[local])
      return release();
    cpython::tagsLocals ? code.test(dil, 1) : code.test(rdi, rdi);
    code.unless(cpython::tagsLocals ? NotEqual : Equal, release);
  }

  void install(CodeBlock block) {
    for (auto [offset, exit] : patchPoints)
      body.patchPoints.emplace_back(block.data() + offset, exit);
    for (auto [each, label] : llvm::zip(body.steps, labels))
      each.native = label ? block.data() + code.offsetOf(label) : nullptr;
    routine.entry = block.data();
    routine.start = body.steps.front().native;
    routine.arity = takesPlainCalls() ? routine.code->co_argcount : Routine::noEntry;
    body.isCompiled = true;
    block.name([&] { return textOf(routine.code->co_qualname); });
    body.blocks.push_back(std::move(block));
  }

  void visit(Step &next) {
    if (isReachable && (!next.hasRun || next.isLabel))
      stack.keepCondition();
    if (!next.hasRun) {
      if (std::exchange(isReachable, false))
        code.jump(Always, exitTo(next, Exit::Planned));
      return;
    }
    if (next.isLabel) {
      if (std::exchange(isReachable, true))
        stack.settleAll();
      code.bind(labelOf(next));
      stack.reset(next.height);
      // A frame is begun only in code that is not retired.
      stack.mayBeRetired = &next != body.steps.data();
      bound = alwaysBound;
      if (accountant && &next == body.steps.data()) {
        code.load(rax, &body.calls);
        code.inc(code.qword[rax]);
      }
    }
    step = &next;
    stack.begin(next);
    next.hasLearnt = false;
    if (isReachable && !emitControl() && !emitMove() && (next.isGeneric || !emitGuess()))
      callHandler();
  }

  /// For a Bool on top, which it pops.
  void branch(bool jumpsIfTrue) {
    bool mustSettle = body.steps[step->target].hasRun && !stack.isSettled(1);
    if (mustSettle || step->polls) {
      stack.keepCondition();
      stack.settleAll(1);
    }
    Condition holds = stack.condition;
    if (stack.at(0).place != Operand::InFlags) {
      Reg64 truth = stack.load(stack.at(0), rax);
      code.test(truth, truth);
      holds = NotEqual;
    }
    stack.pop();
    jumpToTarget(jumpsIfTrue ? holds : !holds);
  }

  void negate() {
    if (Operand &top = stack.at(0); top.place == Operand::InFlags)
      stack.condition = !stack.condition;
    else
      top.place == Operand::InAccumulator ? code.xor_(accumulator, 1)
                                          : code.xor_(code.slot(top.height), 1);
  }

  void leave() {
    stack.own(stack.at(0));
    stack.settleAll(1);
    if (step->op == Op::Yield) {
      code.load(rax, static_cast<const void *>(&yielded));
      code.load(rcx, step);
      code.mov(code.qword[rax], rcx);
    } else {
      stack.storePosition();
    }
    stack.move(isGenerator() ? rax : accumulator, stack.at(0));
    if (isGenerator())
      return returnToCaller();
    epilogue = epilogue ? epilogue : code.newLabel();
    isReachable = false;
    if (std::any_of(step + 1, body.steps.data() + body.steps.size(),
                    [](const Step &later) { return later.hasRun && later.isLabel; }))
      code.jump(Always, epilogue);
  }

  void returnToCaller() {
    code.pop(frameRegister);
    code.ret();
    isReachable = false;
  }

  void pushConstant(PyObject *object) {
    stack.push({.place = Operand::Constant,
                .form = Operand::Borrowed,
                .isObject = true,
                .isLasting = true,
                .constant = object});
  }

  /// The steps that take a condition as it is, in the flags.
  bool emitCondition() {
    switch (step->op) {
    case Op::Nop:
      return !step->handler;
    case Op::ToBool:
    case Op::Not:
      emitTruth(*this, /*keepsOperand=*/false);
      if (step->op == Op::Not)
        negate();
      return true;
    case Op::JumpIfTrue:
    case Op::JumpIfFalse:
      emitTruth(*this, /*keepsOperand=*/false);
      branch(step->op == Op::JumpIfTrue);
      return true;
    default:
      return false;
    }
  }

  bool emitControl() {
    if (emitCondition())
      return true;
    stack.keepCondition();
    switch (step->op) {
    case Op::Jump:
      jumpToTarget(Always);
      break;
    case Op::JumpIfNone:
    case Op::JumpIfNotNone:
      stack.box(stack.at(0));
      code.compare(stack.load(stack.at(0), rax), Py_None);
      stack.at(0).isObject = true;
      stack.replaceByCondition(1, Equal);
      branch(step->op == Op::JumpIfNone);
      break;
    case Op::JumpIfTrueOrPop:
    case Op::JumpIfFalseOrPop:
      emitTruth(*this, /*keepsOperand=*/true);
      branch(step->op == Op::JumpIfTrueOrPop);
      stack.drop(1);
      break;
    case Op::ForIter:
      emitNext(*this);
      break;
    case Op::Send:
      invokeHandler();
      code.compare(rax, pvjitExhausted);
      jumpToTarget(Equal);
      takeResult(/*hasResult=*/true);
      break;
    case Op::ReturnConst:
      pushConstant(step->object);
      [[fallthrough]];
    case Op::Return:
    case Op::Yield:
      leave();
      break;
    case Op::ReturnGenerator:
      invokeHandler();
      code.test(rax, rax);
      code.jump(Equal, stubs.failed);
      returnToCaller();
      break;
    case Op::Raise:
    case Op::Reraise:
      invokeHandler();
      code.jump(Always, stubs.failed);
      isReachable = false;
      break;
    default:
      return false;
    }
    return true;
  }

  void copy(Operand &original) {
    if (original.place == Operand::Constant || original.place == Operand::InLocal) {
      stack.push(original);
      return;
    }
    stack.box(original);
    bool mayBeNull = !original.isObject;
    stack.move(rax, original);
    if (!mayBeNull)
      return stack.pushFrom(rax, Operand::Borrowed);
    code.test(rax, rax);
    code.unless(Equal, [&] { code.retain(rax); });
    stack.pushFrom(rax, Operand::Owned);
    stack.at(0).isObject = false;
  }

  bool emitMove() {
    switch (step->op) {
    case Op::Pop:
      stack.drop(1);
      break;
    case Op::Copy:
      copy(stack.at(step->argument - 1));
      break;
    case Op::Swap:
      stack.swap(step->argument - 1);
      break;
    case Op::PushNull:
      stack.push({.place = Operand::Constant, .form = Operand::Null});
      break;
    case Op::LoadConst:
      pushConstant(step->object);
      break;
    case Op::LoadCell:
    case Op::LoadLocal:
      emitLoadLocal(*this);
      break;
    case Op::StoreLocal:
      emitStoreLocal(*this);
      break;
    case Op::TakeLocal:
      emitTakeLocal(*this);
      break;
    case Op::DeleteLocal:
      bound.reset(step->argument);
      return false;
    case Op::Nop:
      emitCopyFreeVariables(*this);
      break;
    case Op::Is:
      emitIdentity(*this);
      break;
    default:
      return false;
    }
    return true;
  }

  bool emitGuess() {
    switch (step->op) {
    case Op::LoadDeref:
      emitLoadDeref(*this);
      return true;
    case Op::LoadGlobal:
      return emitLoadGlobal(*this);
    case Op::Unary:
      return emitNegation(*this);
    case Op::Binary:
    case Op::InPlace:
      return emitArithmetic(*this);
    case Op::Compare:
      return emitComparison(*this);
    case Op::Contains:
      return emitContains(*this);
    case Op::GetItem:
      return emitGetItem(*this);
    case Op::SetItem:
      return emitSetItem(*this);
    case Op::GetAttr:
      return emitGetAttribute(*this);
    case Op::SetAttr:
      return emitSetAttribute(*this);
    case Op::Unpack:
      return emitUnpack(*this);
    case Op::ListAppend:
      return emitListAppend(*this);
    case Op::Call:
      return emitCall(*this);
    default:
      return false;
    }
  }

  Body &body;
  /// The parameters that are never stored to.
  llvm::BitVector alwaysBound;
  Label epilogue;
};

} // namespace

void compile(Routine &routine) {
  Body &body = *routine.body;
  routine.retire();
  body.hasLearnt = false;
  body.slowSteps = 0;
  ++body.compilations;
  // Native code stores only the lower half of a frame's position.
  auto upperHalf = [&](Py_ssize_t unit) {
    return std::bit_cast<uintptr_t>(_PyCode_CODE(routine.code) + unit) >> 32;
  };
  if (upperHalf(-1) == upperHalf(Py_SIZE(routine.code)))
    Compilation(routine).run();
}

} // namespace pvjit::baseline
