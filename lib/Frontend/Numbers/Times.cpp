// NumPy's datetime64 and timedelta64, which count their unit in an int64. NaT is the lowest count.
// What NumPy does on overflow depends on its version, so that exits.
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Numbers.h"

#include <cmath>

namespace pvjit::frontend {
namespace {

const DTypeInfo &infoOfTime(Value time) { return infoOf(naturalDType(time.getType())); }

bool isDate(Value time) { return infoOfTime(time).category == Category::DateTime; }

/// How many of the finer unit make the coarser. Nothing if that is no constant, or is huge.
std::optional<int64_t> factorBetween(unsigned coarse, unsigned fine) {
  // From each of `timeUnits` to the next. Months and years have no fixed length.
  constexpr int64_t steps[] = {0, 0, 7, 1, 24, 60, 60, 1000, 1000, 1000, 1000, 1000, 1000};
  constexpr int64_t largest = int64_t(1) << 52;
  int64_t factor = 1;
  for (unsigned unit = coarse; unit < fine && factor < largest; ++unit)
    factor *= steps[unit];
  return factor != 0 && factor < largest ? std::optional(factor) : std::nullopt;
}

/// Two operands as counts of one unit, with 0 for NaT.
class Counts {
public:
  explicit Counts(Emitter &emitter) : emitter(emitter), hasNaT(emitter.ir().boolean(false)) {}

  bool take(Value lhs, Value rhs) {
    if (!py::isTime(lhs.getType()) || !py::isTime(rhs.getType()))
      return false;
    unit = std::max(infoOfTime(lhs).unit, infoOfTime(rhs).unit);
    left = countOf(lhs);
    right = left ? countOf(rhs) : nullptr;
    return bool(right);
  }

  bool takeMultiple(Value time, Value factor) {
    if (!py::isTime(time.getType()) || isDate(time) || !isIntegral(factor.getType()) ||
        py::isBool(factor.getType()) || naturalDType(factor.getType()) == DType::UInt64)
      return false;
    unit = infoOfTime(time).unit;
    left = countOf(time);
    right = toElement(emitter, factor, DType::Int64);
    return true;
  }

  Value combine(BinaryKind kind, Category category) {
    Value count = checked(kind, left, right);
    guardIsCount(count);
    return convert(emitter, select(emitter, hasNaT, number(notATime), count),
                   scalarType(emitter, timeDType(category, unit)));
  }

  Value ratio() {
    guard(emitter, select(emitter, hasNaT, hasNaT, test(Comparison::Ne, right, number(0))),
          ExitReason::Inexact);
    auto real = [&](Value value) { return toScalar(emitter, value, DType::Float64); };
    Value quotient = emitter.create<py::BinaryOp>(
        scalarType(emitter, DType::Float64), BinaryKind::Div, real(left), real(right), nullptr);
    return select(emitter, hasNaT, real(emitter.ir().real(NAN)), quotient);
  }

  Value compare(Comparison kind) {
    return toScalar(emitter,
                    select(emitter, hasNaT, emitter.ir().boolean(kind == Comparison::Ne),
                           test(kind, left, right)),
                    DType::Bool);
  }

private:
  Value number(int64_t value) {
    return toScalar(emitter, emitter.ir().integer(value), DType::Int64);
  }
  Value test(Comparison kind, Value a, Value b) {
    return emitter.create<py::CompareOp>(kind, a, b);
  }
  Value checked(BinaryKind kind, Value a, Value b) {
    return emitter.create<py::BinaryOp>(a.getType(), kind, a, b, currentState(emitter));
  }
  void guardIsCount(Value count) {
    guard(emitter, test(Comparison::Ne, count, number(notATime)), ExitReason::Inexact);
  }

  Value countOf(Value time) {
    std::optional<int64_t> factor = factorBetween(infoOfTime(time).unit, unit);
    if (!factor)
      return nullptr;
    Value isMissing = isNotATime(emitter, time);
    hasNaT = select(emitter, hasNaT, hasNaT, isMissing);
    Value count = select(emitter, isMissing, number(0), toScalar(emitter, time, DType::Int64));
    // No factor is a power of two, so the product is never NaT.
    return factor == 1 ? count : checked(BinaryKind::Mul, count, number(*factor));
  }

  Emitter &emitter;
  Value hasNaT, left, right;
  unsigned unit = 0;
};

} // namespace

Value isNotATime(Emitter &emitter, Value time) {
  return emitter.create<py::CompareOp>(
      Comparison::Eq, toScalar(emitter, time, DType::Int64),
      toScalar(emitter, emitter.ir().integer(notATime), DType::Int64));
}

Value timeBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  using enum BinaryKind;
  Counts counts(emitter);
  if (kind == Mul)
    return counts.takeMultiple(lhs, rhs) || counts.takeMultiple(rhs, lhs)
               ? counts.combine(Mul, Category::TimeDelta)
               : nullptr;
  if (!llvm::is_contained({Add, Sub, Div}, kind) || !counts.take(lhs, rhs))
    return nullptr;
  bool hasDate = isDate(lhs) || isDate(rhs);
  if (kind == Div)
    return hasDate ? nullptr : counts.ratio();
  if (isDate(rhs) && isDate(lhs) == (kind == Add))
    return nullptr;
  return counts.combine(kind,
                        isDate(lhs) != isDate(rhs) ? Category::DateTime : Category::TimeDelta);
}

Value timeUnary(Emitter &emitter, UnaryKind kind, Value input) {
  if (isDate(input) || (kind != UnaryKind::Neg && kind != UnaryKind::Abs))
    return nullptr;
  // NaT wraps to itself.
  Value count = toScalar(emitter, input, DType::Int64);
  return convert(emitter, emitter.create<py::UnaryOp>(count.getType(), kind, count, nullptr),
                 input.getType());
}

Value timeCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  Counts counts(emitter);
  return counts.take(lhs, rhs) && isDate(lhs) == isDate(rhs) ? counts.compare(kind) : nullptr;
}

} // namespace pvjit::frontend
