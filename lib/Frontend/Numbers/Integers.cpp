// Python's int. A result normally has to fit 64 bits or exit. But hashes and random generators
// overflow on purpose and reduce afterwards, so whatever feeds a mask or a modulus is kept exact in
// a wider type. LLVM then drops the bits that nothing reads.
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/FrontendTuning.h"
#include "Numbers.h"
#include "pvjit/ABI/Limits.h"

namespace pvjit::frontend {
namespace {

using llvm::APInt;

IntBound boundOf(Value value) { return py::boundOf(value.getType()); }

/// The operators that produce `value` and whose low bits depend only on their operands' low bits.
void collectRing(Value value, llvm::SetVector<mlir::Operation *> &ring) {
  using enum BinaryKind;
  auto binary = value.getDefiningOp<py::BinaryOp>();
  if (binary && isa<py::IntType>(binary.getLhs().getType()) &&
      llvm::is_contained({Add, Sub, Mul, Shl, Or, Xor}, binary.getKind()) && ring.insert(binary)) {
    collectRing(binary.getLhs(), ring);
    if (binary.getKind() != Shl)
      collectRing(binary.getRhs(), ring);
  }
}

void keepExact(Emitter &emitter, Value reduced, bool evenSums) {
  llvm::SetVector<mlir::Operation *> ring;
  collectRing(reduced, ring);
  // `(i + 1) % n` is far more common than a sum that overflows.
  if (!evenSums && llvm::none_of(ring, [](mlir::Operation *op) {
        BinaryKind kind = cast<py::BinaryOp>(op).getKind();
        return kind == BinaryKind::Mul || kind == BinaryKind::Shl;
      }))
    return;
  if (llvm::none_of(ring, [](mlir::Operation *op) { return py::stateOperand(op) != nullptr; }))
    return;
  for (mlir::Operation *op : ring)
    if (std::optional<SiteKey> site = emitter.progress().siteOf(op))
      emitter.decisions().add(emitter.decisions().wideSites, *site);
}

bool isSingleBit(mlir::Operation *op) {
  auto shift = llvm::dyn_cast_or_null<py::BinaryOp>(op);
  return shift && shift.getKind() == BinaryKind::Shl && py::constantInt64(shift.getLhs()) == 1;
}

/// The bit sets of a search, with their `x & -x` and `1 << k`, would grow as wide as can be and
/// never need it. So only a product is kept exact under a mask that may be negative or is one bit.
void keepExactUnderMask(Emitter &emitter, Value value, Value mask) {
  llvm::SetVector<mlir::Operation *> ring;
  collectRing(value, ring);
  bool reduces = !boundOf(mask).isSigned && !isSingleBit(mask.getDefiningOp());
  if (llvm::any_of(ring, [&](mlir::Operation *op) {
        return cast<py::BinaryOp>(op).getKind() == BinaryKind::Mul ||
               (reduces && py::stateOperand(op) && !isSingleBit(op));
      }))
    keepExact(emitter, value, /*evenSums=*/true);
}

/// Emits an operator whose exact result is within `exact`, in as many bits as this site may use.
Value emitGrowing(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, IntBound exact,
                  bool mayFailAnyway = false) {
  unsigned limit = 64;
  if (emitter.decisions().wideSites.contains(emitter.site()))
    limit = limits::widestInteger;
  else if (generality(emitter) == Feedback::Wide || !boundOf(lhs).fitsIn(int64Bound) ||
           !boundOf(rhs).fitsIn(int64Bound))
    limit = 128;
  bool fits = limit == 128 ? exact.bits <= limit : exact.signedBits() <= limit;
  IntBound bound = fits ? exact : IntBound{exact.isSigned ? limit : limit - 1, exact.isSigned};
  auto op = emitter.create<py::BinaryOp>(emitter.ir().type<py::IntType>(bound), kind, lhs, rhs,
                                         fits && !mayFailAnyway ? nullptr : currentState(emitter));
  emitter.progress().noteSite(op, emitter.site());
  return op;
}

Value shiftLeft(Emitter &emitter, Value lhs, Value count) {
  IntBound exact = boundOf(lhs), countBound = boundOf(count);
  std::optional<int64_t> constant = py::constantInt64(count);
  bool isBounded = !countBound.isSigned && (constant ? *constant <= 128 : countBound.bits <= 6);
  exact.bits += isBounded ? constant.value_or((1 << countBound.bits) - 1) : 64;
  return emitGrowing(emitter, BinaryKind::Shl, lhs, count, exact, !isBounded);
}

Value shiftRight(Emitter &emitter, Value lhs, Value count) {
  IntBound bound = boundOf(lhs);
  if (std::optional<int64_t> constant = py::constantInt64(count); constant >= 0) {
    // A long right shift brings a wide product back into range, as a mask does, so compute it
    // exactly.
    if (*constant >= tuning::reducingShift)
      keepExact(emitter, lhs, /*evenSums=*/false);
    bound.bits = std::max<int64_t>(bound.bits - *constant, 1);
  }
  return emitter.create<py::BinaryOp>(emitter.ir().type<py::IntType>(bound), BinaryKind::Shr, lhs,
                                      count,
                                      boundOf(count).isSigned ? currentState(emitter) : nullptr);
}

Value bitwise(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  IntBound bound = py::exactBound(kind, boundOf(lhs), boundOf(rhs));
  if (bound.bits > limits::widestInteger)
    return nullptr;
  return emitter.create<py::BinaryOp>(emitter.ir().type<py::IntType>(bound), kind, lhs, rhs,
                                      nullptr);
}

Value floorDivide(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  if (kind == BinaryKind::Mod)
    keepExact(emitter, lhs, /*evenSums=*/!boundOf(rhs).fitsIn(int64Bound));
  std::optional<APInt> divisor = py::constantInt(rhs);
  if (divisor && divisor->isPowerOf2())
    return kind == BinaryKind::Mod
               ? bitwise(emitter, BinaryKind::And, lhs, emitter.ir().integer(*divisor - 1))
               : shiftRight(emitter, lhs, emitter.ir().integer(divisor->logBase2()));

  IntBound bound = py::exactBound(kind, boundOf(lhs), boundOf(rhs));
  // Only the lowest value over -1 needs the extra bit, and that exits.
  if (bound.bits > 64 && boundOf(lhs).fitsIn(int64Bound) && boundOf(rhs).fitsIn(int64Bound))
    bound = int64Bound;
  bound.bits = std::min(bound.bits, limits::widestInteger);
  bool cannotFail = divisor && divisor->isStrictlyPositive();
  return emitter.create<py::BinaryOp>(emitter.ir().type<py::IntType>(bound), kind, lhs, rhs,
                                      cannotFail ? nullptr : currentState(emitter));
}

Value trueDivide(Emitter &emitter, Value lhs, Value rhs) {
  // Scaling by a power of two does not round again.
  std::optional<APInt> divisor = py::constantInt(rhs);
  if ((divisor && divisor->isPowerOf2()) || (boundOf(lhs).bits <= 53 && boundOf(rhs).bits <= 53))
    return emitter.create<py::BinaryOp>(emitter.ir().type<py::FloatType>(), BinaryKind::Div,
                                        toFloat(emitter, lhs), toFloat(emitter, rhs),
                                        currentState(emitter));
  lhs = narrowInt(emitter, lhs, {128, true});
  rhs = narrowInt(emitter, rhs, {128, true});
  return emitter.create<py::BinaryOp>(emitter.ir().type<py::FloatType>(), BinaryKind::Div, lhs, rhs,
                                      currentState(emitter));
}

Value power(Emitter &emitter, Value base, Value exponent) {
  std::optional<int64_t> constant = py::constantInt64(exponent);
  if (constant && *constant < 0)
    return floatBinary(emitter, BinaryKind::Pow, base, exponent);
  // `x ** 1` is a new object in CPython, so multiply instead of returning `x` itself.
  if (constant == 1)
    return intBinary(emitter, BinaryKind::Mul, base, exponent);
  if (constant && *constant >= 2 && *constant <= tuning::multipliedExponent)
    return powerBySquaring(base, *constant, [&](Value a, Value b) {
      return intBinary(emitter, BinaryKind::Mul, a, b);
    });
  if (generality(emitter) != Feedback::Narrow)
    return nullptr;
  base = narrowInt(emitter, base, int64Bound);
  exponent = narrowInt(emitter, exponent, int64Bound);
  return emitter.create<py::BinaryOp>(emitter.ir().type<py::IntType>(int64Bound), BinaryKind::Pow,
                                      base, exponent, currentState(emitter));
}

} // namespace

Value uncheckedBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, IntBound bound) {
  return emitter.create<py::BinaryOp>(emitter.ir().type<py::IntType>(bound), kind, lhs, rhs,
                                      nullptr,
                                      /*internal=*/true);
}

Value powerBySquaring(Value base, int64_t exponent,
                      llvm::function_ref<Value(Value, Value)> multiply) {
  Value result;
  for (;; base = multiply(base, base)) {
    if ((exponent & 1) != 0)
      result = result ? multiply(result, base) : base;
    exponent >>= 1;
    if (exponent == 0)
      return result;
  }
}

Value intBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  // Before there is an op, since the result's type depends on its value.
  if (std::optional<APInt> result = py::evaluate(kind, lhs, rhs))
    return emitter.ir().integer(*result);
  switch (kind) {
  case BinaryKind::Add:
  case BinaryKind::Sub:
  case BinaryKind::Mul:
    return emitGrowing(emitter, kind, lhs, rhs, py::exactBound(kind, boundOf(lhs), boundOf(rhs)));
  case BinaryKind::And:
    keepExactUnderMask(emitter, lhs, rhs);
    keepExactUnderMask(emitter, rhs, lhs);
    [[fallthrough]];
  case BinaryKind::Or:
  case BinaryKind::Xor:
    return bitwise(emitter, kind, lhs, rhs);
  case BinaryKind::Shl:
    return shiftLeft(emitter, lhs, narrowInt(emitter, rhs, int64Bound));
  case BinaryKind::Shr:
    return shiftRight(emitter, lhs, narrowInt(emitter, rhs, int64Bound));
  case BinaryKind::FloorDiv:
  case BinaryKind::Mod:
    return floorDivide(emitter, kind, lhs, rhs);
  case BinaryKind::Div:
    return trueDivide(emitter, lhs, rhs);
  case BinaryKind::Pow:
    return power(emitter, lhs, rhs);
  case BinaryKind::MatMul:
    break;
  }
  return nullptr;
}

Value intUnary(Emitter &emitter, UnaryKind kind, Value input) {
  Value zero = emitter.ir().integer(0);
  switch (kind) {
  case UnaryKind::Neg:
    return intBinary(emitter, BinaryKind::Sub, zero, input);
  case UnaryKind::Invert:
    return intBinary(emitter, BinaryKind::Xor, input, emitter.ir().integer(-1));
  case UnaryKind::Abs: {
    if (!boundOf(input).isSigned)
      return input;
    Value magnitude = select(emitter, compareInts(emitter, Comparison::Lt, input, zero),
                             intUnary(emitter, UnaryKind::Neg, input), input);
    IntBound bound{std::min(boundOf(magnitude).signedBits() - 1, boundOf(input).bits), false};
    return convert(emitter, magnitude, emitter.ir().type<py::IntType>(bound));
  }
  default:
    return input;
  }
}

Value compareInts(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  return emitter.ir().fold<py::CompareOp>(kind, lhs, rhs);
}

Value identifyRemainder(Emitter &emitter, Value lhs, Value rhs, Value remainder) {
  constexpr unsigned digitBits = 30;
  Identity &identity = emitter.identity();
  if (boundOf(rhs).bits <= digitBits || (!identity.originOf(lhs) && !identity.isShared(lhs)))
    return remainder;
  auto above = [&](Value value, unsigned bits) {
    Value isNegative = compareInts(emitter, Comparison::Lt, value, emitter.ir().integer(0));
    IntBound bound{boundOf(value).bits, false};
    Value magnitude =
        select(emitter, isNegative,
               uncheckedBinary(emitter, BinaryKind::Sub, emitter.ir().integer(0), value, bound),
               convert(emitter, value, emitter.ir().type<py::IntType>(bound)));
    return uncheckedBinary(emitter, BinaryKind::Shr, magnitude, emitter.ir().integer(bits), bound);
  };
  // CPython's long_rem gives the dividend itself if that is smaller in the divisor's leading digit.
  // A divisor of one digit takes another path.
  Value isSmaller = emitter.ir().boolean(false);
  for (unsigned bits = digitBits; bits < boundOf(rhs).bits; bits += digitBits) {
    Value leading = above(rhs, bits);
    isSmaller =
        select(emitter, compareInts(emitter, Comparison::Ne, leading, emitter.ir().integer(0)),
               compareInts(emitter, Comparison::Lt, above(lhs, bits), leading), isSmaller);
  }
  Value isUnchanged = compareInts(emitter, Comparison::Eq, remainder, lhs);
  return identity.sameIf(select(emitter, isUnchanged, isSmaller, isUnchanged), lhs, remainder);
}

} // namespace pvjit::frontend
