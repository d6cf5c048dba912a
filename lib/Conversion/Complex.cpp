// Python's and NumPy's complex numbers, with the textbook formulas that both use.
#include "Lowering.h"

#include <cmath>

namespace pvjit::lowering {
namespace {

struct Arithmetic {
  Lowering &lowering;
  /// If set, it becomes true where a step would raise a flag that NumPy warns of.
  Value warns = nullptr;

  Value add(Value a, Value b) { return step<arith::AddFOp>(BinaryKind::Add, a, b); }
  Value sub(Value a, Value b) { return step<arith::SubFOp>(BinaryKind::Sub, a, b); }
  Value mul(Value a, Value b) { return step<arith::MulFOp>(BinaryKind::Mul, a, b); }
  Value div(Value a, Value b) { return step<arith::DivFOp>(BinaryKind::Div, a, b); }

  template <typename Op>
  Value step(BinaryKind kind, Value a, Value b) {
    Value result = lowering.create<Op>(a, b);
    if (warns)
      warns = lowering.either(warns, wouldWarn(lowering, kind, a, b, result));
    return result;
  }
};

/// Smith's method. CPython divides by the denominator, and NumPy multiplies by its reciprocal.
Parts divide(Arithmetic &f, ArrayRef<Value> a, ArrayRef<Value> b, bool isNumPy) {
  Lowering &lowering = f.lowering;
  Value zero = lowering.zero(b[0].getType());
  lowering.guard(lowering.either(lowering.compare(CmpFPredicate::UNE, b[0], zero),
                                 lowering.compare(CmpFPredicate::UNE, b[1], zero)),
                 isNumPy ? ExitReason::Inexact : ExitReason::Error);
  Value realIsLarger =
      lowering.compare(CmpFPredicate::OGE, floatUnary(lowering, UnaryKind::Abs, b[0]),
                       floatUnary(lowering, UnaryKind::Abs, b[1]));
  Value larger = lowering.select(realIsLarger, b[0], b[1]);
  Value smaller = lowering.select(realIsLarger, b[1], b[0]);
  Value ratio = f.div(smaller, larger);
  Value denominator = f.add(larger, f.mul(smaller, ratio));
  Parts result = selectParts(lowering, realIsLarger,
                             {f.add(a[0], f.mul(a[1], ratio)), f.sub(a[1], f.mul(a[0], ratio))},
                             {f.add(f.mul(a[0], ratio), a[1]), f.sub(f.mul(a[1], ratio), a[0])});
  Value scale = isNumPy ? f.div(lowering.real(zero.getType(), 1), denominator) : nullptr;
  for (Value &part : result)
    part = isNumPy ? f.mul(part, scale) : f.div(part, denominator);
  return result;
}

/// Nothing if it has been a float32 on the way, which may have changed it.
std::optional<double> constantDouble(Value value) {
  for (Value step = value; auto convert = step.getDefiningOp<py::ConvertOp>();
       step = convert.getInput())
    if (partTypes(convert.getType()).front().isF32())
      return std::nullopt;
  return py::constantBehind(value);
}

/// Collects the constants that a value is compared with. False if it has any other use.
bool isOnlyCompared(Value value, SmallVector<double> &bounds) {
  return llvm::all_of(value.getUsers(), [&](mlir::Operation *user) {
    auto unary = dyn_cast<py::UnaryOp>(user);
    if (unary && unary.getKind() == UnaryKind::Abs)
      return isOnlyCompared(unary, bounds);
    auto compare = dyn_cast<py::CompareOp>(user);
    std::optional<double> bound =
        compare ? constantDouble(compare.getLhs() == value ? compare.getRhs() : compare.getLhs())
                : std::nullopt;
    bounds.push_back(bound.value_or(0));
    return bound.has_value();
  });
}

/// `abs(z) < 2` needs `hypot` only where the plain formula is too close to tell. The two differ
/// by at most 2**-51 of the result, as docs/floats.md shows.
Value magnitude(Lowering &lowering, py::UnaryOp op, ArrayRef<Value> z) {
  constexpr double tolerance = 1e-12, extreme = 1e140;
  auto exactly = [&] { return callLibm(lowering, "hypot", z); };
  SmallVector<double> bounds;
  if (!z[0].getType().isF64() || !isOnlyCompared(op, bounds))
    return exactly();
  Arithmetic f{lowering};
  auto real = [&](double value) { return lowering.real(lowering.f64, value); };
  Value rough = floatUnary(lowering, UnaryKind::Sqrt, f.add(f.mul(z[0], z[0]), f.mul(z[1], z[1])));
  Value isClear = lowering.compare(CmpFPredicate::OLT, rough, real(extreme));
  for (double bound :
       llvm::make_filter_range(bounds, [](double each) { return std::isfinite(each); })) {
    // The squares of anything smaller may have underflowed.
    double doubt = (std::abs(bound) * tolerance) + (1 / extreme);
    isClear = lowering.both(
        isClear, lowering.compare(CmpFPredicate::OGT,
                                  floatUnary(lowering, UnaryKind::Abs, f.sub(rough, real(bound))),
                                  real(doubt)));
  }
  return lowering.unlessRarely(isClear, [&] { return rough; }, exactly);
}

Parts compute(Arithmetic &f, BinaryKind kind, ArrayRef<Value> a, ArrayRef<Value> b, bool isNumPy) {
  switch (kind) {
  case BinaryKind::Add:
    return {f.add(a[0], b[0]), f.add(a[1], b[1])};
  case BinaryKind::Sub:
    return {f.sub(a[0], b[0]), f.sub(a[1], b[1])};
  case BinaryKind::Mul:
    return {f.sub(f.mul(a[0], b[0]), f.mul(a[1], b[1])),
            f.add(f.mul(a[0], b[1]), f.mul(a[1], b[0]))};
  default:
    return divide(f, a, b, isNumPy);
  }
}

} // namespace

Parts lowerComplexBinary(Lowering &lowering, py::BinaryOp op) {
  Arithmetic f{lowering};
  Parts a = lowering.partsOf(op.getLhs()), b = lowering.partsOf(op.getRhs());
  bool isNumPy = isa<py::ScalarType>(op.getType());
  // NumPy's division compares the divisor's parts, which raises a flag for a NaN.
  if (isNumPy && lowering.isChecked())
    f.warns = op.getKind() == BinaryKind::Div ? lowering.compare(CmpFPredicate::UNO, b[0], b[1])
                                              : lowering.zero(lowering.i1);
  Parts result = compute(f, op.getKind(), a, b, isNumPy);
  if (f.warns)
    lowering.guard(lowering.negate(f.warns), ExitReason::Inexact);
  return result;
}

Parts complexUnary(Lowering &lowering, py::UnaryOp op) {
  UnaryKind kind = op.getKind();
  Parts input = lowering.partsOf(op.getInput());
  if (kind == UnaryKind::Real || kind == UnaryKind::Imag)
    return {input[kind == UnaryKind::Real ? 0 : 1]};
  if (kind == UnaryKind::Abs)
    return {magnitude(lowering, op, input)};
  return {floatUnary(lowering, kind, input[0]), floatUnary(lowering, kind, input[1])};
}

} // namespace pvjit::lowering
