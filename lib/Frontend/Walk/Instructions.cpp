// The effect on the frame of each instruction that does not jump.
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Builtins/Builtins.h"
#include "Frontend/Calls/Calls.h"
#include "Frontend/Objects/Objects.h"
#include "Walk.h"
#include "pvjit/ABI/Limits.h"

namespace pvjit::frontend {
namespace {

using bytecode::Instruction;
using bytecode::NullSlot;
using bytecode::Op;

/// An instruction that is one call of a primitive on the top of the stack.
struct GenericRow {
  Op op;
  Primitive primitive;
  /// It takes `fixed + perArgument * argument` values.
  unsigned fixed;
  unsigned perArgument;
  bool hasResult;
  /// The primitive's first input is the instruction's name.
  bool named = false;
};

constexpr GenericRow genericRows[] = {

    {Op::DelAttr, Primitive::DelAttr, 1, 0, false, true},

    {Op::DeleteGlobal, Primitive::DelGlobal, 0, 0, false, true},

    {Op::BuildSet, Primitive::Set, 0, 1, true},
    {Op::BuildDict, Primitive::Dict, 0, 2, true},

    {Op::BuildString, Primitive::Join, 0, 1, true},
    {Op::ListToTuple, Primitive::ListToTuple, 1, 0, true},
    {Op::Convert, Primitive::Convert, 1, 0, true},

};

ObjectId nameOf(Emitter &emitter, const Instruction &instruction) {
  return emitter.host().codeName(emitter.frame().function, instruction.argument);
}

void interpretGeneric(Emitter &emitter, const Instruction &instruction) {
  const GenericRow &row =
      *llvm::find_if(genericRows, [&](const GenericRow &r) { return r.op == instruction.op; });
  unsigned count = row.fixed + (row.perArgument * instruction.argument);
  SmallVector<Value> inputs = emitter.frames().top(count);
  if (row.named)
    inputs.insert(inputs.begin(), emitter.ir().known(nameOf(emitter, instruction)));
  bool takesArgument = !infoOf(row.primitive).takesObjectAt(0);
  Value result =
      callPrimitive(emitter, row.primitive,
                    takesArgument ? withDetail(emitter, instruction.argument, inputs) : inputs);
  replaceTop(emitter, count, row.hasResult ? result : nullptr);
}

/// Adds the top `count` values to the display that is `argument` slots below them.
void addToDisplay(Emitter &emitter, const Instruction &instruction, Primitive primitive,
                  unsigned count) {
  SmallVector<Value> inputs = emitter.frames().top(count);
  inputs.insert(inputs.begin(), emitter.frames().peek(count + instruction.argument - 1));
  callPrimitive(emitter, primitive, inputs);
  replaceTop(emitter, count, nullptr);
}

Value buildTuple(Emitter &emitter, unsigned count) {
  if (count > limits::tupleLength)
    return callQuietly(emitter, Primitive::Tuple, emitter.frames().top(count));
  if (Value closure = buildClosure(emitter, emitter.frames().top(count)))
    return closure;
  // An exit would build the item once for the tuple and once for the variable that also has it.
  for (Value item : emitter.frames().top(count))
    if (hasIdentity(item.getType()) &&
        (py::isUnallocated(item.getType()) || llvm::count(emitter.frames().liveValues(), item) > 1))
      materialize(emitter, item);
  return emitter.ir().tuple(llvm::map_to_vector(emitter.frames().top(count),
                                                [&](Value v) { return shareable(emitter, v); }));
}

bool suitsBareList(Value item) {
  return isBareList(item) || isArray(item) ||
         llvm::all_of(py::alternativesOf(item.getType()), py::isNumber);
}

/// The list in `np.array([x, y, z])` need never exist.
Value buildDisplay(Emitter &emitter, unsigned count) {
  if (count > limits::listedElements || !llvm::all_of(emitter.frames().top(count), suitsBareList) ||
      !isInCallOfBuiltin(emitter))
    return buildList(emitter, emitter.frames().top(count));
  // As for a tuple.
  for (Value item : emitter.frames().top(count))
    if (hasIdentity(item.getType()) && llvm::count(emitter.frames().liveValues(), item) > 1)
      materialize(emitter, item);
  return emitter.ir().lazy(LazyKind::List, 0, emitter.frames().top(count));
}

/// A display of constants is an empty list that is extended by a tuple.
bool extendBareList(Emitter &emitter, int depth) {
  Value list = emitter.frames().peek(depth), items = emitter.frames().peek();
  if (depth != 1 || !isBareList(list) || !py::fieldsOf(list.getType()).empty() ||
      !isa<py::TupleType>(items.getType()) ||
      !llvm::all_of(py::fieldsOf(items.getType()), py::isNumber))
    return false;
  replaceTop(emitter, 2, emitter.ir().lazy(LazyKind::List, 0, fieldsOf(emitter, items)));
  return true;
}

Value buildKeyedDict(Emitter &emitter, unsigned count) {
  SmallVector<Value> keys = unpack(emitter, emitter.frames().peek(), count);
  SmallVector<Value> inputs;
  for (auto [key, value] : llvm::zip(keys, emitter.frames().top(count + 1)))
    inputs.append({key, value});
  return callPrimitive(emitter, Primitive::Dict, inputs);
}

/// From 3.14 a slice may be a constant, alone or in a tuple.
Value literal(Emitter &emitter, ObjectId object) {
  auto isSlice = [&](ObjectId each) { return emitter.host().constant(each).isSlice; };
  Constant constant = emitter.host().constant(object);
  if (!constant.isSlice &&
      (constant.type.kind != ValueType::Tuple || llvm::none_of(constant.items, isSlice)))
    return valueOf(emitter, object);
  auto items =
      llvm::map_to_vector(constant.items, [&](ObjectId item) { return literal(emitter, item); });
  return constant.isSlice ? makeSlice(emitter, items) : emitter.ir().tuple(items);
}

void unpackStar(Emitter &emitter, int argument) {
  Value items = callPrimitive(emitter, Primitive::UnpackStar,
                              {emitter.ir().integer(argument), emitter.frames().peek()});
  unsigned count = (argument & 0xFF) + 1 + (argument >> 8);
  replaceTop(emitter, 1, nullptr);
  for (unsigned index = count; index-- > 0;)
    emitter.frames().push(emitter.create<py::TupleItemOp>(items, index));
}

/// CPython runs the instruction alone, on its operands.
void step(Emitter &emitter, Primitive primitive, unsigned inputs, unsigned outputs,
          bool keepsInputs = false) {
  Value results = callPrimitive(emitter, primitive, emitter.frames().top(inputs));
  replaceTop(emitter, keepsInputs ? 0 : inputs, nullptr);
  for (unsigned index = 0; index < outputs; ++index)
    emitter.frames().push(emitter.create<py::TupleItemOp>(results, index));
}

void swapWithTop(Emitter &emitter, int depth) {
  auto &slots = emitter.frames().edit().slots;
  std::swap(slots.back(), slots.end()[-depth]);
}

void raise(Emitter &emitter, Primitive primitive, unsigned count) {
  callPrimitive(emitter, primitive, emitter.frames().top(count));
  // The primitive always fails, so this exit only ends the block and is never taken.
  emitter.moveTo(emitter.frame().instruction);
  exitHere(emitter, ExitReason::Error);
}

} // namespace

void pushCallable(Emitter &emitter, unsigned operandCount, Value value, NullSlot nullSlot) {
  replaceTop(emitter, operandCount, value);
  if (nullSlot == NullSlot::None || !emitter.ir().isReachable())
    return;
  emitter.frames().push(emitter.ir().unbound());
  if (nullSlot == NullSlot::Below)
    swapWithTop(emitter, 2);
}

void interpretSimple(Emitter &emitter, const Instruction &instruction) {
  if (interpretSpeculatively(emitter, instruction))
    return;
  int argument = instruction.argument;

  switch (instruction.op) {
  case Op::Unsupported:
    return leaveRestToCPython(emitter, ExitReason::Unsupported);
  case Op::Raise:
    return raise(emitter, Primitive::Raise, argument);
  case Op::Reraise:
    return raise(emitter, Primitive::Reraise, 1);
  case Op::PushException: {
    Value exception = box(emitter, emitter.frames().pop());
    emitter.frames().push(callPrimitive(emitter, Primitive::SwapException, exception));
    return emitter.frames().push(exception);
  }
  case Op::PopException:
    return drop(emitter, callPrimitive(emitter, Primitive::SwapException, emitter.frames().pop()));
  case Op::MatchException:
    return replaceTop(emitter, 1,
                      status(emitter, Primitive::MatchException, emitter.frames().top(2)));
  case Op::EnterWith:
    return step(emitter, Primitive::EnterWith, 1, 2);
  case Op::MatchClass:
    return replaceTop(emitter, 3,
                      callPrimitive(emitter, Primitive::MatchClass,
                                    withDetail(emitter, argument, emitter.frames().top(3))));
  case Op::GetSpecial:
    return pushCallable(emitter, 1,
                        callPrimitive(emitter, Primitive::GetSpecial,
                                      {emitter.ir().integer(argument), emitter.frames().peek()}),
                        NullSlot::Above);
  case Op::Step:
  case Op::StepAbove:
    return step(emitter, Primitive::Step, instruction.inputs, instruction.outputs,
                instruction.op == Op::StepAbove);
  case Op::MatchFlag:
    if (isa<py::TupleType>(emitter.frames().peek().getType()))
      return emitter.frames().push(emitter.ir().boolean(argument == bytecode::sequenceFlag));
    return emitter.frames().push(callPrimitive(
        emitter, Primitive::HasFlag, {emitter.frames().peek(), emitter.ir().integer(argument)}));
  case Op::EndSend:
    return replaceTop(emitter, emitter.frame().code().behaviour.iteratorSlots + 1,
                      emitter.frames().peek());
  case Op::Nop:
    return;
  case Op::Pop:
    return drop(emitter, emitter.frames().pop());
  case Op::Copy: {
    Value copied = shareable(emitter, emitter.frames().peek(argument - 1));
    emitter.frames().replaceSlot(emitter.frame().slots.size() - argument, copied);
    return emitter.frames().push(copied);
  }
  case Op::Swap:
    return swapWithTop(emitter, argument);
  case Op::PushNull:
    return emitter.frames().push(emitter.ir().unbound());
  case Op::LoadConst:
    return emitter.frames().push(
        literal(emitter, emitter.host().codeConstant(emitter.frame().function, argument)));
  case Op::LoadLocal:
    // From 3.13 this is also how a closure is built.
    if (isCell(emitter.frame(), argument))
      return emitter.frames().push(cellOf(emitter, argument));
    // A comprehension reads its iterator once. Move it out, since an unallocated iterator cannot be
    // in two slots.
    if (argument == 0 && emitter.frame().info->isComprehension() &&
        isa<py::LazyType>(emitter.frame().slots[0].getType()))
      return emitter.frames().push(emitter.frames().replaceSlot(0, emitter.ir().unbound()));
    return replaceTop(emitter, 0, boundLocal(emitter, argument));
  case Op::TakeLocal:
    return emitter.frames().push(emitter.frames().replaceSlot(argument, emitter.ir().unbound()));
  case Op::StoreLocal:
    return storeLocal(emitter, argument, shareable(emitter, emitter.frames().pop()));
  case Op::DeleteLocal:
    if (boundLocal(emitter, argument))
      storeLocal(emitter, argument, emitter.ir().unbound());
    return;
  case Op::LoadGlobal:
    return pushCallable(emitter, 0, loadGlobal(emitter, nameOf(emitter, instruction)),
                        instruction.nullSlot);
  case Op::MakeCell:
    return makeCell(emitter, argument);
  case Op::LoadCell:
    return emitter.frames().push(cellOf(emitter, argument));
  case Op::LoadDeref:
    return replaceTop(emitter, 0, loadDeref(emitter, argument));
  case Op::StoreDeref:
    storeDeref(emitter, argument, emitter.frames().peek());
    return replaceTop(emitter, 1, nullptr);
  case Op::DeleteDeref:
    storeDeref(emitter, argument, nullptr);
    return replaceTop(emitter, 0, nullptr);
  case Op::StoreGlobal:
    storeGlobal(emitter, nameOf(emitter, instruction), emitter.frames().peek());
    return replaceTop(emitter, 1, nullptr);
  case Op::Is: {
    Value same = identical(emitter, emitter.frames().peek(1), emitter.frames().peek());
    return replaceTop(emitter, 2, argument != 0 ? logicalNot(emitter, same) : same);
  }
  case Op::BuildList:
    return replaceTop(emitter, argument, buildDisplay(emitter, argument));
  case Op::BuildTuple:
    return replaceTop(emitter, argument, buildTuple(emitter, argument));
  case Op::BuildKeyedDict:
    return replaceTop(emitter, argument + 1, buildKeyedDict(emitter, argument));
  case Op::ListAppend:
    callPrimitive(emitter, Primitive::Append,
                  {emitter.frames().peek(argument), emitter.frames().peek()});
    return replaceTop(emitter, 1, nullptr);
  case Op::ListExtend:
    if (extendBareList(emitter, argument))
      return;
    return addToDisplay(emitter, instruction, Primitive::ListExtend, 1);
  case Op::SetAdd:
    return addToDisplay(emitter, instruction, Primitive::SetAdd, 1);
  case Op::SetUpdate:
    return addToDisplay(emitter, instruction, Primitive::SetUpdate, 1);
  case Op::DictAdd:
    callPrimitive(
        emitter, Primitive::SetDictItem,
        {emitter.frames().peek(argument + 1), emitter.frames().peek(1), emitter.frames().peek()});
    return replaceTop(emitter, 2, nullptr);
  case Op::DictUpdate:
    return addToDisplay(emitter, instruction, Primitive::DictUpdate, 1);
  case Op::DictMerge:
    return addToDisplay(emitter, instruction, Primitive::DictMerge, 1);
  case Op::Format: {
    unsigned count = (argument & bytecode::formatHasSpec) != 0 ? 2 : 1;
    return replaceTop(emitter, count,
                      callPrimitive(emitter, Primitive::Format,
                                    withDetail(emitter, argument, emitter.frames().top(count))));
  }
  case Op::MakeFunction: {
    unsigned count = 1 + llvm::popcount(unsigned(argument));
    return replaceTop(emitter, count, makeFunction(emitter, argument, emitter.frames().top(count)));
  }
  case Op::SetFunctionAttribute:
    return replaceTop(
        emitter, 2,
        setFunctionPart(emitter, argument, emitter.frames().peek(1), emitter.frames().peek()));
  case Op::UnpackStar:
    return unpackStar(emitter, argument);
  default:
    return interpretGeneric(emitter, instruction);
  }
}

} // namespace pvjit::frontend
