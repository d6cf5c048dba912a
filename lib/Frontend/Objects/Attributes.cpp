// Attributes of arrays, numbers and modules.
#include "Frontend/Builtins/Builtins.h"

namespace pvjit::frontend {
namespace {

Value arrayAttribute(Emitter &emitter, Value array, llvm::StringRef name) {
  auto type = cast<py::ArrayType>(array.getType());
  if (name == "T")
    return transpose(emitter, array);
  if (!llvm::is_contained({"shape", "size", "ndim", "dtype"}, name))
    return nullptr;
  SmallVector<Value> shape = shapeOf(emitter, array);
  if (name == "shape")
    return emitter.tuple(shape);
  if (name == "ndim")
    return emitter.integer(type.getRank());
  if (name == "dtype")
    return emitter.known(emitter.host.dtypeObject(type.getDtype()));
  Value size = shape.front();
  for (Value length : llvm::drop_begin(shape))
    size = uncheckedBinary(emitter, BinaryKind::Mul, size, length, {63, false});
  return size;
}

Value numberAttribute(Emitter &emitter, Value number, llvm::StringRef name) {
  Type type = number.getType();
  if ((name != "real" && name != "imag") || py::isBool(type))
    return nullptr;
  if (isReal(type))
    return name == "real" ? number : convert(emitter, emitter.integer(0), type);
  Type part = emitter.type<py::FloatType>();
  if (isa<py::ScalarType>(type))
    part = emitter.type<py::ScalarType>(naturalDType(type) == DType::Complex64 ? DType::Float32
                                                                               : DType::Float64);
  return emitter.create<py::UnaryOp>(part, name == "real" ? UnaryKind::Real : UnaryKind::Imag,
                                     number, nullptr);
}

Value nativeAttribute(Emitter &emitter, Value object, ObjectId name) {
  if (std::optional<ObjectId> known = knownObject(object))
    return boundValue(emitter, emitter.host.attribute(*known, name));
  std::string text = emitter.host.text(name).value_or("");
  if (findMethod(object.getType(), text))
    return emitter.lazy(LazyKind::Method, name, object);
  if (isa<py::ArrayType>(object.getType()))
    return arrayAttribute(emitter, object, text);
  return py::isNumber(object.getType()) ? numberAttribute(emitter, object, text) : nullptr;
}

} // namespace

Value boundValue(Emitter &emitter, const Binding &binding) {
  if (binding.kind == Binding::Dynamic)
    return nullptr;
  emitter.recheckAssumptions();
  return binding.kind == Binding::Fixed ? emitter.valueOf(binding.object)
                                        : emitter.captured(binding);
}

Value getAttribute(Emitter &emitter, Value object, ObjectId name) {
  return emitter.split(object, [&](ArrayRef<Value> narrowed) {
    Value value = nativeAttribute(emitter, narrowed[0], name);
    return value ? value : emitter.invoke(Helper::GetAttr, {emitter.known(name), narrowed[0]});
  });
}

} // namespace pvjit::frontend
