// The effect on the frame of each instruction that does not jump.
#include "Semantics.h"

#include "pvjit/ABI/Limits.h"

#include <fmt/format.h>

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
};

constexpr GenericRow genericRows[] = {
    {Op::DelItem, Helper::DelItem, 2, 0, false},
    {Op::SetAttr, Helper::SetAttr, 2, 0, false, true},
    {Op::DelAttr, Helper::DelAttr, 1, 0, false, true},
    {Op::StoreGlobal, Helper::SetGlobal, 1, 0, false, true},
    {Op::DeleteGlobal, Helper::DelGlobal, 0, 0, false, true},
    {Op::BuildList, Helper::List, 0, 1, true},
    {Op::BuildSet, Helper::Set, 0, 1, true},
    {Op::BuildDict, Helper::Dict, 0, 2, true},

    {Op::BuildString, Helper::Join, 0, 1, true},
    {Op::ListToTuple, Helper::ListToTuple, 1, 0, true},
    {Op::Convert, Helper::Convert, 1, 0, true},
    {Op::SetFunctionAttribute, Helper::FunctionAttribute, 2, 0, true},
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
  emitter.replaceTop(count, row.hasResult ? result : nullptr);
}

/// Adds the top `count` values to the display that is `argument` slots below them.
void addToDisplay(Emitter &emitter, const Instruction &instruction, Helper helper, unsigned count) {
  SmallVector<Value> inputs = emitter.top(count);
  inputs.insert(inputs.begin(), emitter.peek(count + instruction.argument - 1));
  emitter.invoke(helper, inputs);
  emitter.replaceTop(count, nullptr);
}

void pushCallable(Emitter &emitter, unsigned operandCount, Value value, NullSlot nullSlot) {
  emitter.replaceTop(operandCount, nullSlot == NullSlot::Below ? emitter.unbound() : nullptr);
  emitter.push(value);
  if (nullSlot == NullSlot::Above)
    emitter.push(emitter.unbound());
}

/// The local's value, on a path where it is bound. Null if there is none.
Value boundLocal(Emitter &emitter, unsigned local) {
  Value value = emitter.frame().slots[local];
  if (!llvm::any_of(py::alternativesOf(value.getType()), llvm::IsaPred<py::UnboundType>))
    return value;
  value = emitter.split(value, [&](ArrayRef<Value> narrowed) {
    if (isa<py::UnboundType>(narrowed[0].getType()))
      emitter.exit(ExitReason::Error);
    return narrowed[0];
  });
  return emitter.isReachable() ? emitter.frame().slots[local] = value : nullptr;
}

void storeLocal(Emitter &emitter, unsigned local, Value value) {
  emitter.drop(std::exchange(emitter.frame().slots[local], value));
  if (!isa<py::UnboundType>(value.getType()) && !knownObject(value))
    emitter.remark(Remark::Type, fmt::format("{}: {}", emitter.frame().info->localNames[local],
                                             py::toValueType(value.getType()).str()));
}

Value cellOf(Emitter &emitter, unsigned local) {
  unsigned firstFree = emitter.frame().info->firstFreeVariable;
  if (local < firstFree)
    return emitter.frame().slots[local];
  return emitter.invokePure(Helper::FreeCell, {}, int(local - firstFree));
}

Value loadDeref(Emitter &emitter, unsigned local) {
  const Frame &frame = emitter.frame();
  if (unsigned firstFree = frame.info->firstFreeVariable; local >= firstFree)
    if (Value value =
            boundValue(emitter, emitter.host.freeVariable(frame.function, local - firstFree)))
      return value;
  return emitter.invokePure(Helper::GetCell, cellOf(emitter, local));
}

void makeCell(Emitter &emitter, unsigned local) {
  Value initial = emitter.frame().slots[local];
  bool isEmpty = isa<py::UnboundType>(initial.getType());
  emitter.frame().slots[local] =
      emitter.invoke(Helper::NewCell, isEmpty ? ArrayRef<Value>() : initial);
}

Value loadGlobal(Emitter &emitter, ObjectId name) {
  Value value = boundValue(emitter, emitter.host.global(emitter.frame().function, name));
  return value ? value : emitter.invoke(Helper::GetGlobal, emitter.known(name));
}

Value buildTuple(Emitter &emitter, unsigned count) {
  if (count > limits::tupleLength)
    return emitter.invokePure(Helper::Tuple, emitter.top(count));
  // An exit would build the item once for the tuple and once for the variable that also has it.
  emitter.forgetDeadLocals();
  for (Value item : emitter.top(count))
    if (llvm::count(emitter.flatten(), item) > 1)
      emitter.materialize(item);
  return emitter.tuple(
      llvm::map_to_vector(emitter.top(count), [&](Value v) { return emitter.shareable(v); }));
}

Value buildKeyedDict(Emitter &emitter, unsigned count) {
  SmallVector<Value> keys = unpack(emitter, emitter.peek(), count);
  SmallVector<Value> inputs;
  for (auto [key, value] : llvm::zip(keys, emitter.top(count + 1)))
    inputs.append({key, value});
  return emitter.invoke(Helper::Dict, inputs);
}

void replaceWithItems(Emitter &emitter, ArrayRef<Value> items) {
  emitter.replaceTop(1, nullptr);
  for (Value item : llvm::reverse(items))
    emitter.push(item);
}

void unpackStar(Emitter &emitter, int argument) {
  Value items = emitter.invoke(Helper::UnpackStar, emitter.peek(), argument);
  unsigned count = (argument & 0xFF) + 1 + (argument >> 8);
  replaceWithItems(emitter, llvm::map_to_vector(llvm::seq(count), [&](unsigned index) -> Value {
                     return emitter.create<py::TupleItemOp>(items, index);
                   }));
}

Value getIterator(Emitter &emitter, Value iterable) {
  Value sequence = asSequence(emitter, iterable);
  // A generator expression hands its iterator to a call instead of looping over it.
  if (!sequence || !emitter.frame().code().startsLoopAfter(emitter.frame().instruction))
    return emitter.invoke(Helper::Iter, iterable);
  return emitter.lazy(LazyKind::Iterator, 0, {sequence, emitter.integer(0)});
}

/// Below the arguments are two slots: a callable and NULL in either order, or a callable and its
/// first argument.
Value takeCallee(SmallVector<Value> &operands) {
  llvm::erase_if(operands, [](Value value) { return isa<py::UnboundType>(value.getType()); });
  Value callee = operands.front();
  operands.erase(operands.begin());
  return callee;
}

void callWithArguments(Emitter &emitter, const Instruction &instruction) {
  unsigned count = instruction.argument + 2;
  Arguments arguments{emitter.top(count)};
  Value callee = takeCallee(arguments.positional);
  if (instruction.extra >= 0) {
    arguments.names = emitter.host.codeConstant(emitter.frame().function, instruction.extra);
    std::vector<ObjectId> names = emitter.host.constant(*arguments.names).items;
    for (auto [name, value] : llvm::zip(names, emitter.top(names.size())))
      arguments.keywords.emplace_back(emitter.host.text(name).value_or(""), value);
    arguments.positional.pop_back_n(names.size());
  }
  call(emitter, callee, arguments, count);
}

void callUnpacked(Emitter &emitter, bool hasKeywords) {
  unsigned count = hasKeywords ? 4 : 3;
  SmallVector<Value> operands = emitter.top(count);
  Value callee = takeCallee(operands);
  if (!hasKeywords && isa<py::TupleType>(operands[0].getType())) {
    call(emitter, callee, {emitter.fields(operands[0])}, count);
    return;
  }
  operands.insert(operands.begin(), callee);
  emitter.replaceTop(count, emitter.invoke(Helper::CallUnpacked, operands));
}

Value comparison(Emitter &emitter, const Instruction &instruction) {
  Value result = compare(emitter, static_cast<Comparison>(instruction.argument), emitter.peek(1),
                         emitter.peek());
  return instruction.extra == 1 ? truth(emitter, result) : result;
}

} // namespace

void interpretSimple(Emitter &emitter, const Instruction &instruction) {
  int argument = instruction.argument;
  auto negatedIfAsked = [&](Value v) { return argument != 0 ? emitter.logicalNot(v) : v; };
  auto slice = [&] { return makeSlice(emitter, emitter.top(2)); };
  auto invokeOnTop = [&](Helper helper, unsigned count) {
    emitter.replaceTop(count, emitter.invoke(helper, emitter.top(count), argument));
  };

  switch (instruction.op) {
  case Op::Unsupported:
    return emitter.exit(ExitReason::Unsupported);
  case Op::Raise:
    return emitter.exit(ExitReason::Error);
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
        emitter.valueOf(emitter.host.codeConstant(emitter.frame().function, argument)));
  case Op::LoadLocal:
    // From 3.13 this is also how a closure is built.
    if (unsigned(argument) >= emitter.frame().info->firstFreeVariable)
      return emitter.push(cellOf(emitter, argument));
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
    return emitter.push(loadDeref(emitter, argument));
  case Op::StoreDeref:
    emitter.invoke(Helper::SetCell, {cellOf(emitter, argument), emitter.peek()});
    return emitter.replaceTop(1, nullptr);
  case Op::Unary:
    return emitter.replaceTop(1, unary(emitter, static_cast<UnaryKind>(argument), emitter.peek()));
  case Op::Not:
    return emitter.replaceTop(1, emitter.logicalNot(truth(emitter, emitter.peek())));
  case Op::ToBool:
    return emitter.replaceTop(1, truth(emitter, emitter.peek()));
  case Op::Binary:
  case Op::InPlace:
    return emitter.replaceTop(2, binary(emitter, static_cast<BinaryKind>(argument), emitter.peek(1),
                                        emitter.peek(), instruction.op == Op::InPlace));
  case Op::Compare:
    return emitter.replaceTop(2, comparison(emitter, instruction));
  case Op::Is:
    return emitter.replaceTop(2,
                              negatedIfAsked(identical(emitter, emitter.peek(1), emitter.peek())));
  case Op::Contains:
    return emitter.replaceTop(2,
                              negatedIfAsked(contains(emitter, emitter.peek(), emitter.peek(1))));
  case Op::GetItem:
    return emitter.replaceTop(2, getItem(emitter, emitter.peek(1), emitter.peek()));
  case Op::SetItem:
    setItem(emitter, emitter.peek(1), emitter.peek(), emitter.peek(2));
    return emitter.replaceTop(3, nullptr);
  case Op::GetSlice:
    return emitter.replaceTop(3, getItem(emitter, emitter.peek(2), slice()));
  case Op::SetSlice:
    setItem(emitter, emitter.peek(2), slice(), emitter.peek(3));
    return emitter.replaceTop(4, nullptr);
  case Op::GetAttr:
    return pushCallable(emitter, 1,
                        getAttribute(emitter, emitter.peek(), nameOf(emitter, instruction)),
                        instruction.nullSlot);
  case Op::BuildSlice:
    return emitter.replaceTop(argument, makeSlice(emitter, emitter.top(argument)));
  case Op::BuildTuple:
    return emitter.replaceTop(argument, buildTuple(emitter, argument));
  case Op::BuildKeyedDict:
    return emitter.replaceTop(argument + 1, buildKeyedDict(emitter, argument));
  case Op::ListAppend:
    return addToDisplay(emitter, instruction, Helper::ListAppend, 1);
  case Op::ListExtend:
    return addToDisplay(emitter, instruction, Helper::ListExtend, 1);
  case Op::SetAdd:
    return addToDisplay(emitter, instruction, Helper::SetAdd, 1);
  case Op::SetUpdate:
    return addToDisplay(emitter, instruction, Helper::SetUpdate, 1);
  case Op::DictAdd:
    return addToDisplay(emitter, instruction, Helper::SetItem, 2);
  case Op::DictUpdate:
    return addToDisplay(emitter, instruction, Helper::DictUpdate, 1);
  case Op::DictMerge:
    return addToDisplay(emitter, instruction, Helper::DictMerge, 1);
  case Op::Format:
    return invokeOnTop(Helper::Format, (argument & bytecode::formatHasSpec) != 0 ? 2 : 1);
  case Op::MakeFunction:
    return invokeOnTop(Helper::Function, 1 + llvm::popcount(unsigned(argument)));
  case Op::Unpack:
    return replaceWithItems(emitter, unpack(emitter, emitter.peek(), argument));
  case Op::UnpackStar:
    return unpackStar(emitter, argument);
  case Op::GetIter:
    return emitter.replaceTop(1, getIterator(emitter, emitter.peek()));
  case Op::Call:
    return callWithArguments(emitter, instruction);
  case Op::CallUnpacked:
    return callUnpacked(emitter, (argument & 1) != 0);
  default:
    return interpretGeneric(emitter, instruction);
  }
}

} // namespace pvjit::frontend
