// Attributes and construction. A new instance starts as a pack of its attributes, which a store
// replaces with another, and is allocated only when it escapes.
#include "Classes.h"
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Calls/Calls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Walk/Speculation.h"
#include "Frontend/Walk/Walk.h"
#include "Objects.h"

namespace pvjit::frontend {
namespace {

using bytecode::NullSlot;

std::pair<ObjectId, std::vector<int64_t>> layoutOf(Emitter &emitter, Value instance) {
  return emitter.host().describeLayout(cast<py::LazyType>(instance.getType()).getDetail());
}

void pushMethod(Emitter &emitter, unsigned operandCount, ObjectId function, Value receiver) {
  replaceTop(emitter, operandCount, receiver);

  emitter.frames().replaceSlot(emitter.frame().slots.size() - 1, emitter.ir().known(function));
  emitter.frames().push(receiver);
}

Value readOrMiss(Emitter &emitter, Primitive primitive, Value object, Value place) {
  Value value = callPrimitive(emitter, primitive, {object, place});
  expect(emitter, callPrimitive(emitter, Primitive::Exists, value));
  return value;
}

Value storedAttribute(Emitter &emitter, Value instance, int64_t place) {
  if (!isVirtual(instance))
    return readOrMiss(emitter, Primitive::Attribute, instance, emitter.ir().integer(place));
  std::vector<int64_t> places = layoutOf(emitter, instance).second;
  auto found = llvm::find(places, place);
  return found == places.end() ? nullptr : fieldOf(emitter, instance, found - places.begin());
}

void setVirtualAttribute(Emitter &emitter, int64_t place) {
  // Allocate the value now. Otherwise the instance and another holder could each get a copy of
  // their own.
  Value value = materialize(emitter, shareable(emitter, emitter.frames().peek(1))),
        instance = emitter.frames().peek();
  if (!isVirtual(instance)) {
    storeObject(emitter, Primitive::SetAttribute, instance, emitter.ir().integer(place), value);
    return;
  }
  auto [type, places] = layoutOf(emitter, instance);
  SmallVector<Value> fields = fieldsOf(emitter, instance);
  size_t index = llvm::find(places, place) - places.begin();
  if (index == places.size()) {
    // Fields are kept in the order in which CPython releases them. With shared keys, that is also
    // their order in `__dict__`.
    index = llvm::count_if(places, [&](int64_t other) {
      return emitter.host().clearingRank(type, other) < emitter.host().clearingRank(type, place);
    });
    if (place < 0 && index < places.size() && py::holdsObject(value.getType())) {
      storeObject(emitter, Primitive::SetAttribute, materialize(emitter, instance),
                  emitter.ir().integer(place), value);
      return;
    }
    index = place < 0 ? places.size() : index;
    places.insert(places.begin() + ptrdiff_t(index), place);
    fields.insert(fields.begin() + index, emitter.ir().none());
  }
  Value old = std::exchange(fields[index], value);
  emitter.frames().replaceEverywhere(
      instance,
      emitter.ir().lazy(LazyKind::Instance, emitter.host().instanceLayout(type, places), fields));
  drop(emitter, old);
}

Attribute attributeOf(Emitter &emitter, Value receiver, ObjectId name, bool isStore) {
  std::optional<ObjectId> object = knownObject(receiver);
  if (object && emitter.host().isClass(*object))
    return isStore ? Attribute() : emitter.host().classAttribute(*object, name);
  std::optional<ObjectId> type = classOf(emitter, receiver);
  Attribute attribute = type ? emitter.host().instanceAttribute(*type, name, isStore) : Attribute();
  bool canMiss = attribute.needsSharedKeys || attribute.needsPlainTwister ||
                 attribute.kind == Attribute::Stored || attribute.kind == Attribute::TupleItem;
  return canMiss && expectsFailure(emitter) ? Attribute() : attribute;
}

Value typeValueOf(Emitter &emitter, Value receiver) {
  std::optional<ObjectId> object = knownObject(receiver);
  return object && emitter.host().isClass(*object)
             ? receiver
             : emitter.ir().known(*classOf(emitter, receiver));
}

bool constructNamedTuple(Emitter &emitter, ObjectId type, ObjectId maker, Arguments arguments,
                         unsigned operandCount) {
  arguments.positional.insert(arguments.positional.begin(), emitter.ir().known(type));
  std::optional<ObjectId> function =
      emitter.host().inlinableFunction(maker, /*evenFromLibrary=*/true);
  std::optional<SmallVector<Value>> parameters =
      function ? bindParameters(emitter, *function, arguments) : std::nullopt;
  if (!parameters)
    return false;
  recheckAssumptions(emitter);
  auto items = llvm::map_to_vector(llvm::drop_begin(*parameters),
                                   [&](Value item) { return box(emitter, item); });
  Value tuple =
      callPrimitive(emitter, Primitive::NewTupleOf,
                    {emitter.ir().known(type), emitter.ir().integer(int64_t(items.size()))});
  for (auto [index, item] : llvm::enumerate(items))
    callPrimitive(emitter, Primitive::FillTuple,
                  {tuple, emitter.ir().integer(int64_t(index)), item});
  replaceTop(emitter, operandCount, withClass(emitter, tuple, type));
  return true;
}

} // namespace

void storeObject(Emitter &emitter, Primitive primitive, Value container, Value place, Value value) {
  Type type = value.getType();
  bool isAttribute = primitive == Primitive::SetAttribute;
  bool isFresh = py::isNumber(type) && !emitter.identity().originOf(value) &&
                 !emitter.identity().isShared(value);
  if (isFresh)
    emitter.identity().beforeBoxing(value);
  if (isFresh && isa<py::FloatType>(type))
    callPrimitive(emitter,
                  isAttribute ? Primitive::SetAttributeToFloat : Primitive::SetListItemToFloat,
                  {container, place, value});
  else if (isFresh && isa<py::IntType>(type) && py::boundOf(type).fitsIn(int64Bound))
    callPrimitive(emitter, isAttribute ? Primitive::SetAttributeToInt : Primitive::SetListItemToInt,
                  {container, place, value});
  else
    callPrimitive(emitter, primitive, {container, place, value});
  noteReplaced(emitter);
}

Value allocateInstance(Emitter &emitter, Value instance) {
  auto [type, places] = layoutOf(emitter, instance);
  auto values = llvm::map_to_vector(fieldsOf(emitter, instance),
                                    [&](Value field) { return box(emitter, field); });
  Value object = callPrimitive(emitter, Primitive::NewInstance, emitter.ir().known(type));
  for (auto [place, value] : llvm::zip(places, values))
    callPrimitive(emitter, Primitive::FillAttribute, {object, emitter.ir().integer(place), value});
  return withClass(emitter, object, type);
}

bool getKnownAttribute(Emitter &emitter, ObjectId name, NullSlot nullSlot) {
  Value receiver = emitter.frames().peek();
  Attribute attribute = attributeOf(emitter, receiver, name, /*isStore=*/false);
  bool isCalled = nullSlot != NullSlot::None,
       isMethod = attribute.kind == Attribute::Method || attribute.kind == Attribute::ClassMethod;
  if (attribute.kind == Attribute::Unknown || (isMethod && !isCalled) ||
      (attribute.kind == Attribute::Property && isCalled))
    return false;
  recheckAssumptions(emitter);
  if (attribute.needsSharedKeys && !isVirtual(receiver))
    expect(emitter, callPrimitive(emitter, Primitive::HasSharedKeys, receiver));
  if (attribute.needsPlainTwister)
    callRoutine(emitter, "isPlainTwister", box(emitter, receiver));

  Attempt value;
  switch (attribute.kind) {
  case Attribute::Method:
  case Attribute::ClassMethod:
    pushMethod(emitter, 1, attribute.object,
               attribute.kind == Attribute::Method ? receiver : typeValueOf(emitter, receiver));
    return true;
  case Attribute::Stored:
    if (Value stored = storedAttribute(emitter, receiver, attribute.place))
      value = stored;
    break;
  case Attribute::TupleItem:
    expect(emitter, compareInts(emitter, Comparison::Lt, emitter.ir().integer(attribute.place),
                                containerLength(emitter, Container::Tuple, receiver)));
    value =
        containerItem(emitter, Container::Tuple, receiver, emitter.ir().integer(attribute.place));
    break;
  case Attribute::Property:
    value = callAndWait(emitter, attribute.object, receiver);
    break;
  case Attribute::Constant:
    value = valueOf(emitter, attribute.object);
    break;
  default:
    if (!expectsFailure(emitter))
      value = readOrMiss(emitter, Primitive::ClassAttribute,
                         box(emitter, typeValueOf(emitter, receiver)),
                         box(emitter, emitter.ir().known(name)));
  }
  if (value)
    pushCallable(emitter, 1, *value, nullSlot);
  return value.has_value();
}

bool setKnownAttribute(Emitter &emitter, ObjectId name) {
  Value receiver = emitter.frames().peek();
  Attribute attribute = attributeOf(emitter, receiver, name, /*isStore=*/true);
  if (attribute.kind == Attribute::Unknown)
    return false;
  recheckAssumptions(emitter);
  if (attribute.kind == Attribute::Property) {
    if (!callAndWait(emitter, attribute.object, {receiver, emitter.frames().peek(1)}))
      return false;
  } else if (isVirtual(receiver)) {
    setVirtualAttribute(emitter, attribute.place);
  } else {
    if (attribute.needsSharedKeys)
      expect(emitter, callPrimitive(emitter, Primitive::HasNoDict, receiver));
    storeObject(emitter, Primitive::SetAttribute, receiver, emitter.ir().integer(attribute.place),
                emitter.frames().peek(1));
  }
  replaceTop(emitter, 2, nullptr);
  return true;
}

void getSuperAttribute(Emitter &emitter, ObjectId name, NullSlot nullSlot) {
  std::optional<ObjectId> callee = knownObject(emitter.frames().peek(2)),
                          after = knownObject(emitter.frames().peek(1)),
                          type = classOf(emitter, emitter.frames().peek());
  if (callee && after && type && nullSlot != NullSlot::None &&
      emitter.host().builtinName(*callee) == "super")
    if (std::optional<ObjectId> method = emitter.host().superMethod(*type, *after, name)) {
      recheckAssumptions(emitter);
      pushMethod(emitter, 3, *method, emitter.frames().peek());
      return;
    }
  SmallVector<Value> inputs = emitter.frames().top(3);
  inputs.push_back(emitter.ir().known(name));
  pushCallable(emitter, 3, callPrimitive(emitter, Primitive::SuperAttr, inputs), nullSlot);
}

bool callSuperMethod(Emitter &emitter) {
  const Frame &frame = emitter.frame();
  unsigned here = frame.instruction;
  const bytecode::Instruction &next = frame.code().instructions[here + 1];
  std::optional<ObjectId> callee = knownObject(emitter.frames().peek());
  if (emitter.instruction().argument != 0 || next.op != bytecode::Op::GetAttr ||
      next.nullSlot == NullSlot::None ||
      frame.code().blockOf[here] != frame.code().blockOf[here + 1] || !callee ||
      emitter.host().builtinName(*callee) != "super" || !frame.info->classCell ||
      frame.info->positionalCount == 0 || frame.code().lastingCells[0] ||
      !isa<py::UnboundType>(emitter.frames().peek(1).getType()))
    return false;
  ObjectId name = emitter.host().codeName(frame.function, next.argument);
  Value after = boundValue(
      emitter, emitter.host().freeVariable(frame.function,
                                           *frame.info->classCell - frame.info->firstFreeVariable));
  if (!after || !knownObject(after))
    return false;
  Speculation(emitter, size_t(0)).narrow(0U, [&] {
    Value self = emitter.frame().slots.front();
    std::optional<ObjectId> type = classOf(emitter, self);
    if (std::optional<ObjectId> method =
            type ? emitter.host().superMethod(*type, *knownObject(after), name) : std::nullopt) {
      pushMethod(emitter, 2, *method, self);
      emitter.moveTo(here + 1);
      return;
    }
    call(emitter, emitter.frames().peek(), {}, 2);
    if (emitter.ir().isReachable()) {
      emitter.moveTo(here + 1);
      interpretSimple(emitter, next);
    }
  });
  return true;
}

bool construct(Emitter &emitter, ObjectId type, const Arguments &arguments, unsigned operandCount) {
  Constructor constructor = emitter.policy().isHot && !emitter.progress().isCold()
                                ? emitter.host().constructor(type)
                                : Constructor();
  if (constructor.kind == Constructor::NamedTuple)
    return constructNamedTuple(emitter, type, *constructor.function, arguments, operandCount);
  if (constructor.kind == Constructor::Metaclass)
    return callPythonFunction(emitter, {*constructor.function},
                              arguments.after(emitter.ir().known(type)), operandCount);
  if (constructor.kind == Constructor::Unknown || constructor.hasFinaliser ||
      (!constructor.function && !(arguments.positional.empty() && arguments.keywords.empty())))
    return false;

  recheckAssumptions(emitter);
  Value instance =
      emitter.ir().lazy(LazyKind::Instance, emitter.host().instanceLayout(type, {}), {});
  if (!constructor.function) {
    replaceTop(emitter, operandCount, instance);
    return true;
  }
  if (!callPythonFunction(emitter, {*constructor.function}, arguments.after(instance), operandCount,
                          {instance, emitter.ir().known(ExhaustedId)}))
    return false;
  if (emitter.ir().isReachable()) {
    Value result = emitter.frames().pop();
    emitter.frames().pop();
    if (!isa<py::NoneType>(result.getType()))
      replaceTop(emitter, 1,
                 callPrimitive(emitter, Primitive::Finish, {result, emitter.frames().peek()}));
  }
  return true;
}

} // namespace pvjit::frontend
