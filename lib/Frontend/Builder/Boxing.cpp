// Moves values between their native forms and objects, keeping their identity.
#include "Frontend/Calls/InlinedGenerators.h"

namespace pvjit::frontend {

bool hasIdentity(Type type) {
  return llvm::any_of(py::alternativesOf(type), py::isAllocatedLazily);
}

Value Emitter::escape(Value value) {
  if (isBareFunction(value))
    decisions.escapingFunctions.insert(detailOf(value));
  for (const Frame &owner : path.allFrames())
    for (auto [local, cell] : owner.bareCells)
      if (holdsMark(value, cell))
        decisions.escapingCells.insert({owner.function, local});
  if (waitingFrameOf(*this, value)) {
    Frame lost = takeWaiting(*this, value);
    decisions.escapingGenerators.insert(lost.origin);
    // These would otherwise be found a round at a time.
    decisions.escapingFunctions.insert(lost.function);
    for (Value slot : lost.slots)
      if (py::isUnallocated(slot.getType()) && !isVirtual(slot))
        escape(slot);
  }
  decisions.outdated = true;
  return create<py::BoxOp>(value);
}

Value Emitter::materialize(Value value) {
  if (Value done = path.materialized.lookup(value))
    return done;
  auto pack = value.getDefiningOp<py::PackOp>();
  if (!hasIdentity(value.getType()) || value.getDefiningOp<py::MaterializeOp>() ||
      (pack && pack.getObject()))
    return value;

  if (py::isUnallocated(value.getType())) {
    Value object = isVirtual(value) ? allocateInstance(*this, value) : escape(value);
    path.materialized[value] = object;
    replaceEverywhere(value, object);
    return object;
  }
  Value input = value;
  Type resultType;
  if (auto array = dyn_cast<py::ArrayType>(value.getType())) {
    resultType = type<py::ArrayType>(array.getDtype(), array.getRank(), array.getLayout(),
                                     array.getOrigins(), array.getWritable(), false);
  } else {
    if (pack)
      input = tuple(llvm::map_to_vector(fields(value), [&](Value f) { return materialize(f); }));
    resultType = input.getType();
  }
  identity.beforeBoxing(input);
  Value result = create<py::MaterializeOp>(resultType, identity.withOrigins(input));
  if (isa<py::TupleType>(resultType) && py::numberCountOf(resultType) > 0) {
    NumberOrigins items = identity.itemsOf(create<py::BoxOp>(result), resultType);
    for (auto [item, origin] : llvm::zip(items, identity.originsOf(input)))
      item = item && !(origin && isa<py::KnownType, py::LazyType, py::ObjectType>(origin.getType()))
                 ? item
                 : origin;
    identity.define(result, items);
    identity.update(input, items);
  } else {
    identity.define(result, identity.originsOf(input));
  }
  path.materialized[value] = result;
  replaceEverywhere(value, result);
  // A tuple that holds it would otherwise get a copy of its own later.
  for (Value slot : flatten())
    if (auto holder = slot.getDefiningOp<py::PackOp>();
        holder && llvm::is_contained(holder.getFields(), value))
      materialize(slot);
  return result;
}

void Emitter::replaceEverywhere(Value from, Value to) {
  for (Frame &frame : path.allFrames())
    std::ranges::replace(frame.slots, from, to);
  forgetState();
}

Value Emitter::box(Value value) {
  if (Value origin = identity.certainOriginOf(value))
    return box(origin);
  value = materialize(value);
  if (isObject(value))
    return value;
  if (isa<py::TupleType>(value.getType()) || py::numberCountOf(value.getType()) == 0)
    return create<py::BoxOp>(value);
  identity.beforeBoxing(value);
  Value object = create<py::BoxOp>(identity.withOrigins(value));
  identity.update(value, identity.itemsOf(object, value.getType()));
  return object;
}

Value Emitter::shareable(Value value) {
  if (isVirtual(value) || isBareFunction(value))
    return value;
  bool isIterator = py::anyPart(value.getType(), [](Type part) {
    return isa<py::LazyType>(part) && !py::isLazy(part, LazyKind::Range) &&
           !py::isLazy(part, LazyKind::Slice);
  });
  return isIterator ? box(value) : value;
}

Value Emitter::outliving(Value value) {
  return isBareFunction(value) ? box(value) : shareable(value);
}

Value Emitter::coerce(Value value, Type target) {
  if (value.getType() == target)
    return value;
  if (py::widensTo(value.getType(), target))
    return create<py::WidenOp>(target, value);
  if (isa<py::ObjectType>(target))
    return box(value);
  // The target is an object that may be unbound.
  Value boxed = create<py::WidenOp>(target, box(value));
  int unboundIndex =
      py::alternativeFor(type<py::UnboundType>(), py::alternativesOf(value.getType()));
  if (unboundIndex < 0)
    return boxed;
  return create<py::SelectOp>(create<py::HoldsOp>(value, unboundIndex),
                              create<py::WidenOp>(target, unbound()), boxed);
}

Value Emitter::unbox(Value object, Type type) {
  Value value = create<py::UnboxOp>(type, object, nullptr);
  identity.define(value, identity.itemsOf(object, type));
  return value;
}

bool Emitter::isSettledObject(Value value) {
  return path.facts.contains(value) || py::isBorrowedBox(value.getDefiningOp()) ||
         value.getParentBlock()->isEntryBlock();
}

std::optional<ObjectId> Emitter::classOf(Value value) {
  Type type = value.getType();
  if (std::optional<ObjectId> object = knownObject(value)) {
    ObjectId itsClass = host.classOf(*object);
    return host.isMutableClass(itsClass) ? std::nullopt : std::optional(itsClass);
  }
  if (isVirtual(value))
    return host.describeLayout(cast<py::LazyType>(type).getDetail()).first;
  if (auto fact = path.facts.find(value); fact != path.facts.end())
    return fact->second.type;
  llvm::StringRef name = py::isBool(type)           ? "bool"
                         : isa<py::IntType>(type)   ? "int"
                         : isa<py::FloatType>(type) ? "float"
                         : isa<py::TupleType>(type) ? "tuple"
                         : isa<py::NoneType>(type)  ? "NoneType"
                                                    : "";
  return name.empty() ? std::nullopt : std::optional(host.builtinClass(name));
}

Value Emitter::withClass(Value object, ObjectId type) {
  path.facts[object] = {type, host.isMutableClass(type)};
  return object;
}

} // namespace pvjit::frontend
