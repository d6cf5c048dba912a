// Methods of the builtin containers and of str, and the functions that work on them.
#include "Builtins.h"
#include "Frontend/Objects/Objects.h"

namespace pvjit::frontend {
namespace {

SmallVector<Value> boxed(const BuiltinCall &call) {
  return llvm::map_to_vector(call.arguments, [&](Value value) { return call.emitter.box(value); });
}

/// What `detail` promises of the result.
enum Result : uint8_t { Any, Str, List, Bool, Size };

Value inert(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  bool isExact = emitter.hasClass(call[0], "str");
  Value result = call.inert();
  switch (call.row.detail) {
  case Str:
    return isExact ? emitter.withClass(result, "str") : result;
  case List:
    return emitter.withClass(result, "list");
  case Bool:
    return emitter.isSame(result, TrueId);
  case Size:
    return emitter.read("IntValue", emitter.type<py::IntType>(smallIntBound), result);
  default:
    return result;
  }
}

Value testCharacters(const BuiltinCall &call) {
  return call.emitter.test(call.row.symbol, boxed(call));
}

Value strip(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!call[1] || !emitter.hasClass(call[0], "str") || !emitter.hasClass(call[1], "str"))
    return inert(call);
  return emitter.withClass(emitter.make("StrStrip", emitter.objectType(), boxed(call)), "str");
}

/// A primitive that is given the method first, for the cases that it leaves to CPython.
Value direct(const BuiltinCall &call) {
  SmallVector<Value> inputs = {call.callee};
  llvm::append_range(inputs, call.arguments);
  // The marker stands for an argument that was left out.
  inputs.resize(call.row.allowed + 1, call.emitter.known(ExhaustedId));
  return call.emitter.actOrRaise(call.row.symbol, call.emitter.objectType(), inputs);
}

Value get(const BuiltinCall &call) {
  Value value = dictGet(call.emitter, call[0], call[1], call[2] ? call[2] : call.emitter.none());
  return value ? value : direct(call);
}

Value join(const BuiltinCall &call) {
  bool isExact = call.emitter.hasClass(call[0], "str");
  return isExact ? call.emitter.withClass(direct(call), "str") : direct(call);
}

Value split(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (call[2])
    return inert(call);
  return emitter.withClass(
      emitter.actOrRaise("StrSplit", emitter.objectType(),
                         {call.callee, call[0], call[1] ? call[1] : emitter.known(ExhaustedId)}),
      "list");
}

Value append(const BuiltinCall &call) {
  call.emitter.act("Append", nullptr, boxed(call), /*takes=*/true);
  return call.emitter.none();
}

Value pop(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (call[1] || emitter.expectsFailure())
    return inert(call);
  emitter.expect(isPositive(emitter, containerLength(emitter, Container::List, call[0])));
  return emitter.act("Pop", emitter.objectType(), boxed(call));
}

Value isInstance(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> bases =
      isa<py::TupleType>(call[1].getType()) ? emitter.fields(call[1]) : SmallVector<Value>{call[1]};
  std::optional<ObjectId> type = emitter.classOf(call[0]);
  // Where the class does not match, `isinstance` also asks the object for its `__class__`.
  std::optional<ObjectId> claimed = type ? emitter.host.special(*type, "__class__") : std::nullopt;
  bool isKnown =
      claimed &&
      claimed == emitter.host.special(emitter.host.builtinClass("object"), "__class__") &&
      emitter.host.builtinName(emitter.host.special(*type, "__getattribute__").value_or(NoneId))
          .ends_with(".__getattribute__");
  bool matches = false;
  for (Value base : bases) {
    std::optional<ObjectId> object = isKnown ? knownObject(base) : std::nullopt;
    std::optional<bool> answer = object ? emitter.host.isSubclass(*type, *object) : std::nullopt;
    isKnown = answer.has_value();
    matches |= answer == true;
  }
  if (!isKnown)
    return isPositive(
        emitter,
        emitter.actOrRaise("IsInstance", emitter.type<py::IntType>(int64Bound), call.arguments));
  emitter.recheckAssumptions();
  return emitter.boolean(matches);
}

Value typeOf(const BuiltinCall &call) {
  std::optional<ObjectId> type = call.emitter.classOf(call[0]);
  return type ? call.emitter.known(*type)
              : call.emitter.read("ClassOf", call.emitter.objectType(), boxed(call));
}

Value ordinal(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!emitter.hasClass(call[0], "str") || emitter.expectsFailure())
    return inert(call);
  emitter.expect(compareInts(emitter, Comparison::Eq,
                             containerLength(emitter, Container::Str, call[0]),
                             emitter.integer(1)));
  return emitter.read("Ordinal", emitter.type<py::IntType>(IntBound{21, false}), boxed(call));
}

constexpr Builtin plain(llvm::StringRef name, unsigned required, unsigned allowed,
                        Result result = Any) {
  return {name, inert, required, allowed, "", "", result, true};
}

constexpr Builtin primitive(llvm::StringRef name, unsigned required, unsigned allowed,
                            llvm::StringRef symbol) {
  return {name, direct, required, allowed, "", symbol, 0, true};
}

constexpr Builtin rows[] = {
    primitive("all", 1, 1, "All"),
    primitive("any", 1, 1, "Any"),
    plain("bytearray.append", 2, 2),
    plain("chr", 1, 1),
    primitive("deque.append", 2, 2, "DequeAppend"),
    primitive("deque.appendleft", 2, 2, "DequeAppendLeft"),
    primitive("deque.pop", 1, 1, "DequePop"),
    primitive("deque.popleft", 1, 1, "DequePop"),
    {"dict.get", get, 2, 3, "", "DictGet", Any, true},
    plain("dict.items", 1, 1),
    plain("dict.keys", 1, 1),
    primitive("dict.pop", 2, 3, "DictPop"),
    primitive("dict.setdefault", 2, 3, "DictSetDefault"),
    plain("dict.values", 1, 1),
    primitive("heapq.heappop", 1, 1, "HeapPop"),
    primitive("heapq.heappush", 2, 2, "HeapPush"),
    plain("int.bit_length", 1, 1, Size),
    {"isinstance", isInstance, 2, 2},
    {"list.append", append, 2, 2, "", "", 0, true},
    plain("list.copy", 1, 1, List),
    {"list.pop", pop, 1, 2},
    plain("list.reverse", 1, 1),
    primitive("next", 1, 2, "NextOr"),
    {"ord", ordinal},
    primitive("set.add", 2, 2, "SetAdd"),
    plain("sorted", 1, 1, List),
    plain("str", 1, 1),
    plain("str.count", 2, 4, Size),
    plain("str.endswith", 2, 4, Bool),
    plain("str.find", 2, 4, Size),
    {"str.isalnum", testCharacters, 1, 1, "", "StrIsAlnum"},
    {"str.isalpha", testCharacters, 1, 1, "", "StrIsAlpha"},
    {"str.isdigit", testCharacters, 1, 1, "", "StrIsDigit"},
    plain("str.islower", 1, 1, Bool),
    {"str.isspace", testCharacters, 1, 1, "", "StrIsSpace"},
    plain("str.isupper", 1, 1, Bool),
    {"str.join", join, 2, 2, "", "StrJoin", Str, true},
    primitive("str.lower", 1, 1, "StrLower"),
    plain("str.lstrip", 1, 2, Str),
    plain("str.partition", 2, 2),
    plain("str.replace", 3, 4, Str),
    plain("str.rfind", 2, 4, Size),
    plain("str.rpartition", 2, 2),
    plain("str.rsplit", 1, 3, List),
    plain("str.rstrip", 1, 2, Str),
    {"str.split", split, 1, 3, "", "", List, true},
    plain("str.splitlines", 1, 2, List),
    plain("str.startswith", 2, 4, Bool),
    {"str.strip", strip, 1, 2, "", "", Str},
    plain("str.upper", 1, 1, Str),
    plain("sum", 1, 2),
    {"type", typeOf},
};

} // namespace

ArrayRef<Builtin> containerBuiltins() { return rows; }

} // namespace pvjit::frontend
