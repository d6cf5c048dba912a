// NumPy's scalars.
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Numbers.h"

namespace pvjit::frontend {
namespace {

/// Otherwise NumPy calls the ufunc, whose vector code may round differently from its scalar code.
bool usesScalarCode(DType common, Type lhs, Type rhs) {
  Type type = py::ScalarType::get(lhs.getContext(), common);
  auto isNumPyBool = [](Type t) {
    return isa<py::ScalarType>(t) && categoryOf(t) == Category::Bool;
  };
  return (lhs == type || rhs == type) && !isNumPyBool(lhs);
}

Value emit(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, bool checked) {
  return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs,
                                      checked ? currentState(emitter) : nullptr);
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
    return emit(emitter, kind, lhs, rhs, isPrecise(emitter));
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
    hasForm = kind == Add || kind == Sub || ((kind == Mul || kind == Div) && isScalarCode);
  if (!hasForm || !knowsPromotion(emitter, lhs, rhs))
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
    return emit(emitter, kind, a, b, isPrecise(emitter));
  case Category::Complex:
    return emit(emitter, kind, a, b, kind == Div || isPrecise(emitter));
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
    if (isPrecise(emitter))
      return nullptr;
    type = emitter.ir().type<py::ScalarType>(dtypeOf(Category::Float, info.bits / 2));
  }
  bool mayWarn = info.isInteger() && kind != UnaryKind::Invert && isPrecise(emitter);
  return emitter.create<py::UnaryOp>(type, kind, input, mayWarn ? currentState(emitter) : nullptr);
}

Value scalarCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  if (!knowsPromotion(emitter, lhs, rhs))
    return nullptr;
  Value result;
  if (lhs.getType() == rhs.getType() && infoOf(naturalDType(lhs.getType())).isInteger() &&
      infoOf(naturalDType(lhs.getType())).bits < 64) {
    result = emitter.create<py::CompareOp>(kind, lhs, rhs);
  } else if (isIntegral(lhs.getType()) && isIntegral(rhs.getType())) {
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
  return convert(emitter, result, emitter.ir().type<py::ScalarType>(DType::Bool));
}

} // namespace pvjit::frontend
