#include "Classes.h"

namespace pvjit::frontend {

std::optional<ObjectId> classOf(Emitter &emitter, Value value) {
  Type type = value.getType();
  if (std::optional<ObjectId> object = knownObject(value)) {
    ObjectId itsClass = emitter.host().classOf(*object);
    return emitter.host().isMutableClass(itsClass) ? std::nullopt : std::optional(itsClass);
  }
  if (isVirtual(value))
    return emitter.host().describeLayout(cast<py::LazyType>(type).getDetail()).first;
  if (std::optional<Fact> fact = emitter.facts().about(value))
    return fact->type;
  llvm::StringRef name = py::isBool(type)           ? "bool"
                         : isa<py::IntType>(type)   ? "int"
                         : isa<py::FloatType>(type) ? "float"
                         : isa<py::TupleType>(type) ? "tuple"
                         : isa<py::NoneType>(type)  ? "NoneType"
                                                    : "";
  return name.empty() ? std::nullopt : std::optional(emitter.host().builtinClass(name));
}

Value withClass(Emitter &emitter, Value object, ObjectId type) {
  emitter.facts().add(object, {type, emitter.host().isMutableClass(type)});
  return object;
}

} // namespace pvjit::frontend
