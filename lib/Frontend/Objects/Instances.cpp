// Attributes and construction. A new instance starts as a pack of its attributes, which a store
// replaces with another, and is allocated only when it escapes.
#include "Objects.h"

namespace pvjit::frontend {
namespace {

using bytecode::NullSlot;

std::pair<ObjectId, std::vector<int64_t>> layoutOf(Emitter &emitter, Value instance) {
  return emitter.host.describeLayout(cast<py::LazyType>(instance.getType()).getDetail());
}

void pushMethod(Emitter &emitter, unsigned operandCount, ObjectId function, Value receiver) {
  emitter.replaceTop(operandCount, receiver);

  emitter.replaceSlot(emitter.frame().slots.size() - 1, emitter.known(function));
  emitter.push(receiver);
}

Value readOrMiss(Emitter &emitter, llvm::StringRef symbol, Value object, Value place) {
  Value value = emitter.read(symbol, emitter.objectType(), {object, place});
  emitter.expect(emitter.test("Exists", value));
  return value;
}

Value storedAttribute(Emitter &emitter, Value instance, int64_t place) {
  if (!isVirtual(instance))
    return readOrMiss(emitter, "Attribute", instance, emitter.integer(place));
  std::vector<int64_t> places = layoutOf(emitter, instance).second;
  auto found = llvm::find(places, place);
  return found == places.end() ? nullptr : emitter.field(instance, found - places.begin());
}

void setVirtualAttribute(Emitter &emitter, int64_t place) {
  // What has an identity cannot be built once for the instance and once for another holder.
  Value value = emitter.materialize(emitter.shareable(emitter.peek(1))), instance = emitter.peek();
  if (!isVirtual(instance)) {
    storeObject(emitter, "SetAttribute", instance, emitter.integer(place), value);
    return;
  }
  auto [type, places] = layoutOf(emitter, instance);
  SmallVector<Value> fields = emitter.fields(instance);
  size_t index = llvm::find(places, place) - places.begin();
  if (index == places.size()) {
    // The fields die in their order. That of shared keys is also the order in `__dict__`.
    index = llvm::count_if(places, [&](int64_t other) {
      return emitter.host.clearingRank(type, other) < emitter.host.clearingRank(type, place);
    });
    if (place < 0 && index < places.size() && py::holdsObject(value.getType())) {
      storeObject(emitter, "SetAttribute", emitter.materialize(instance), emitter.integer(place),
                  value);
      return;
    }
    index = place < 0 ? places.size() : index;
    places.insert(places.begin() + ptrdiff_t(index), place);
    fields.insert(fields.begin() + index, emitter.none());
  }
  Value old = std::exchange(fields[index], value);
  emitter.replaceEverywhere(
      instance,
      emitter.lazy(LazyKind::Instance, emitter.host.instanceLayout(type, places), fields));
  emitter.drop(old);
}

Attribute attributeOf(Emitter &emitter, Value receiver, ObjectId name, bool isStore) {
  std::optional<ObjectId> object = knownObject(receiver);
  if (object && emitter.host.isClass(*object))
    return isStore ? Attribute() : emitter.host.classAttribute(*object, name);
  std::optional<ObjectId> type = emitter.classOf(receiver);
  Attribute attribute = type ? emitter.host.instanceAttribute(*type, name, isStore) : Attribute();
  bool canMiss = attribute.needsSharedKeys || attribute.kind == Attribute::Stored ||
                 attribute.kind == Attribute::TupleItem;
  return canMiss && emitter.expectsFailure() ? Attribute() : attribute;
}

Value typeValueOf(Emitter &emitter, Value receiver) {
  std::optional<ObjectId> object = knownObject(receiver);
  return object && emitter.host.isClass(*object) ? receiver
                                                 : emitter.known(*emitter.classOf(receiver));
}

bool constructNamedTuple(Emitter &emitter, ObjectId type, ObjectId maker, Arguments arguments,
                         unsigned operandCount) {
  arguments.positional.insert(arguments.positional.begin(), emitter.known(type));
  std::optional<ObjectId> function =
      emitter.host.inlinableFunction(maker, /*evenFromLibrary=*/true);
  std::optional<SmallVector<Value>> parameters =
      function ? bindParameters(emitter, *function, arguments) : std::nullopt;
  if (!parameters)
    return false;
  emitter.recheckAssumptions();
  auto items = llvm::map_to_vector(llvm::drop_begin(*parameters),
                                   [&](Value item) { return emitter.box(item); });
  Value tuple =
      emitter.make("NewTupleOf", emitter.objectType(),
                   {emitter.box(emitter.known(type)), emitter.integer(int64_t(items.size()))});
  for (auto [index, item] : llvm::enumerate(items))
    emitter.make("FillTuple", nullptr, {tuple, emitter.integer(int64_t(index)), item},
                 /*takes=*/true);
  emitter.replaceTop(operandCount, emitter.withClass(tuple, type));
  return true;
}

} // namespace

void storeObject(Emitter &emitter, llvm::StringRef symbol, Value container, Value place,
                 Value value) {
  Type type = value.getType();
  bool isFresh =
      py::isNumber(type) && !emitter.identity.originOf(value) && !emitter.identity.isShared(value);
  if (isFresh)
    emitter.identity.beforeBoxing(value);
  if (isFresh && isa<py::FloatType>(type))
    emitter.act((symbol + "ToFloat").str(), nullptr, {container, place, value});
  else if (isFresh && isa<py::IntType>(type) && py::boundOf(type).fitsIn(int64Bound))
    emitter.act((symbol + "ToInt").str(), nullptr, {container, place, value});
  else
    emitter.act(symbol, nullptr, {container, place, emitter.box(value)}, /*takes=*/true);
  emitter.noteReplaced();
}

Value allocateInstance(Emitter &emitter, Value instance) {
  auto [type, places] = layoutOf(emitter, instance);
  auto values = llvm::map_to_vector(emitter.fields(instance),
                                    [&](Value field) { return emitter.box(field); });
  Value object =
      emitter.make("NewInstance", emitter.objectType(), emitter.box(emitter.known(type)));
  for (auto [place, value] : llvm::zip(places, values))
    emitter.make("FillAttribute", nullptr, {object, emitter.integer(place), value}, /*takes=*/true);
  return emitter.withClass(object, type);
}

bool getKnownAttribute(Emitter &emitter, ObjectId name, NullSlot nullSlot) {
  Value receiver = emitter.peek();
  Attribute attribute = attributeOf(emitter, receiver, name, /*isStore=*/false);
  bool isCalled = nullSlot != NullSlot::None,
       isMethod = attribute.kind == Attribute::Method || attribute.kind == Attribute::ClassMethod;
  if (attribute.kind == Attribute::Unknown || (isMethod && !isCalled) ||
      (attribute.kind == Attribute::Property && isCalled))
    return false;
  emitter.recheckAssumptions();
  if (attribute.needsSharedKeys && !isVirtual(receiver))
    emitter.expect(emitter.test("HasSharedKeys", emitter.box(receiver)));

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
    emitter.expect(compareInts(emitter, Comparison::Lt, emitter.integer(attribute.place),
                               containerLength(emitter, Container::Tuple, receiver)));
    value = containerItem(emitter, Container::Tuple, receiver, emitter.integer(attribute.place));
    break;
  case Attribute::Property:
    value = callAndWait(emitter, attribute.object, receiver);
    break;
  case Attribute::Constant:
    value = emitter.valueOf(attribute.object);
    break;
  default:
    if (!emitter.expectsFailure())
      value = readOrMiss(emitter, "ClassAttribute", emitter.box(typeValueOf(emitter, receiver)),
                         emitter.box(emitter.known(name)));
  }
  if (value)
    pushCallable(emitter, 1, *value, nullSlot);
  return value.has_value();
}

bool setKnownAttribute(Emitter &emitter, ObjectId name) {
  Value receiver = emitter.peek();
  Attribute attribute = attributeOf(emitter, receiver, name, /*isStore=*/true);
  if (attribute.kind == Attribute::Unknown)
    return false;
  emitter.recheckAssumptions();
  if (attribute.kind == Attribute::Property) {
    if (!callAndWait(emitter, attribute.object, {receiver, emitter.peek(1)}))
      return false;
  } else if (isVirtual(receiver)) {
    setVirtualAttribute(emitter, attribute.place);
  } else {
    if (attribute.needsSharedKeys)
      emitter.expect(emitter.test("HasNoDict", receiver));
    storeObject(emitter, "SetAttribute", receiver, emitter.integer(attribute.place),
                emitter.peek(1));
  }
  emitter.replaceTop(2, nullptr);
  return true;
}

void getSuperAttribute(Emitter &emitter, ObjectId name, NullSlot nullSlot) {
  std::optional<ObjectId> callee = knownObject(emitter.peek(2)),
                          after = knownObject(emitter.peek(1)),
                          type = emitter.classOf(emitter.peek());
  if (callee && after && type && nullSlot != NullSlot::None &&
      emitter.host.builtinName(*callee) == "super")
    if (std::optional<ObjectId> method = emitter.host.superMethod(*type, *after, name)) {
      emitter.recheckAssumptions();
      pushMethod(emitter, 3, *method, emitter.peek());
      return;
    }
  SmallVector<Value> inputs = emitter.top(3);
  inputs.push_back(emitter.known(name));
  pushCallable(emitter, 3, emitter.invoke(Helper::SuperAttr, inputs), nullSlot);
}

bool callSuperMethod(Emitter &emitter) {
  const Frame &frame = emitter.frame();
  unsigned here = frame.instruction;
  const bytecode::Instruction &next = frame.code().instructions[here + 1];
  std::optional<ObjectId> callee = knownObject(emitter.peek());
  if (emitter.instruction().argument != 0 || next.op != bytecode::Op::GetAttr ||
      next.nullSlot == NullSlot::None ||
      frame.code().blockOf[here] != frame.code().blockOf[here + 1] || !callee ||
      emitter.host.builtinName(*callee) != "super" || !frame.info->classCell ||
      frame.info->positionalCount == 0 || frame.code().lastingCells[0] ||
      !isa<py::UnboundType>(emitter.peek(1).getType()))
    return false;
  ObjectId name = emitter.host.codeName(frame.function, next.argument);
  Value after = boundValue(
      emitter, emitter.host.freeVariable(frame.function,
                                         *frame.info->classCell - frame.info->firstFreeVariable));
  if (!after || !knownObject(after))
    return false;
  Speculation(emitter, size_t(0)).narrow(0U, [&] {
    Value self = emitter.frame().slots.front();
    std::optional<ObjectId> type = emitter.classOf(self);
    if (std::optional<ObjectId> method =
            type ? emitter.host.superMethod(*type, *knownObject(after), name) : std::nullopt) {
      pushMethod(emitter, 2, *method, self);
      emitter.moveTo(here + 1);
      return;
    }
    call(emitter, emitter.peek(), {}, 2);
    if (emitter.isReachable()) {
      emitter.moveTo(here + 1);
      interpretSimple(emitter, next);
    }
  });
  return true;
}

bool construct(Emitter &emitter, ObjectId type, const Arguments &arguments, unsigned operandCount) {
  Constructor constructor =
      emitter.host.isHot() && !emitter.isCold ? emitter.host.constructor(type) : Constructor();
  if (constructor.kind == Constructor::NamedTuple)
    return constructNamedTuple(emitter, type, *constructor.function, arguments, operandCount);
  if (constructor.kind == Constructor::Metaclass)
    return callPythonFunction(emitter, {*constructor.function},
                              arguments.after(emitter.known(type)), operandCount);
  if (constructor.kind == Constructor::Unknown || constructor.hasFinaliser ||
      (!constructor.function && !(arguments.positional.empty() && arguments.keywords.empty())))
    return false;

  emitter.recheckAssumptions();
  Value instance = emitter.lazy(LazyKind::Instance, emitter.host.instanceLayout(type, {}), {});
  if (!constructor.function) {
    emitter.replaceTop(operandCount, instance);
    return true;
  }
  if (!callPythonFunction(emitter, {*constructor.function}, arguments.after(instance), operandCount,
                          {instance, emitter.known(ExhaustedId)}))
    return false;
  if (emitter.isReachable()) {
    Value result = emitter.pop();
    emitter.pop();
    if (!isa<py::NoneType>(result.getType()))
      emitter.replaceTop(1, emitter.invoke(Helper::Finish, {result, emitter.peek()}));
  }
  return true;
}

} // namespace pvjit::frontend
