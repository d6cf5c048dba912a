#include "Handlers.h"

#include "Baseline/Frames.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/InterpreterFrame.h"

namespace pvjit::baseline {
namespace {

using namespace handlers;

struct Choice {
  Handler handler;
  unsigned inputs;
  /// Native code depends on what its operands have been.
  bool guesses = false;
};

Choice chooseForRare(const Step &step) {
  if (step.opcode == IMPORT_NAME && step.object)
    return {importName, step.inputs};
  if (step.opcode == IMPORT_FROM)
    return {importFrom, step.inputs};
  if (step.opcode == GET_AITER)
    return {getAsyncIterator, step.inputs};
  if (step.opcode == END_ASYNC_FOR)
    return {endAsyncFor, step.inputs};
  if (step.opcode == LOAD_BUILD_CLASS || cpython::loadsAssertionError(step.opcode))
    return {loadBuiltin, step.inputs};
  return {step.shortcut == bytecode::Shortcut::None ? runAlone : takeShortcut, step.inputs};
}

Choice choose(const Step &step) {
  unsigned count = step.argument;
  switch (step.op) {
  case Op::Unsupported:
    return step.opcode == SETUP_ANNOTATIONS    ? Choice{runAlone, 0}
           : cpython::importsStar(step.opcode) ? Choice{runAlone, 1}
                                               : Choice{decline, 0};
  case Op::Nop:
    return {step.opcode == COPY_FREE_VARS ? copyFreeVariables : nullptr, 0};
  case Op::Copy:
  case Op::Swap:
  case Op::PushNull:
  case Op::LoadConst:
  case Op::TakeLocal:
  case Op::Jump:
  case Op::ReturnConst:
    return {nullptr, 0};
  case Op::Pop:
  case Op::StoreLocal:
  case Op::JumpIfNone:
  case Op::JumpIfNotNone:
  case Op::Return:
  case Op::Yield:
    return {nullptr, 1};
  case Op::JumpIfTrue:
  case Op::JumpIfFalse:
  case Op::JumpIfTrueOrPop:
  case Op::JumpIfFalseOrPop:
    return {nullptr, 1, true};
  case Op::LoadLocal:
  case Op::LoadCell:
    return {runAlone, 0};
  case Op::DeleteLocal:
    return {deleteLocal, 0};
  case Op::LoadGlobal:
    return {loadGlobal, 0};
  case Op::StoreGlobal:
    return {storeGlobal, 1};
  case Op::DeleteGlobal:
    return {deleteGlobal, 0};
  case Op::MakeCell:
    return {makeCell, 0};
  case Op::LoadDeref:
    return {loadDeref, 0};
  case Op::StoreDeref:
    return {storeDeref, 1};
  case Op::DeleteDeref:
    return {deleteDeref, 0};
  case Op::Unary:
    return {unary, 1, true};
  case Op::Not:
    return {logicalNot, 1, true};
  case Op::ToBool:
    return {toBool, 1, true};
  case Op::Binary:
  case Op::InPlace:
    return {binary, 2, true};
  case Op::Compare:
    return {compare, 2, true};
  case Op::Is:
    return {is, 2};
  case Op::Contains:
    return {contains, 2, true};
  case Op::GetItem:
    return {getItem, 2, true};
  case Op::SetItem:
    return {setItem, 3, true};
  case Op::DelItem:
    return {deleteItem, 2};
  case Op::GetSlice:
    return {getSlice, 3};
  case Op::SetSlice:
    return {setSlice, 4};
  case Op::GetAttr:
    return {getAttribute, 1, true};
  case Op::SetAttr:
    return {setAttribute, 2, true};
  case Op::DelAttr:
    return {setAttribute, 1};
  case Op::GetSuperAttr:
    return {getSuperAttribute, 3};
  case Op::BuildTuple:
    return {buildTuple, count};
  case Op::BuildList:
    return {buildList, count};
  case Op::BuildSet:
    return {buildSet, count};
  case Op::BuildDict:
    return {buildDict, 2 * count};
  case Op::BuildKeyedDict:
    return {buildKeyedDict, count + 1};
  case Op::BuildSlice:
    return {buildSlice, count};
  case Op::BuildString:
    return {buildString, count};
  case Op::ListAppend:
  case Op::ListExtend:
  case Op::SetAdd:
  case Op::SetUpdate:
  case Op::DictUpdate:
  case Op::DictMerge:
    return {addToDisplay, 1};
  case Op::DictAdd:
    return {addToDisplay, 2};
  case Op::ListToTuple:
    return {listToTuple, 1};
  case Op::Format:
    return {format, (count & bytecode::formatHasSpec) != 0 ? 2U : 1U};
  case Op::Convert:
    return {format, 1};
  case Op::Unpack:
    return {unpack, 1, true};
  case Op::UnpackStar:
    return {unpackStar, 1};
  case Op::Call:
    return {call, count + 2, true};
  case Op::CallUnpacked:
    return {callUnpacked, 3 + (count & 1)};
  case Op::MakeFunction:
    return {makeFunction, 1 + unsigned(std::popcount(count))};
  case Op::SetFunctionAttribute:
    return {setFunctionAttribute, 2};
  case Op::GetIter:
    return {getIterator, 1};
  case Op::ForIter:
    return {next, 0, true};
  case Op::Raise:
    return {raise, count};
  case Op::Reraise:
    return {reraise, 1};
  case Op::PushException:
    return {pushException, 1};
  case Op::PopException:
    return {popException, 1};
  case Op::MatchException:
    return {matchException, 1};
  case Op::EnterWith:
    return {enterWith, 1};
  case Op::GetSpecial:
    return {getSpecial, 1};
  case Op::ReturnGenerator:
    return {makeGenerator, 0};
  case Op::Send:
    return {handlers::send, 1};
  case Op::EndSend:
    return {endSend, 1 + cpython::iteratorSlots};
  case Op::GetLength:
    return {getLength, 0};
  case Op::MatchFlag:
    return {matchFlag, 0};
  case Op::MatchClass:
    return {matchClass, 3};
  case Op::Step:
  case Op::StepAbove:
    return chooseForRare(step);
  }
  llvm_unreachable("unknown instruction");
}

} // namespace

void chooseHandler(Step &step, unsigned nextHeight) {
  Choice choice = choose(step);
  step.handler = choice.handler;
  step.inputs = choice.inputs;
  step.guesses = choice.guesses;
  step.outputs = nextHeight + step.inputs - step.height;
  // The last output of these may be null, so their handlers store it.
  step.hasResult = step.outputs > 0 && step.nullSlot == NullSlot::None &&
                   step.op != Op::GetSpecial && step.op != Op::GetIter;
  step.hasResult |= step.op == Op::GetIter && cpython::iteratorSlots == 1;
}

bool raisesAgain(const Step &step) {
  return step.op == Op::Reraise || (step.op == Op::Raise && step.argument == 0) ||
         step.handler == endAsyncFor;
}

PyObject *handlers::decline(PyObject **, Step &, PyThreadState *) { return nullptr; }

PyObject *handlers::runAlone(PyObject **top, Step &step, PyThreadState *thread) {
  Frame *frame = cpython::currentFrame(thread);
  Routine &routine = *routineOf(codeOf(frame));
  // What lies below its result may be null, which cannot go into the tuple of outputs.
  bool keepsInputs = step.op == Op::StepAbove;
  Ref code = routine.body->alone.lookup(step.unit);
  if (!code) {
    cpython::Headroom headroom;
    bytecode::Code one{.raw = cpython::readCode(asObject(routine.code)),
                       .instructions = {{.outputs = uint8_t(keepsInputs ? 1 : step.outputs),
                                         .workOffset = step.unit * 2}}};
    if (auto written = step.outputs > UINT8_MAX
                           ? std::nullopt
                           : llvm::expectedToOptional(bytecode::writeStep(one, 0)))
      code = cpython::replaceCode(asObject(routine.code), *written, {});
    PyErr_Clear();
    if (!code)
      return nullptr;
    routine.body->alone[step.unit] = code;
  }
  PyObject **first = top - step.inputs;
  llvm::SmallVector<Ref, 16> slots(routine.localCount);
  for (PyObject *input : llvm::ArrayRef(first, top))
    slots.push_back(keepsInputsIfItFails(step) ? Ref::borrow(input) : Ref::steal(input));
  // This frame stands for the unseen one.
  ++cpython::framesLeft(thread);
  Ref outputs = Ref::steal(cpython::evaluate(functionOf(frame), code.get(), 0, slots));
  --cpython::framesLeft(thread);
  if (!outputs)
    return nullptr;
  if (step.op == Op::Step)
    drop(top, step.inputs);
  PyObject **next = keepsInputs ? top : first;
  for (PyObject *output :
       llvm::ArrayRef(as<PyTupleObject>(outputs.get())->ob_item, Py_SIZE(outputs.get())))
    *next++ = Py_XNewRef(output);
  return step.hasResult ? next[-1] : Py_None;
}

} // namespace pvjit::baseline
