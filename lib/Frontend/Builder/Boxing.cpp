#include "Boxing.h"

#include "Composites.h"
#include "Frontend/Objects/Objects.h"
#include "Merging.h"

namespace pvjit::frontend {
namespace {

/// Gives up on this round, and stands in for an object that the next will allocate.
Value escape(Emitter &emitter, Value value) {
  if (isBareFunction(value))
    emitter.decisions().escapingFunctions.insert(detailOf(value));
  for (const Frame &owner : emitter.frames().all())
    for (auto [local, cell] : owner.bareCells)
      if (holdsMark(value, cell))
        emitter.decisions().escapingCells.insert({owner.function, local});
  if (emitter.frames().findWaiting(value)) {
    Frame lost = emitter.frames().takeWaiting(value);
    emitter.decisions().escapingGenerators.insert(lost.origin);
    // Its function and variables escape with it. Marking them now saves a round of building for
    // each.
    emitter.decisions().escapingFunctions.insert(lost.function);
    for (Value slot : lost.slots)
      if (py::isUnallocated(slot.getType()) && !isVirtual(slot) && !isBareList(slot))
        escape(emitter, slot);
  }
  emitter.decisions().outdated = true;
  return emitter.create<py::BoxOp>(value);
}

/// What a method or an iterator holds has to be the very view that the variables hold.
Value withViewsAllocated(Emitter &emitter, Value value) {
  Type type = value.getType();
  if (isa<py::ArrayType>(type))
    return materialize(emitter, value);
  auto pack = value.getDefiningOp<py::PackOp>();
  auto lazy = dyn_cast<py::LazyType>(type);
  if (!lazy || py::isUnallocated(type) || isRemembered(value) || !pack || pack.getObject())
    return value;
  auto fields = llvm::map_to_vector(
      pack.getFields(), [&](Value field) { return withViewsAllocated(emitter, field); });
  if (llvm::equal(fields, pack.getFields()))
    return value;
  Value rebuilt = emitter.ir().lazy(lazy.getKind(), detailOf(value), fields);
  emitter.frames().replaceEverywhere(value, rebuilt);
  return rebuilt;
}

} // namespace

Value materialize(Emitter &emitter, Value value) {
  if (Value done = emitter.facts().latestFormOf(value); done != value)
    return done;
  auto pack = value.getDefiningOp<py::PackOp>();
  if (!hasIdentity(value.getType()) || value.getDefiningOp<py::MaterializeOp>() ||
      (pack && pack.getObject()))
    return value;

  if (py::isUnallocated(value.getType())) {
    Value object = isVirtual(value)    ? allocateInstance(emitter, value)
                   : isBareList(value) ? buildList(emitter, fieldsOf(emitter, value))
                                       : escape(emitter, value);
    emitter.facts().noteAllocated(value, object);
    emitter.frames().replaceEverywhere(value, object);
    return object;
  }
  Value input = value;
  Type resultType;
  if (auto array = dyn_cast<py::ArrayType>(value.getType())) {
    resultType =
        emitter.ir().type<py::ArrayType>(array.getDtype(), array.getRank(), array.getLayout(),
                                         array.getOrigins(), array.getWritable(), false);
  } else {
    if (pack)
      input = emitter.ir().tuple(llvm::map_to_vector(
          fieldsOf(emitter, value), [&](Value f) { return materialize(emitter, f); }));
    resultType = input.getType();
  }
  emitter.identity().beforeBoxing(input);
  Value result =
      emitter.create<py::MaterializeOp>(resultType, emitter.identity().withOrigins(input));
  if (isa<py::TupleType>(resultType) && py::numberCountOf(resultType) > 0) {
    NumberOrigins items = emitter.identity().itemsOf(emitter.create<py::BoxOp>(result), resultType);
    for (auto [item, origin] : llvm::zip(items, emitter.identity().originsOf(input)))
      item = item && !(origin && isa<py::KnownType, py::LazyType, py::ObjectType>(origin.getType()))
                 ? item
                 : origin;
    emitter.identity().define(result, items);
    emitter.identity().update(input, items);
  } else {
    emitter.identity().define(result, emitter.identity().originsOf(input));
  }
  emitter.facts().noteAllocated(value, result);
  emitter.frames().replaceEverywhere(value, result);
  // Allocate each tuple that holds it now, or that tuple would later allocate a second copy of it.
  for (Value slot : flatten(emitter))
    if (auto holder = slot.getDefiningOp<py::PackOp>();
        holder && llvm::is_contained(holder.getFields(), value))
      materialize(emitter, slot);
  return result;
}

Value box(Emitter &emitter, Value value) {
  if (Value origin = emitter.identity().certainOriginOf(value))
    return box(emitter, origin);
  value = materialize(emitter, withViewsAllocated(emitter, value));
  if (isObject(value))
    return value;
  if (isa<py::TupleType>(value.getType()) || py::numberCountOf(value.getType()) == 0)
    return emitter.create<py::BoxOp>(value);
  emitter.identity().beforeBoxing(value);
  Value object = emitter.create<py::BoxOp>(emitter.identity().withOrigins(value));
  emitter.identity().update(value, emitter.identity().itemsOf(object, value.getType()));
  return object;
}

Value shareable(Emitter &emitter, Value value) {
  if (isVirtual(value) || isBareFunction(value))
    return value;
  bool isIterator = py::anyPart(value.getType(), [](Type part) {
    return isa<py::LazyType>(part) && !py::isLazy(part, LazyKind::Range) &&
           !py::isLazy(part, LazyKind::Slice);
  });
  return isIterator ? box(emitter, value) : value;
}

Value outliving(Emitter &emitter, Value value) {
  return isBareFunction(value) ? box(emitter, value) : shareable(emitter, value);
}

Value coerce(Emitter &emitter, Value value, Type target) {
  if (value.getType() == target)
    return value;
  if (py::widensTo(value.getType(), target))
    return emitter.create<py::WidenOp>(target, value);
  if (isa<py::ObjectType>(target))
    return box(emitter, value);
  // The target is an object that may be unbound.
  Value boxed = emitter.create<py::WidenOp>(target, box(emitter, value));
  int unboundIndex =
      py::alternativeFor(emitter.ir().type<py::UnboundType>(), py::alternativesOf(value.getType()));
  if (unboundIndex < 0)
    return boxed;
  return emitter.create<py::SelectOp>(emitter.create<py::HoldsOp>(value, unboundIndex),
                                      emitter.create<py::WidenOp>(target, emitter.ir().unbound()),
                                      boxed);
}

Value unbox(Emitter &emitter, Value object, Type type) {
  Value value = emitter.create<py::UnboxOp>(type, object, nullptr);
  emitter.identity().define(value, emitter.identity().itemsOf(object, type));
  return value;
}

bool isSettledObject(Emitter &emitter, Value value) {
  return emitter.facts().about(value) || py::isBorrowedBox(value.getDefiningOp()) ||
         value.getParentBlock()->isEntryBlock();
}

Value isSame(Emitter &emitter, Value object, ObjectId other) {
  Value own = box(emitter, object);
  return emitter.create<py::SameOp>(own, box(emitter, emitter.ir().known(other)));
}

} // namespace pvjit::frontend
