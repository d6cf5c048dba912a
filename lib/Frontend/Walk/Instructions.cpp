// The effect on the frame of each instruction that does not jump.
#include "Frontend/Objects/Objects.h"

#include "pvjit/ABI/Limits.h"

namespace pvjit::frontend {
namespace {

using bytecode::Instruction;
using bytecode::NullSlot;
using bytecode::Op;

/// An instruction that is one call of a helper on the top of the stack.
struct GenericRow {
  Op op;
  Helper helper;
  /// It takes `fixed + perArgument * argument` values.
  unsigned fixed;
  unsigned perArgument;
  bool hasResult;
  /// The helper's first input is the instruction's name.
  bool named = false;
  /// The class of its result, if that is certain.
  llvm::StringRef makes;
};

constexpr GenericRow genericRows[] = {

    {Op::DelAttr, Helper::DelAttr, 1, 0, false, true},

    {Op::DeleteGlobal, Helper::DelGlobal, 0, 0, false, true},

    {Op::BuildSet, Helper::Set, 0, 1, true, false, "set"},
    {Op::BuildDict, Helper::Dict, 0, 2, true, false, "dict"},

    {Op::BuildString, Helper::Join, 0, 1, true, false, "str"},
    {Op::ListToTuple, Helper::ListToTuple, 1, 0, true},
    {Op::Convert, Helper::Convert, 1, 0, true},

};

ObjectId nameOf(Emitter &emitter, const Instruction &instruction) {
  return emitter.host.codeName(emitter.frame().function, instruction.argument);
}

void interpretGeneric(Emitter &emitter, const Instruction &instruction) {
  const GenericRow &row =
      *llvm::find_if(genericRows, [&](const GenericRow &r) { return r.op == instruction.op; });
  unsigned count = row.fixed + (row.perArgument * instruction.argument);
  SmallVector<Value> inputs = emitter.top(count);
  if (row.named)
    inputs.insert(inputs.begin(), emitter.known(nameOf(emitter, instruction)));
  Value result = emitter.invoke(row.helper, inputs, instruction.argument);
  if (!row.makes.empty())
    emitter.withClass(result, row.makes);
  emitter.replaceTop(count, row.hasResult ? result : nullptr);
}

/// Adds the top `count` values to the display that is `argument` slots below them.
void addToDisplay(Emitter &emitter, const Instruction &instruction, Helper helper, unsigned count) {
  SmallVector<Value> inputs = emitter.top(count);
  inputs.insert(inputs.begin(), emitter.peek(count + instruction.argument - 1));
  emitter.invoke(helper, inputs);
  emitter.replaceTop(count, nullptr);
}

Value buildTuple(Emitter &emitter, unsigned count) {
  if (count > limits::tupleLength)
    return emitter.invokePure(Helper::Tuple, emitter.top(count));
  if (Value closure = buildClosure(emitter, emitter.top(count)))
    return closure;
  // An exit would build the item once for the tuple and once for the variable that also has it.
  for (Value item : emitter.top(count))
    if (hasIdentity(item.getType()) &&
        (py::isUnallocated(item.getType()) || llvm::count(emitter.liveValues(), item) > 1))
      emitter.materialize(item);
  return emitter.tuple(
      llvm::map_to_vector(emitter.top(count), [&](Value v) { return emitter.shareable(v); }));
}

Value buildKeyedDict(Emitter &emitter, unsigned count) {
  SmallVector<Value> keys = unpack(emitter, emitter.peek(), count);
  SmallVector<Value> inputs;
  for (auto [key, value] : llvm::zip(keys, emitter.top(count + 1)))
    inputs.append({key, value});
  return emitter.withClass(emitter.invoke(Helper::Dict, inputs), "dict");
}

/// From 3.14 a slice may be a constant, alone or in a tuple.
Value literal(Emitter &emitter, ObjectId object) {
  auto isSlice = [&](ObjectId each) { return emitter.host.constant(each).isSlice; };
  Constant constant = emitter.host.constant(object);
  if (!constant.isSlice &&
      (constant.type.kind != ValueType::Tuple || llvm::none_of(constant.items, isSlice)))
    return emitter.valueOf(object);
  auto items =
      llvm::map_to_vector(constant.items, [&](ObjectId item) { return literal(emitter, item); });
  return constant.isSlice ? makeSlice(emitter, items) : emitter.tuple(items);
}

void unpackStar(Emitter &emitter, int argument) {
  Value items = emitter.invoke(Helper::UnpackStar, emitter.peek(), argument);
  unsigned count = (argument & 0xFF) + 1 + (argument >> 8);
  emitter.replaceTop(1, nullptr);
  for (unsigned index = count; index-- > 0;)
    emitter.push(emitter.create<py::TupleItemOp>(items, index));
}

/// CPython runs the instruction alone, on its operands.
void step(Emitter &emitter, Helper helper, unsigned inputs, unsigned outputs,
          bool keepsInputs = false) {
  Value results = emitter.invoke(helper, emitter.top(inputs));
  emitter.replaceTop(keepsInputs ? 0 : inputs, nullptr);
  for (unsigned index = 0; index < outputs; ++index)
    emitter.push(emitter.create<py::TupleItemOp>(results, index));
}

void raise(Emitter &emitter, Helper helper, unsigned count) {
  emitter.invoke(helper, emitter.top(count));
  // It never succeeds, so this state is never used.
  emitter.moveTo(emitter.frame().instruction);
  emitter.exit(ExitReason::Error);
}

} // namespace

void pushCallable(Emitter &emitter, unsigned operandCount, Value value, NullSlot nullSlot) {
  emitter.replaceTop(operandCount, value);
  if (nullSlot == NullSlot::None || !emitter.isReachable())
    return;
  emitter.push(emitter.unbound());
  if (nullSlot == NullSlot::Below)
    std::swap(emitter.frame().slots.back(), emitter.frame().slots.end()[-2]);
}

void interpretSimple(Emitter &emitter, const Instruction &instruction) {
  if (interpretSpeculatively(emitter, instruction))
    return;
  int argument = instruction.argument;

  switch (instruction.op) {
  case Op::Unsupported:
    return emitter.exit(ExitReason::Unsupported);
  case Op::Raise:
    return raise(emitter, Helper::Raise, argument);
  case Op::Reraise:
    return raise(emitter, Helper::Reraise, 1);
  case Op::PushException: {
    Value exception = emitter.box(emitter.pop());
    emitter.push(emitter.act("SwapException", emitter.objectType(), exception, /*takes=*/true));
    return emitter.push(exception);
  }
  case Op::PopException:
    return emitter.drop(emitter.act("SwapException", emitter.objectType(),
                                    emitter.box(emitter.pop()), /*takes=*/true));
  case Op::MatchException:
    return emitter.replaceTop(
        1, emitter.isSame(emitter.invoke(Helper::MatchException, emitter.top(2)), TrueId));
  case Op::EnterWith:
    return step(emitter, Helper::EnterWith, 1, 2);
  case Op::MatchClass:
    return emitter.replaceTop(3, emitter.invoke(Helper::MatchClass, emitter.top(3), argument));
  case Op::GetSpecial:
    return pushCallable(emitter, 1, emitter.invoke(Helper::GetSpecial, emitter.peek(), argument),
                        NullSlot::Above);
  case Op::Step:
  case Op::StepAbove:
    return step(emitter, Helper::Step, instruction.inputs, instruction.outputs,
                instruction.op == Op::StepAbove);
  case Op::MatchFlag:
    if (isa<py::TupleType>(emitter.peek().getType()))
      return emitter.push(emitter.boolean(argument == bytecode::sequenceFlag));
    return emitter.push(
        emitter.test("HasFlag", {emitter.box(emitter.peek()), emitter.integer(argument)}));
  case Op::EndSend:
    return emitter.replaceTop(emitter.frame().code().behaviour.iteratorSlots + 1, emitter.peek());
  case Op::Nop:
    return;
  case Op::Pop:
    return emitter.drop(emitter.pop());
  case Op::Copy: {
    Value &slot = emitter.frame().slots.end()[-argument];
    slot = emitter.shareable(slot);
    return emitter.push(slot);
  }
  case Op::Swap:
    return std::swap(emitter.frame().slots.back(), emitter.frame().slots.end()[-argument]);
  case Op::PushNull:
    return emitter.push(emitter.unbound());
  case Op::LoadConst:
    return emitter.push(
        literal(emitter, emitter.host.codeConstant(emitter.frame().function, argument)));
  case Op::LoadLocal:
    // From 3.13 this is also how a closure is built.
    if (isCell(emitter.frame(), argument))
      return emitter.push(cellOf(emitter, argument));
    // It is read once, and an iterator that is not allocated cannot be in two places.
    if (argument == 0 && emitter.frame().info->isComprehension() &&
        isa<py::LazyType>(emitter.frame().slots[0].getType()))
      return emitter.push(std::exchange(emitter.frame().slots[0], emitter.unbound()));
    return emitter.replaceTop(0, boundLocal(emitter, argument));
  case Op::TakeLocal:
    return emitter.push(std::exchange(emitter.frame().slots[argument], emitter.unbound()));
  case Op::StoreLocal:
    return storeLocal(emitter, argument, emitter.shareable(emitter.pop()));
  case Op::DeleteLocal:
    if (boundLocal(emitter, argument))
      storeLocal(emitter, argument, emitter.unbound());
    return;
  case Op::LoadGlobal:
    return pushCallable(emitter, 0, loadGlobal(emitter, nameOf(emitter, instruction)),
                        instruction.nullSlot);
  case Op::MakeCell:
    return makeCell(emitter, argument);
  case Op::LoadCell:
    return emitter.push(cellOf(emitter, argument));
  case Op::LoadDeref:
    return emitter.replaceTop(0, loadDeref(emitter, argument));
  case Op::StoreDeref:
    storeDeref(emitter, argument, emitter.peek());
    return emitter.replaceTop(1, nullptr);
  case Op::DeleteDeref:
    storeDeref(emitter, argument, nullptr);
    return emitter.replaceTop(0, nullptr);
  case Op::StoreGlobal:
    storeGlobal(emitter, nameOf(emitter, instruction), emitter.peek());
    return emitter.replaceTop(1, nullptr);
  case Op::Is: {
    Value isSame = identical(emitter, emitter.peek(1), emitter.peek());
    return emitter.replaceTop(2, argument != 0 ? emitter.logicalNot(isSame) : isSame);
  }
  case Op::BuildList:
    return emitter.replaceTop(argument, buildList(emitter, emitter.top(argument)));
  case Op::BuildTuple:
    return emitter.replaceTop(argument, buildTuple(emitter, argument));
  case Op::BuildKeyedDict:
    return emitter.replaceTop(argument + 1, buildKeyedDict(emitter, argument));
  case Op::ListAppend:
    emitter.act("Append", nullptr,
                {emitter.box(emitter.peek(argument)), emitter.box(emitter.peek())}, /*takes=*/true);
    return emitter.replaceTop(1, nullptr);
  case Op::ListExtend:
    return addToDisplay(emitter, instruction, Helper::ListExtend, 1);
  case Op::SetAdd:
    return addToDisplay(emitter, instruction, Helper::SetAdd, 1);
  case Op::SetUpdate:
    return addToDisplay(emitter, instruction, Helper::SetUpdate, 1);
  case Op::DictAdd:
    emitter.actOrRaise("SetDictItem", emitter.type<py::IntType>(int64Bound),
                       {emitter.peek(argument + 1), emitter.peek(1), emitter.peek()});
    return emitter.replaceTop(2, nullptr);
  case Op::DictUpdate:
    return addToDisplay(emitter, instruction, Helper::DictUpdate, 1);
  case Op::DictMerge:
    return addToDisplay(emitter, instruction, Helper::DictMerge, 1);
  case Op::Format: {
    unsigned count = (argument & bytecode::formatHasSpec) != 0 ? 2 : 1;
    return emitter.replaceTop(count, emitter.invoke(Helper::Format, emitter.top(count), argument));
  }
  case Op::MakeFunction: {
    unsigned count = 1 + llvm::popcount(unsigned(argument));
    return emitter.replaceTop(count, makeFunction(emitter, argument, emitter.top(count)));
  }
  case Op::SetFunctionAttribute:
    return emitter.replaceTop(2,
                              setFunctionPart(emitter, argument, emitter.peek(1), emitter.peek()));
  case Op::UnpackStar:
    return unpackStar(emitter, argument);
  default:
    return interpretGeneric(emitter, instruction);
  }
}

} // namespace pvjit::frontend
