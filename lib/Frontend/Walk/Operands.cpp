// The instructions whose form depends on the classes of their operands.
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Calls/Calls.h"
#include "Frontend/FrontendTuning.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/Objects/Objects.h"
#include "Speculation.h"
#include "Walk.h"

namespace pvjit::frontend {
namespace {

using bytecode::Instruction;
using bytecode::Op;

void withTop(Emitter &emitter, unsigned count, llvm::function_ref<Value()> result,
             size_t mostCases = tuning::casesPerSite) {
  Speculation::onTop(emitter, count)
      .narrow(
          llvm::to_vector(llvm::seq(count)), [&] { replaceTop(emitter, count, result()); },
          mostCases);
}

Value orElse(Attempt attempt, llvm::function_ref<Value()> otherwise) {
  return attempt ? *attempt : otherwise();
}

/// The top of the stack is a container and a key or `keyCount` bounds. A key of a dict stays an
/// object.
void withSubscript(Emitter &emitter, unsigned keyCount, bool isStore,
                   llvm::function_ref<void(Value, Value)> body) {
  unsigned count = keyCount + (isStore ? 2 : 1), container = isStore ? 1 : 0;
  Speculation speculation = Speculation::onTop(emitter, count);
  speculation.narrow(container, [&] {
    std::optional<ObjectId> type = classOf(emitter, emitter.frames().peek(keyCount));
    SmallVector<unsigned> others;
    if (!type || emitter.host().isSubclass(*type, emitter.host().builtinClass("dict")) != true)
      others = llvm::to_vector(llvm::seq(container + 1, count));
    // Speculate on the stored value too if it may go into an array or bytearray, or is assigned to
    // a slice.
    Type key = emitter.frames().peek().getType();
    if (isStore && (!type || type == emitter.host().builtinClass("bytearray") || keyCount == 2 ||
                    py::isLazy(key, LazyKind::Slice)))
      others.push_back(0);
    speculation.narrow(
        others,
        [&] {
          body(emitter.frames().peek(keyCount), keyCount == 2
                                                    ? makeSlice(emitter, emitter.frames().top(2))
                                                    : emitter.frames().peek());
        },
        tuning::casesPerCall);
  });
}

void getSubscript(Emitter &emitter, unsigned keyCount) {
  withSubscript(emitter, keyCount, /*isStore=*/false, [&](Value container, Value key) {
    Attempt own =
        keyCount == 1 ? callSpecial(emitter, "__getitem__", {container, key}) : std::nullopt;
    replaceTop(emitter, keyCount + 1,
               orElse(own, [&] { return getItem(emitter, container, key); }));
  });
}

void setSubscript(Emitter &emitter, unsigned keyCount) {
  withSubscript(emitter, keyCount, /*isStore=*/true, [&](Value container, Value key) {
    Value value = emitter.frames().peek(keyCount + 1);
    if (keyCount == 2 || !callSpecial(emitter, "__setitem__", {container, key, value}))
      setItem(emitter, container, key, value);
    replaceTop(emitter, keyCount + 2, nullptr);
  });
}

Value comparison(Emitter &emitter, const Instruction &instruction) {
  auto kind = static_cast<Comparison>(instruction.argument);
  Value result = orElse(specialCompare(emitter, kind), [&] {
    return compare(emitter, kind, emitter.frames().peek(1), emitter.frames().peek());
  });
  return result && instruction.extra == 1 ? truthAfterEffect(emitter, result) : result;
}

Value arithmetic(Emitter &emitter, const Instruction &instruction) {
  auto kind = static_cast<BinaryKind>(instruction.argument);
  bool inPlace = instruction.op == Op::InPlace;
  return orElse(specialBinary(emitter, kind, inPlace), [&] {
    return binary(emitter, kind, emitter.frames().peek(1), emitter.frames().peek(), inPlace);
  });
}

/// As in CPython, a variable's string grows where it is. Copying it would take quadratic time.
void arithmeticOrAppend(Emitter &emitter, const Instruction &instruction) {
  const Instruction &next = (&instruction)[1];
  Value text = emitter.frames().peek(1), tail = emitter.frames().peek();
  auto otherwise = [&] { replaceTop(emitter, 2, arithmetic(emitter, instruction)); };
  auto mayBeStr = [&](Value value) {
    return hasClass(emitter, value, "str") ||
           (!classOf(emitter, value) &&
            llvm::any_of(py::alternativesOf(value.getType()), llvm::IsaPred<py::ObjectType>));
  };
  if (BinaryKind(instruction.argument) != BinaryKind::Add || next.op != Op::StoreLocal ||
      emitter.frame().slots[next.argument] != text || !isObject(text) || !mayBeStr(text) ||
      !mayBeStr(tail)) {
    otherwise();
    return;
  }
  bool isCertain = hasClass(emitter, text, "str") && hasClass(emitter, tail, "str");
  choose(
      emitter,
      isCertain ? emitter.ir().boolean(true)
                : callPrimitive(emitter, Primitive::AreStrs, {text, tail}),
      [&] {
        Value longer = callPrimitive(emitter, Primitive::StrAppend, {tail, text});
        emitter.frames().pop();
        emitter.frames().pop();
        emitter.frames().replaceSlot(next.argument, longer);
        emitter.frames().push(longer);
      },
      otherwise);
}

Value getIterator(Emitter &emitter) {
  if (py::isLazy(emitter.frames().peek().getType(), LazyKind::Iterator))
    return emitter.frames().peek();
  const bytecode::Code &code = emitter.frame().code();
  unsigned at = emitter.frame().instruction;
  // A real generator's frame would be given the iterator at a `yield`.
  bool isLooped =
      code.startsLoopAfter(at) && (emitter.frame().generator || !code.yieldsInLoopAfter(at));
  bool isForComprehension =
      code.precedesGenerator(at) ||
      (code.instructions[at + 1].op == Op::Call && isBareFunction(emitter.frames().peek(1)));
  Value sequence =
      isLooped || isForComprehension ? asSequence(emitter, emitter.frames().peek()) : nullptr;
  return sequence ? emitter.ir().lazy(LazyKind::Iterator, 0, {sequence, emitter.ir().integer(0)})
                  : callPrimitive(emitter, Primitive::Iterate, emitter.frames().peek());
}

/// Below the arguments are two slots: a callable and NULL in either order, or a callable and its
/// first argument. `body` is given the callable's slot.
void withCallee(Emitter &emitter, unsigned count, llvm::function_ref<void(size_t)> body) {
  size_t first = emitter.frame().slots.size() - count;
  auto isNull = [&](size_t slot) {
    return isa<py::UnboundType>(emitter.frame().slots[slot].getType());
  };
  splitUnbound(emitter, first, [&] {
    splitUnbound(emitter, first + 1, [&] {
      isNull(first) && isNull(first + 1) ? exitHere(emitter, ExitReason::Error)
                                         : body(isNull(first) ? first + 1 : first);
    });
  });
}

SmallVector<Value> argumentsAfter(Emitter &emitter, size_t callee) {
  return llvm::filter_to_vector(ArrayRef(emitter.frame().slots).drop_front(callee + 1),
                                [](Value value) { return !isa<py::UnboundType>(value.getType()); });
}

Arguments gatherArguments(Emitter &emitter, const Instruction &instruction, size_t callee) {
  Arguments arguments{argumentsAfter(emitter, callee)};
  if (instruction.extra >= 0) {
    arguments.names = emitter.host().codeConstant(emitter.frame().function, instruction.extra);
    std::vector<ObjectId> names = emitter.host().constant(*arguments.names).items;
    for (auto [name, value] : llvm::zip(names, emitter.frames().top(names.size())))
      arguments.keywords.emplace_back(emitter.host().text(name).value_or(""), value);
    arguments.positional.pop_back_n(names.size());
  }
  return arguments;
}

void callWithArguments(Emitter &emitter, const Instruction &instruction) {
  unsigned given = instruction.argument, count = given + 2;
  withCallee(emitter, count, [&](size_t calleeSlot) {
    // A method's receiver is not probed: it is on the stack only in versions that know its class.
    size_t size = emitter.frame().slots.size();
    SmallVector<size_t> slots = {calleeSlot};
    llvm::append_range(slots, llvm::seq(size - given, size));
    Speculation speculation(emitter, slots);
    speculation.narrow(0U, [&] {
      Value callee = emitter.frame().slots[calleeSlot];
      std::optional<Sighting> seen = speculation.callee;
      Value receiver = seen && seen->kind == Sighting::Method
                           ? callPrimitive(emitter, Primitive::Receiver, callee)
                           : nullptr;
      if (receiver)
        callee = emitter.ir().known(seen->object);
      // A call of a Python function was probed with its numbers unboxed, as the dispatcher passed
      // them.
      bool isBuiltin = narrowsArguments(emitter, callee),
           isPython = !isBuiltin && (!knownObject(callee) ||
                                     emitter.host().builtinName(*knownObject(callee)).empty());
      auto inputs = llvm::filter_to_vector(llvm::seq(1U, given + 1), [&](unsigned input) {
        return isBuiltin ||
               (isPython && !emitter.progress().isCold() && speculation.isAlwaysNumeric(input));
      });
      speculation.narrow(
          inputs,
          [&] {
            Arguments arguments = gatherArguments(emitter, instruction, calleeSlot);
            if (!seen || seen->kind != Sighting::Function ||
                !callPythonFunction(emitter, {seen->object, callee}, arguments, count))
              call(emitter, callee, receiver ? arguments.after(receiver) : arguments, count);
          },
          tuning::casesPerCall);
    });
  });
}

void callUnpacked(Emitter &emitter, bool hasKeywords) {
  unsigned count = hasKeywords ? 4 : 3;
  withCallee(emitter, count, [&](size_t calleeSlot) {
    Value callee = emitter.frame().slots[calleeSlot];
    SmallVector<Value> operands = argumentsAfter(emitter, calleeSlot);
    if (!hasKeywords && isa<py::TupleType>(operands[0].getType())) {
      call(emitter, callee, {fieldsOf(emitter, operands[0])}, count);
      return;
    }
    operands.insert(operands.begin(), callee);
    replaceTop(emitter, count, callPrimitive(emitter, Primitive::CallUnpacked, operands));
  });
}

} // namespace

Value truthOfTop(Emitter &emitter) {
  Value original = emitter.frames().peek();
  size_t slot = emitter.frame().slots.size() - 1;
  Speculation::onTop(emitter, 1).narrow(0U, [&] {
    Value condition = truth(emitter, emitter.frames().peek());
    if (isObject(original))
      emitter.frames().replaceSlot(slot, original);
    emitter.frames().push(condition);
  });
  return emitter.ir().isReachable() ? emitter.frames().pop() : nullptr;
}

bool interpretSpeculatively(Emitter &emitter, const Instruction &instruction) {
  int argument = instruction.argument;
  auto name = [&] { return emitter.host().codeName(emitter.frame().function, argument); };
  switch (instruction.op) {
  case Op::Unary:
    withTop(emitter, 1, [&] {
      auto kind = static_cast<UnaryKind>(argument);
      Attempt own = callSpecial(emitter, "__" + stringifyUnaryKind(kind).lower() + "__",
                                emitter.frames().peek());
      return orElse(own, [&] { return unary(emitter, kind, emitter.frames().peek()); });
    });
    break;
  case Op::Not:
  case Op::ToBool:
    if (Value condition = truthOfTop(emitter))
      replaceTop(emitter, 1,
                 instruction.op == Op::Not ? logicalNot(emitter, condition) : condition);
    break;
  case Op::Binary:
  case Op::InPlace:
    Speculation::onTop(emitter, 2).narrow({0, 1}, [&] {
      arithmeticOrAppend(emitter, instruction);
    });
    break;
  case Op::Compare:
    withTop(emitter, 2, [&] { return comparison(emitter, instruction); });
    break;
  case Op::Contains: {
    Speculation speculation = Speculation::onTop(emitter, 2);
    speculation.narrow(1U, [&] {
      bool comparesItems = isa<py::TupleType>(emitter.frames().peek().getType()) ||
                           hasClass(emitter, emitter.frames().peek(), "str");
      speculation.narrow(comparesItems ? ArrayRef<unsigned>(0U) : ArrayRef<unsigned>(), [&] {
        Value found = contains(emitter, emitter.frames().peek(), emitter.frames().peek(1));
        replaceTop(emitter, 2, argument != 0 ? logicalNot(emitter, found) : found);
      });
    });
    break;
  }
  case Op::GetItem:
  case Op::GetSlice:
    getSubscript(emitter, instruction.op == Op::GetSlice ? 2 : 1);
    break;
  case Op::SetItem:
  case Op::SetSlice:
    setSubscript(emitter, instruction.op == Op::SetSlice ? 2 : 1);
    break;
  case Op::DelItem:
    Speculation::onTop(emitter, 2).narrow(0U, [&] {
      if (!applySlot(emitter, "__delitem__", emitter.frames().top(2)))
        callPrimitive(emitter, Primitive::DelItem, emitter.frames().top(2));
      replaceTop(emitter, 2, nullptr);
    });
    break;
  case Op::BuildSlice:
    withTop(
        emitter, argument, [&] { return makeSlice(emitter, emitter.frames().top(argument)); }, 1);
    break;
  case Op::GetAttr:
    Speculation::onTop(emitter, 1).narrow(0U, [&] {
      if (!getKnownAttribute(emitter, name(), instruction.nullSlot))
        pushCallable(emitter, 1, getAttribute(emitter, emitter.frames().peek(), name()),
                     instruction.nullSlot);
    });
    break;
  case Op::SetAttr:
    Speculation::onTop(emitter, 1).narrow(0U, [&] {
      if (setKnownAttribute(emitter, name()))
        return;
      callPrimitive(
          emitter, Primitive::SetAttr,
          {emitter.ir().known(name()), emitter.frames().peek(1), emitter.frames().peek()});
      replaceTop(emitter, 2, nullptr);
    });
    break;
  case Op::GetSuperAttr:
    Speculation::onTop(emitter, 3).narrow({1, 2}, [&] {
      getSuperAttribute(emitter, name(), instruction.nullSlot);
    });
    break;
  case Op::Unpack:
    Speculation::onTop(emitter, 1).narrow(0U, [&] {
      SmallVector<Value> items = unpack(emitter, emitter.frames().peek(), argument);
      replaceTop(emitter, 1, nullptr);
      for (Value item : llvm::reverse(items))
        emitter.frames().push(item);
    });
    break;
  case Op::GetLength:
    Speculation::onTop(emitter, 1)
        .narrow(0U, [&] { emitter.frames().push(lengthOf(emitter, emitter.frames().peek())); }, 1);
    break;
  case Op::GetIter:
    // The iterators of two classes could not be merged.
    if (argument != 0)
      replaceTop(emitter, 1, callPrimitive(emitter, Primitive::Delegate, emitter.frames().peek()));
    else if (!isInlinedGenerator(emitter.frames().peek()))
      withTop(emitter, 1, [&] { return getIterator(emitter); }, 1);
    if (emitter.ir().isReachable() && emitter.frame().code().behaviour.iteratorSlots > 1)
      emitter.frames().push(emitter.ir().unbound());
    break;
  case Op::Call:
    if (!callSuperMethod(emitter))
      callWithArguments(emitter, instruction);
    break;
  case Op::CallUnpacked:
    callUnpacked(emitter, (argument & 1) != 0);
    break;
  default:
    return false;
  }
  return true;
}

} // namespace pvjit::frontend
