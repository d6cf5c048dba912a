// Moves values between their native forms and objects, keeping their identity.
#include "Emitter.h"

#include <fmt/format.h>

namespace pvjit::frontend {

bool hasIdentity(Type type) {
  return llvm::any_of(py::alternativesOf(type), py::isAllocatedLazily);
}

Value Emitter::materialize(Value value) {
  if (Value done = materialized.lookup(value))
    return done;
  auto pack = value.getDefiningOp<py::PackOp>();
  if (!hasIdentity(value.getType()) || value.getDefiningOp<py::MaterializeOp>() ||
      (pack && pack.getObject()))
    return value;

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
  Value result = create<py::MaterializeOp>(resultType, input);
  materialized[value] = result;

  for (Frame &frame : path.frames)
    std::ranges::replace(frame.slots, value, result);
  forgetState();
  // A tuple that holds it would otherwise get a copy of its own later.
  for (Frame &frame : path.frames)
    for (Value slot : frame.slots)
      if (auto holder = slot.getDefiningOp<py::PackOp>();
          holder && llvm::is_contained(holder.getFields(), value))
        materialize(slot);
  return result;
}

Value Emitter::box(Value value) {
  if (isa<py::ObjectType>(value.getType()))
    return value;
  return create<py::BoxOp>(materialize(value));
}

Value Emitter::shareable(Value value) {
  bool isIterator = py::anyPart(value.getType(), [](Type part) {
    return isa<py::LazyType>(part) && !py::isLazy(part, LazyKind::Range) &&
           !py::isLazy(part, LazyKind::Slice);
  });
  return isIterator ? box(value) : value;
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

Value Emitter::invokePure(Helper helper, ArrayRef<Value> inputs, int detail) {
  if (inLoop())
    remark(Remark::Slow, fmt::format("{} on objects", stringifyHelper(helper).str()));
  auto objects = llvm::map_to_vector(inputs, [&](Value input) { return box(input); });
  return create<py::InvokeOp>(helper, detail, objects, state(), /*pure=*/true);
}

Value Emitter::invoke(Helper helper, ArrayRef<Value> inputs, int detail) {
  if (directFunction)
    learn(lessons.dispatchedFunctions, *directFunction);
  if (llvm::any_of(inputs, [](Value input) { return py::holdsArray(input.getType()); }))
    lessons.outdated |= !std::exchange(lessons.arraysEscape, true);

  auto op = invokePure(helper, inputs, detail).getDefiningOp<py::InvokeOp>();
  op.setPure(false);
  path.dirty = true;
  return op;
}

Value Emitter::unbox(Value object, Type type) { return create<py::UnboxOp>(type, object, nullptr); }

Value Emitter::unboxOrExit(Value object, Type type, ExitReason reason) {
  return create<py::UnboxOp>(type, object, state(), reason);
}

bool Emitter::isSettledObject(Value value) {
  if (auto op = value.getDefiningOp<py::InvokeOp>())
    return llvm::is_contained({Helper::List, Helper::Set, Helper::Dict, Helper::Slice, Helper::Join,
                               Helper::Format, Helper::NewCell, Helper::Function,
                               Helper::FunctionAttribute},
                              op.getHelper()) ||
           (op.getHelper() == Helper::Iter && isSettledObject(op.getInputs().front()));
  if (auto op = value.getDefiningOp<py::BoxOp>())
    return knownObject(op.getInput()).has_value();
  return value.getParentBlock()->isEntryBlock();
}

} // namespace pvjit::frontend
