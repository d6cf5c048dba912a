#include "Composites.h"

#include "Boxing.h"
#include "ControlFlow.h"

namespace pvjit::frontend {

Value valueOf(Emitter &emitter, ObjectId object) {
  Constant value = emitter.host().constant(object);
  Type itsType = py::toType(emitter.ir().context(), value.type);
  switch (value.type.kind) {
  case ValueType::Bool:
    return emitter.ir().boolean(!value.integer.isZero());
  case ValueType::Int:
    return emitter.identity().constant(object, emitter.ir().integer(value.integer));
  case ValueType::Float:
    return emitter.identity().constant(object, emitter.ir().real(value.real));
  case ValueType::Complex:
  case ValueType::Scalar: {
    Value number = value.type.kind == ValueType::Complex
                       ? emitter.create<py::ComplexOp>(emitter.ir().real(value.real),
                                                       emitter.ir().real(value.imag))
                       : unbox(emitter, box(emitter, emitter.ir().known(object)), itsType);
    emitter.identity().define(number, emitter.ir().known(object));
    return number;
  }
  case ValueType::Tuple: {
    auto items =
        llvm::map_to_vector(value.items, [&](ObjectId item) { return valueOf(emitter, item); });
    auto pack = emitter.ir().tuple(items).getDefiningOp<py::PackOp>();
    pack.setObject(object);
    return pack;
  }
  default:
    return emitter.ir().singleton(itsType);
  }
}

void noteArgument(Emitter &emitter, Value value, unsigned firstNumber) {
  emitter.identity().define(
      value,
      llvm::map_to_vector(llvm::seq(py::numberCountOf(value.getType())), [&](unsigned index) {
        return emitter.ir().singleton(emitter.ir().type<py::LazyType>(
            LazyKind::Argument, firstNumber + index, ArrayRef<Type>()));
      }));
}

Value fieldOf(Emitter &emitter, Value composite, unsigned index) {
  return emitter.identity().partOf(composite, index);
}

SmallVector<Value> fieldsOf(Emitter &emitter, Value composite) {
  return llvm::map_to_vector(llvm::seq<unsigned>(py::fieldsOf(composite.getType()).size()),
                             [&](unsigned index) { return fieldOf(emitter, composite, index); });
}

Value select(Emitter &emitter, Value condition, Value ifTrue, Value ifFalse) {
  if (std::optional<bool> known = constantBool(condition))
    return *known ? ifTrue : ifFalse;
  Type joined = py::join(ifTrue.getType(), ifFalse.getType());
  return emitter.create<py::SelectOp>(condition, coerce(emitter, ifTrue, joined),
                                      coerce(emitter, ifFalse, joined));
}

Value pick(Emitter &emitter, Value condition, Value ifTrue, Value ifFalse) {
  if (std::optional<bool> known = constantBool(condition))
    return *known ? ifTrue : ifFalse;
  Type joined = py::join(ifTrue.getType(), ifFalse.getType());
  if (py::numberCountOf(joined) == 0)
    return select(emitter, condition, ifTrue, ifFalse);
  if (emitter.identity().boxesHere()) {
    // Only the one that is chosen has to be boxed.
    choose(
        emitter, condition, [&] { emitter.frames().push(ifTrue); },
        [&] { emitter.frames().push(ifFalse); });
    return emitter.frames().pop();
  }
  emitter.identity().beforePassing(ifTrue);
  emitter.identity().beforePassing(ifFalse);
  Value result = select(emitter, condition, ifTrue, ifFalse);
  NumberOrigins origins = emitter.identity().originsOf(ifTrue, joined);
  for (auto [origin, other] : llvm::zip(origins, emitter.identity().originsOf(ifFalse, joined)))
    if (Type carrier =
            emitter.identity().carrierOf(origin, emitter.identity().carrierOf(other, nullptr));
        origin != other)
      origin =
          isObject(origin ? origin : condition) && isObject(other ? other : condition) &&
                  isa<py::UnionType>(carrier)
              ? emitter.create<py::SelectOp>(condition, origin, other)
              : emitter.create<py::SelectOp>(condition, emitter.identity().carry(origin, carrier),
                                             emitter.identity().carry(other, carrier));
  emitter.identity().define(result, origins);
  emitter.identity().notePassed(ifTrue, result);
  emitter.identity().notePassed(ifFalse, result);
  return result;
}

Value logicalNot(Emitter &emitter, Value condition) {
  return select(emitter, condition, emitter.ir().boolean(false), emitter.ir().boolean(true));
}

Value captured(Emitter &emitter, const Binding &binding) {
  auto [value, isNew] =
      emitter.ir().captured(py::toType(emitter.ir().context(), binding.type), binding.word);
  if (isNew)
    noteArgument(emitter, value, binding.firstNumber);
  return value;
}

} // namespace pvjit::frontend
