// Attributes of arrays, numbers and modules.
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Builtins/Builtins.h"
#include "Frontend/Numbers/Numbers.h"
#include "Objects.h"

namespace pvjit::frontend {
namespace {

Value arrayAttribute(Emitter &emitter, Value array, llvm::StringRef name) {
  auto type = cast<py::ArrayType>(array.getType());
  if (name == "T")
    return transpose(emitter, array);
  if (name == "shape")
    return emitter.ir().tuple(shapeOf(emitter, array));
  if (name == "size")
    return sizeOf(emitter, array);
  bool isPart =
      infoOf(type.getDtype()).category == Category::Complex && (name == "real" || name == "imag");
  if (!isPart && name != "ndim" && (name != "dtype" || !isArray(array)))
    return nullptr;
  recheckAssumptions(emitter);
  if (!isPart)
    return name == "ndim" ? emitter.ir().integer(type.getRank())
                          : emitter.ir().known(emitter.host().dtypeObject(type.getDtype()));
  DType part = dtypeOf(Category::Float, infoOf(type.getDtype()).bits / 2);
  return viewOf(emitter, array, part,
                emitter.ir().integer(name == "real" ? 0 : infoOf(part).bytes()),
                shapeOf(emitter, array), stridesOf(emitter, array), Layout::Strided);
}

Value numberAttribute(Emitter &emitter, Value number, llvm::StringRef name) {
  Type type = number.getType();
  if ((name != "real" && name != "imag") || py::isBool(type))
    return nullptr;
  if (isReal(type))
    return name == "real" ? number : convert(emitter, emitter.ir().integer(0), type);
  Type part = emitter.ir().type<py::FloatType>();
  if (isa<py::ScalarType>(type))
    part = emitter.ir().type<py::ScalarType>(
        naturalDType(type) == DType::Complex64 ? DType::Float32 : DType::Float64);
  return emitter.create<py::UnaryOp>(part, name == "real" ? UnaryKind::Real : UnaryKind::Imag,
                                     number, nullptr);
}

Value nativeAttribute(Emitter &emitter, Value object, ObjectId name) {
  if (std::optional<ObjectId> known = knownObject(object))
    return boundValue(emitter, emitter.host().attribute(*known, name));
  std::string text = emitter.host().text(name).value_or("");
  if (findMethod(object.getType(), text))
    return emitter.ir().lazy(LazyKind::Method, name, object);
  if (hasAxes(object))
    return arrayAttribute(emitter, object, text);
  return py::isNumber(object.getType()) ? numberAttribute(emitter, object, text) : nullptr;
}

} // namespace

Value boundValue(Emitter &emitter, const Binding &binding) {
  if (binding.kind == Binding::Dynamic)
    return nullptr;
  recheckAssumptions(emitter);
  return binding.kind == Binding::Fixed ? valueOf(emitter, binding.object)
                                        : captured(emitter, binding);
}

Value getAttribute(Emitter &emitter, Value object, ObjectId name) {
  return split(emitter, object, [&](ArrayRef<Value> narrowed) {
    Value value = nativeAttribute(emitter, narrowed[0], name);
    return value ? value
                 : callPrimitive(emitter, Primitive::GetAttr,
                                 {emitter.ir().known(name), narrowed[0]});
  });
}

} // namespace pvjit::frontend
