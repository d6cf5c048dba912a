// Conversions between numbers.
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Numbers.h"

namespace pvjit::frontend {
namespace {

/// NumPy's bool has no `__index__`.
bool hasIndex(Type type) {
  return isIntegral(type) && !(isa<py::ScalarType>(type) && categoryOf(type) == Category::Bool);
}

Value toFloatElement(Emitter &emitter, Value value, Type target, bool isSinglePrecision) {
  Type source = value.getType();
  if (isIntegral(source)) {
    // NumPy rounds a Python int to a double first, and its own integers perhaps not. Up to 54 bits
    // the two ways agree.
    if (isSinglePrecision && isa<py::ScalarType>(source))
      value = narrowInt(emitter, toInt(emitter, value), {54, true});
    bool mayOverflow = isSinglePrecision && py::boundOf(source).bits > 127;
    return convert(emitter, toFloat(emitter, value), target, mayOverflow && isPrecise(emitter));
  }
  DType natural = naturalDType(source);
  bool narrows = isSinglePrecision && (natural == DType::Float64 || natural == DType::Complex128);
  return convert(emitter, value, target, narrows && isPrecise(emitter));
}

} // namespace

std::optional<Category> categoryOf(Type type) {
  return py::isNumber(type) ? std::optional(infoOf(naturalDType(type)).category) : std::nullopt;
}

bool isIntegral(Type type) { return py::isNumber(type) && categoryOf(type) < Category::Float; }

bool isReal(Type type) { return py::isNumber(type) && categoryOf(type) != Category::Complex; }

DType naturalDType(Type type) {
  if (auto scalar = dyn_cast<py::ScalarType>(type))
    return scalar.getDtype();
  if (isa<py::IntType>(type))
    return DType::Int64;
  if (isa<py::FloatType>(type))
    return DType::Float64;
  return py::isBool(type) ? DType::Bool : DType::Complex128;
}

Value convert(Emitter &emitter, Value value, Type target, bool checked) {
  if (value.getType() == target)
    return value;
  return emitter.ir().fold<py::ConvertOp>(target, value, checked ? currentState(emitter) : nullptr);
}

Value toInt(Emitter &emitter, Value value) {
  return convert(emitter, value, emitter.ir().type<py::IntType>(py::boundOf(value.getType())));
}

Value narrowInt(Emitter &emitter, Value value, IntBound bound) {
  IntBound own = py::boundOf(value.getType());
  if (own.fitsIn(bound))
    return value;
  if (!own.isSigned && bound.isSigned)
    bound = {bound.bits - 1, false};
  return convert(emitter, value, emitter.ir().type<py::IntType>(bound), /*checked=*/true);
}

Value toFloat(Emitter &emitter, Value value) {
  if (std::optional<llvm::APInt> constant = py::constantInt(value)) {
    llvm::APFloat converted(llvm::APFloat::IEEEdouble());
    converted.convertFromAPInt(*constant, /*IsSigned=*/true, llvm::RoundingMode::NearestTiesToEven);
    return emitter.ir().real(converted.convertToDouble());
  }
  return convert(emitter, value, emitter.ir().type<py::FloatType>());
}

Value toIndex(Emitter &emitter, Value value) {
  if (!llvm::all_of(py::alternativesOf(value.getType()), hasIndex))
    return nullptr;
  return split(emitter, value, [&](ArrayRef<Value> narrowed) {
    return narrowInt(emitter, toInt(emitter, narrowed[0]), int64Bound);
  });
}

Value toElement(Emitter &emitter, Value value, DType dtype) {
  Type source = value.getType();
  Type target = emitter.ir().type<py::ScalarType>(dtype);
  const DTypeInfo &info = infoOf(dtype);
  if (!py::isNumber(source) || (!isReal(source) && info.category != Category::Complex))
    return nullptr;
  if (source == target || info.category == Category::Bool)
    return convert(emitter, value, target);
  if (info.isInteger()) {
    bool fits = isIntegral(source) && py::boundOf(source).fitsIn(py::boundOf(target));
    return convert(emitter, value, target, !fits);
  }
  return toFloatElement(emitter, value, target,
                        dtype == DType::Float32 || dtype == DType::Complex64);
}

} // namespace pvjit::frontend
