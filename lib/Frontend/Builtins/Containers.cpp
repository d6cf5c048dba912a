// Methods of the builtin containers and of str, and the functions that work on them.
#include "Builtins.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/Objects/Objects.h"

namespace pvjit::frontend {
namespace {

/// What `detail` promises of the result.
enum Result : uint8_t { Any, Str, List, Bool, Size };

Value inert(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  bool isExact = hasClass(emitter, call[0], "str");
  Value result = call.inert();
  switch (call.row.detail) {
  case Str:
    return isExact ? withClass(emitter, result, "str") : result;
  case List:
    return withClass(emitter, result, "list");
  case Bool:
    return isSame(emitter, result, TrueId);
  case Size:
    return callPrimitive(emitter, Primitive::IntValue, result);
  default:
    return result;
  }
}

Value strip(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!call[1] || !hasClass(emitter, call[0], "str") || !hasClass(emitter, call[1], "str"))
    return inert(call);
  return callPrimitive(emitter, Primitive::StrStrip, call.arguments);
}

Value get(const BuiltinCall &call) {
  Value value =
      dictGet(call.emitter, call[0], call[1], call[2] ? call[2] : call.emitter.ir().none());
  return value ? value : call.through(Primitive::DictGet);
}

Value join(const BuiltinCall &call) {
  bool isExact = hasClass(call.emitter, call[0], "str");
  Value joined = call.through(Primitive::StrJoin);
  return isExact ? withClass(call.emitter, joined, "str") : joined;
}

Value split(const BuiltinCall &call) {
  return call[2] ? inert(call) : call.through(Primitive::StrSplit);
}

Value pop(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (call[1] || expectsFailure(emitter))
    return inert(call);
  expect(emitter, isPositive(emitter, containerLength(emitter, Container::List, call[0])));
  return callPrimitive(emitter, Primitive::Pop, call.arguments);
}

Value isInstance(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> bases = isa<py::TupleType>(call[1].getType()) ? fieldsOf(emitter, call[1])
                                                                   : SmallVector<Value>{call[1]};
  auto scalar = dyn_cast<py::ScalarType>(call[0].getType());
  std::optional<ObjectId> type =
      scalar && isNumeric(scalar.getDtype())
          ? emitter.host().builtinClass("numpy." + infoOf(scalar.getDtype()).name)
          : classOf(emitter, call[0]);
  // Where the class does not match, `isinstance` also asks the object for its `__class__`.
  std::optional<ObjectId> claimed =
      type ? emitter.host().special(*type, "__class__") : std::nullopt;
  bool isKnown =
      claimed &&
      claimed == emitter.host().special(emitter.host().builtinClass("object"), "__class__") &&
      emitter.host()
          .builtinName(emitter.host().special(*type, "__getattribute__").value_or(NoneId))
          .ends_with(".__getattribute__");
  bool matches = false;
  for (Value base : bases) {
    std::optional<ObjectId> object = isKnown ? knownObject(base) : std::nullopt;
    std::optional<bool> answer = object ? emitter.host().isSubclass(*type, *object) : std::nullopt;
    isKnown = answer.has_value();
    matches |= answer == true;
  }
  if (!isKnown)
    return isPositive(emitter, callPrimitive(emitter, Primitive::IsInstance, call.arguments));
  recheckAssumptions(emitter);
  return emitter.ir().boolean(matches);
}

Value classOfObject(const BuiltinCall &call) {
  std::optional<ObjectId> type = classOf(call.emitter, call[0]);
  return type ? call.emitter.ir().known(*type)
              : callPrimitive(call.emitter, Primitive::ClassOf, call.arguments);
}

Value ordinal(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!hasClass(emitter, call[0], "str") || expectsFailure(emitter))
    return inert(call);
  expect(emitter,
         compareInts(emitter, Comparison::Eq, containerLength(emitter, Container::Str, call[0]),
                     emitter.ir().integer(1)));
  return callPrimitive(emitter, Primitive::Ordinal, call.arguments);
}

constexpr Builtin plain(llvm::StringRef name, unsigned required, unsigned allowed,
                        Result result = Any) {
  return {name, inert, required, allowed, "", "", result, true};
}

constexpr Builtin rows[] = {
    plain("bytearray.append", 2, 2),
    plain("chr", 1, 1),
    {"dict.get", get, 2, 3, "", "", Any, true},
    plain("dict.items", 1, 1),
    plain("dict.keys", 1, 1),
    plain("dict.values", 1, 1),
    plain("int.bit_length", 1, 1, Size),
    {"isinstance", isInstance, 2, 2},
    plain("list.copy", 1, 1, List),
    plain("list.insert", 3, 3),
    {"list.pop", pop, 1, 2},
    plain("list.reverse", 1, 1),
    {"ord", ordinal},
    plain("sorted", 1, 1, List),
    plain("str", 1, 1),
    plain("str.count", 2, 4, Size),
    plain("str.endswith", 2, 4, Bool),
    plain("str.find", 2, 4, Size),
    plain("str.islower", 1, 1, Bool),
    plain("str.isupper", 1, 1, Bool),
    {"str.join", join, 2, 2, "", "", Str, true},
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
    {"type", classOfObject},
};

} // namespace

ArrayRef<Builtin> containerBuiltins() { return rows; }

} // namespace pvjit::frontend
