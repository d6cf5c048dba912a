// NumPy's scalars, with the promotion rules of NumPy 2.
#include "Semantics.h"

namespace pvjit::frontend {
namespace {

DType dtypeOf(Category category, unsigned bits) {
  for (unsigned index = 0;; ++index)
    if (const DTypeInfo &info = infoOf(DType(index));
        info.category == category && info.bits == bits)
      return DType(index);
}

/// The bits of the smallest float that NumPy casts it to safely, leaving float16 aside.
unsigned floatBitsFor(const DTypeInfo &info) {
  if (info.category == Category::Float || info.category == Category::Complex)
    return info.category == Category::Float ? info.bits : info.bits / 2;
  return info.bits <= 16 ? 32 : 64;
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

DType commonType(Type lhs, Type rhs) {
  auto a = dyn_cast<py::ScalarType>(lhs), b = dyn_cast<py::ScalarType>(rhs);
  if (a && b)
    return promote(a.getDtype(), b.getDtype());
  return a ? promoteWeak(a.getDtype(), rhs) : promoteWeak(b.getDtype(), lhs);
}

/// Otherwise NumPy calls the ufunc, whose vector code may round differently from its scalar code.
bool usesScalarCode(DType common, Type lhs, Type rhs) {
  Type type = py::ScalarType::get(lhs.getContext(), common);
  auto isNumPyBool = [](Type t) {
    return isa<py::ScalarType>(t) && categoryOf(t) == Category::Bool;
  };
  return (lhs == type || rhs == type) && !isNumPyBool(lhs);
}

Value toOperand(Emitter &emitter, Value value, DType dtype) {
  if (isa<py::ScalarType>(value.getType()))
    return convert(emitter, value, emitter.type<py::ScalarType>(dtype));
  return toElement(emitter, value, dtype);
}

Value emit(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, bool checked) {
  return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs,
                                      checked ? emitter.state() : nullptr);
}

Value boolBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  using enum BinaryKind;
  kind = kind == Add ? Or : kind == Mul ? And : kind;
  return llvm::is_contained({And, Or, Xor}, kind) ? emit(emitter, kind, lhs, rhs, false) : nullptr;
}

Value integerBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs,
                    std::optional<int64_t> constantRhs) {
  using enum BinaryKind;
  switch (kind) {
  case Add:
  case Sub:
  case Mul:
    return emit(emitter, kind, lhs, rhs, emitter.isPrecise());
  case FloorDiv:
  case Mod:
    return emit(emitter, kind, lhs, rhs, constantRhs.value_or(0) <= 0);
  case Pow:
    if (constantRhs.value_or(0) <= 0)
      return nullptr;
    return powerBySquaring(lhs, *constantRhs,
                           [&](Value a, Value b) { return emit(emitter, Mul, a, b, false); });
  default:
    return emit(emitter, kind, lhs, rhs, false);
  }
}

} // namespace

Value scalarBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  using enum BinaryKind;
  DType common = commonType(lhs.getType(), rhs.getType());
  Category category = infoOf(common).category;
  bool isScalarCode = usesScalarCode(common, lhs.getType(), rhs.getType());
  bool hasForm = kind != MatMul;
  if (category == Category::Float)
    hasForm = llvm::is_contained({Add, Sub, Mul, Div, FloorDiv, Mod}, kind) ||
              (kind == Pow && isScalarCode);
  else if (category == Category::Complex)
    hasForm = (kind == Add || kind == Sub || ((kind == Mul || kind == Div) && isScalarCode)) &&
              !emitter.isPrecise();
  if (!hasForm)
    return nullptr;

  // A true division takes a Python int of any size, whatever the other operand's dtype.
  if (kind == Div && infoOf(common).isInteger()) {
    common = DType::Float64;
    category = Category::Float;
  }
  Value a = toOperand(emitter, lhs, common);
  Value b = toOperand(emitter, rhs, common);
  switch (category) {
  case Category::Bool:
    return boolBinary(emitter, kind, a, b);
  case Category::Float:
    return emit(emitter, kind, a, b, emitter.isPrecise());
  case Category::Complex:
    return emit(emitter, kind, a, b, kind == Div);
  default:
    return integerBinary(emitter, kind, a, b, py::constantInt64(rhs));
  }
}

Value scalarUnary(Emitter &emitter, UnaryKind kind, Value input) {
  Type type = input.getType();
  const DTypeInfo &info = infoOf(cast<py::ScalarType>(type).getDtype());
  bool isBool = info.category == Category::Bool;
  if ((kind == UnaryKind::Invert && !isBool && !info.isInteger()) ||
      (isBool && (kind == UnaryKind::Neg || kind == UnaryKind::Pos)))
    return nullptr;
  if (kind == UnaryKind::Pos ||
      (kind == UnaryKind::Abs && (isBool || info.category == Category::Unsigned)))
    return input;
  if (kind == UnaryKind::Abs && info.category == Category::Complex) {
    if (emitter.isPrecise())
      return nullptr;
    type = emitter.type<py::ScalarType>(dtypeOf(Category::Float, info.bits / 2));
  }
  bool mayWarn = info.isInteger() && kind != UnaryKind::Invert && emitter.isPrecise();
  return emitter.create<py::UnaryOp>(type, kind, input, mayWarn ? emitter.state() : nullptr);
}

Value scalarCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  Value result;
  if (isIntegral(lhs.getType()) && isIntegral(rhs.getType())) {
    // Integers compare exactly, except that beside a bool a Python int must fit int64.
    bool hasBool =
        categoryOf(lhs.getType()) == Category::Bool || categoryOf(rhs.getType()) == Category::Bool;
    auto exact = [&](Value value) {
      bool mustFit = hasBool && isa<py::IntType>(value.getType());
      return mustFit ? narrowInt(emitter, value, int64Bound) : toInt(emitter, value);
    };
    Value a = exact(lhs);
    result = compareInts(emitter, kind, a, exact(rhs));
  } else {
    DType common = commonType(lhs.getType(), rhs.getType());
    if (infoOf(common).category == Category::Complex && kind != Comparison::Eq &&
        kind != Comparison::Ne)
      return nullptr;
    Value a = toOperand(emitter, lhs, common);
    result = emitter.create<py::CompareOp>(kind, a, toOperand(emitter, rhs, common));
  }
  return convert(emitter, result, emitter.type<py::ScalarType>(DType::Bool));
}

} // namespace pvjit::frontend
