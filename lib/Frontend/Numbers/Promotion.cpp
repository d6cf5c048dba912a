// The promotion rules of NumPy 2.
#include "Frontend/Arrays/Elementwise.h"
#include "Numbers.h"

namespace pvjit::frontend {
namespace {

/// The bits of the smallest float that NumPy casts it to safely, leaving float16 aside.
unsigned floatBitsFor(const DTypeInfo &info) {
  if (info.category == Category::Float || info.category == Category::Complex)
    return info.category == Category::Float ? info.bits : info.bits / 2;
  return info.bits <= 16 ? 32 : 64;
}

/// A Python number takes on the other operand's precision unless it is of a higher kind.
DType promoteWeak(DType strong, Type weak) {
  Category category = infoOf(strong).category;
  if (py::isBool(weak))
    return strong;
  if (isa<py::IntType>(weak))
    return category == Category::Bool ? DType::Int64 : strong;
  if (isa<py::FloatType>(weak))
    return category >= Category::Float ? strong : DType::Float64;
  return category >= Category::Float ? promote(strong, DType::Complex64) : DType::Complex128;
}

} // namespace

DType dtypeOf(Category category, unsigned bits) {
  for (unsigned index = 0;; ++index)
    if (const DTypeInfo &info = infoOf(DType(index));
        info.category == category && info.bits == bits)
      return DType(index);
}

DType promote(DType a, DType b) {
  if (a == DType::Bool || b == DType::Bool)
    return a == DType::Bool ? b : a;
  const DTypeInfo &x = infoOf(a), &y = infoOf(b);
  if (x.category == y.category)
    return x.bits >= y.bits ? a : b;
  if (x.isInteger() && y.isInteger()) {
    auto signedBits = [](const DTypeInfo &i) {
      return i.bits << (i.category == Category::Unsigned);
    };
    unsigned bits = std::max(signedBits(x), signedBits(y));
    return bits <= 64 ? dtypeOf(Category::Signed, bits) : DType::Float64;
  }
  unsigned bits = std::max(floatBitsFor(x), floatBitsFor(y));
  return std::max(x.category, y.category) == Category::Complex
             ? dtypeOf(Category::Complex, 2 * bits)
             : dtypeOf(Category::Float, bits);
}

DType commonType(Type lhs, Type rhs) {
  auto a = dyn_cast<py::ScalarType>(lhs), b = dyn_cast<py::ScalarType>(rhs);
  if (bool(a) == bool(b))
    return promote(naturalDType(lhs), naturalDType(rhs));
  return a ? promoteWeak(a.getDtype(), rhs) : promoteWeak(b.getDtype(), lhs);
}

bool knowsPromotion(Emitter &emitter, Value lhs, Value rhs) {
  return lhs.getType() == rhs.getType() || !emitter.host().numpyQuirks().hasPromotionState ||
         emitter.host().mayOmitWarnings();
}

Value toOperand(Emitter &emitter, Value value, DType dtype) {
  if (isa<py::ScalarType>(value.getType()))
    return convert(emitter, value, emitter.ir().type<py::ScalarType>(dtype));
  return toElement(emitter, value, dtype);
}

} // namespace pvjit::frontend
