// The `math` and `cmath` modules.
#include "Builtins.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Numbers/Numbers.h"

#include <numbers>

namespace pvjit::frontend {
namespace {

/// The arguments as floats, or nothing if one is not a real number.
std::optional<SmallVector<Value>> floatsOf(const BuiltinCall &call) {
  if (!llvm::all_of(call.arguments, [](Value v) { return isReal(v.getType()); }))
    return std::nullopt;
  return llvm::map_to_vector(call.arguments, [&](Value v) { return toFloat(call.emitter, v); });
}

Value floatThroughApi(const BuiltinCall &call) {
  bool pure = llvm::all_of(call.arguments, [](Value v) { return isReal(v.getType()); });
  return call.throughApi(call.emitter.ir().type<py::FloatType>(), pure);
}

Value isNan(Emitter &emitter, Value real) {
  return emitter.create<py::CompareOp>(Comparison::Ne, real, real);
}

Value callLibm(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> inputs) {
  return emitter.create<py::MathOp>(inputs[0].getType(), (libmPrefix + name).str(), inputs);
}

/// `math` raises, or at least looks closer, where libm makes NaN or infinity out of a number.
Value checkedLibm(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> inputs) {
  Value result = callLibm(emitter, name, inputs);
  guard(emitter,
        select(emitter, isFinite(emitter, result), emitter.ir().boolean(true),
               isNan(emitter, inputs[0])),
        ExitReason::Inexact);
  return result;
}

enum Domain : uint8_t { Partial, Total };

Value libm(const BuiltinCall &call) {
  std::optional<SmallVector<Value>> inputs = floatsOf(call);
  if (!inputs)
    return floatThroughApi(call);
  return (call.row.detail == Total ? callLibm : checkedLibm)(call.emitter, call.row.symbol,
                                                             *inputs);
}

Value logarithm(const BuiltinCall &call) {
  std::optional<SmallVector<Value>> inputs = floatsOf(call);
  if (!inputs || inputs->size() == 1)
    return libm(call);
  Value numerator = checkedLibm(call.emitter, "log", inputs->front());
  return floatBinary(call.emitter, BinaryKind::Div, numerator,
                     checkedLibm(call.emitter, "log", inputs->back()));
}

Value power(const BuiltinCall &call) {
  std::optional<SmallVector<Value>> inputs = floatsOf(call);
  return inputs ? floatBinary(call.emitter, BinaryKind::Pow, inputs->front(), inputs->back())
                : floatThroughApi(call);
}

Value exact(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isReal(call[0].getType()))
    return floatThroughApi(call);
  Value input = toFloat(emitter, call[0]);
  auto kind = UnaryKind(call.row.detail);
  if (kind == UnaryKind::Sqrt)
    guard(
        emitter,
        logicalNot(emitter, compareAsFloats(emitter, Comparison::Lt, input, emitter.ir().real(0))),
        ExitReason::Error);
  return floatUnary(emitter, kind, input);
}

Value angle(const BuiltinCall &call) {
  if (!isReal(call[0].getType()))
    return floatThroughApi(call);
  double factor = call.row.symbol == "degrees" ? 180 / std::numbers::pi : std::numbers::pi / 180;
  return floatBinary(call.emitter, BinaryKind::Mul, toFloat(call.emitter, call[0]),
                     call.emitter.ir().real(factor));
}

Value toWhole(const BuiltinCall &call) {
  Type type = call[0].getType();
  if (isa<py::IntType>(type))
    return call[0];
  // Only np.float64, as a subclass of float, has __trunc__.
  bool isDouble = py::isNumber(type) && naturalDType(type) == DType::Float64;
  auto kind = UnaryKind(call.row.detail);
  if (isDouble || (categoryOf(type) == Category::Float && kind != UnaryKind::Trunc))
    return roundToInt(call.emitter, kind, call[0]);
  return nullptr;
}

Value classify(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isReal(call[0].getType()))
    return call.throughApi(emitter.ir().boolType(), /*pure=*/false);
  return classifyFloat(emitter, call.row.symbol, toFloat(emitter, call[0]));
}

Value onNaturals(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> inputs;
  for (Value argument : call.arguments) {
    Value input = isIntegral(argument.getType()) ? toIndex(emitter, argument) : nullptr;
    if (!input)
      return nullptr;
    if (call.row.detail == Total)
      input = intUnary(emitter, UnaryKind::Abs, input);
    inputs.push_back(narrowInt(emitter, input, {63, false}));
  }
  return emitter.create<py::MathOp>(emitter.ir().type<py::IntType>(IntBound{63, false}),
                                    (helperPrefix + call.row.symbol).str(), inputs);
}

/// The two parts of a number, which are guarded to be finite. Nothing for any other value.
std::optional<std::pair<Value, Value>> finitePartsOf(Emitter &emitter, Value number) {
  if (!py::isNumber(number.getType()))
    return std::nullopt;
  Value whole = convert(emitter, number, emitter.ir().type<py::ComplexType>());
  auto part = [&](UnaryKind kind) {
    Value real =
        emitter.create<py::UnaryOp>(emitter.ir().type<py::FloatType>(), kind, whole, nullptr);
    guard(emitter, isFinite(emitter, real), ExitReason::Inexact);
    return real;
  };
  Value real = part(UnaryKind::Real);
  return std::pair(real, part(UnaryKind::Imag));
}

Value fromPolar(Emitter &emitter, Value radius, Value angle) {
  Value real = floatBinary(emitter, BinaryKind::Mul, radius, callLibm(emitter, "cos", angle));
  return emitter.create<py::ComplexOp>(
      real, floatBinary(emitter, BinaryKind::Mul, radius, callLibm(emitter, "sin", angle)));
}

Value complexThroughApi(const BuiltinCall &call) {
  return call.throughApi(call.emitter.ir().type<py::ComplexType>(),
                         /*pure=*/py::isNumber(call[0].getType()));
}

Value complexExponential(const BuiltinCall &call) {
  // Above ln(DBL_MAX / 4) CPython scales the result.
  constexpr double largest = 708;
  Emitter &emitter = call.emitter;
  auto parts = finitePartsOf(emitter, call[0]);
  if (!parts)
    return complexThroughApi(call);
  guard(emitter, compareAsFloats(emitter, Comparison::Lt, parts->first, emitter.ir().real(largest)),
        ExitReason::Inexact);
  return fromPolar(emitter, callLibm(emitter, "exp", parts->first), parts->second);
}

Value rectangular(const BuiltinCall &call) {
  std::optional<SmallVector<Value>> inputs = floatsOf(call);
  if (!inputs)
    return nullptr;
  for (Value input : *inputs)
    guard(call.emitter, isFinite(call.emitter, input), ExitReason::Inexact);
  return fromPolar(call.emitter, inputs->front(), inputs->back());
}

Value phase(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  auto parts = finitePartsOf(emitter, call[0]);
  if (!parts)
    return nullptr;
  Value angle = callLibm(emitter, "atan2", {parts->second, parts->first});
  // Some versions raise if it has underflowed.
  Value isZero = compareAsFloats(emitter, Comparison::Eq, parts->second, emitter.ir().real(0));
  guard(emitter,
        select(emitter, isZero, isZero,
               compareAsFloats(emitter, Comparison::Gt, floatUnary(emitter, UnaryKind::Abs, angle),
                               emitter.ir().real(std::numeric_limits<double>::min()))),
        ExitReason::Inexact);
  return angle;
}

constexpr Builtin rows[] = {
    {"cmath.cos", complexThroughApi},
    {"cmath.exp", complexExponential},
    {"cmath.log", complexThroughApi},
    {"cmath.phase", phase},
    {"cmath.rect", rectangular, 2},
    {"cmath.sin", complexThroughApi},
    {"cmath.sqrt", complexThroughApi},
    {"math.acos", libm, 1, 1, "", "acos"},
    {"math.acosh", libm, 1, 1, "", "acosh"},
    {"math.asin", libm, 1, 1, "", "asin"},
    {"math.asinh", libm, 1, 1, "", "asinh", Total},
    {"math.atan", libm, 1, 1, "", "atan", Total},
    {"math.atan2", libm, 2, 2, "", "atan2", Total},
    {"math.atanh", libm, 1, 1, "", "atanh"},
    {"math.cbrt", libm, 1, 1, "", "cbrt", Total},
    {"math.ceil", toWhole, 1, 1, "", "", int(UnaryKind::Ceil)},
    {"math.copysign", libm, 2, 2, "", "copysign", Total},
    {"math.cos", libm, 1, 1, "", "cos"},
    {"math.cosh", libm, 1, 1, "", "cosh"},
    {"math.degrees", angle, 1, 1, "", "degrees"},
    {"math.erf", libm, 1, 1, "", "erf", Total},
    {"math.erfc", libm, 1, 1, "", "erfc", Total},
    {"math.exp", libm, 1, 1, "", "exp"},
    {"math.exp2", libm, 1, 1, "", "exp2"},
    {"math.expm1", libm, 1, 1, "", "expm1"},
    {"math.fabs", exact, 1, 1, "", "", int(UnaryKind::Abs)},
    {"math.floor", toWhole, 1, 1, "", "", int(UnaryKind::Floor)},
    {"math.fmod", libm, 2, 2, "", "fmod"},
    {"math.gamma", floatThroughApi},
    {"math.gcd", onNaturals, 2, 2, "", "greatestCommonDivisor", Total},
    {"math.hypot", floatThroughApi, 1, anyNumber},
    {"math.isfinite", classify, 1, 1, "", "isfinite"},
    {"math.isinf", classify, 1, 1, "", "isinf"},
    {"math.isnan", classify, 1, 1, "", "isnan"},
    {"math.isqrt", onNaturals, 1, 1, "", "integerSquareRoot"},
    {"math.ldexp", floatThroughApi, 2},
    {"math.lgamma", floatThroughApi},
    {"math.log", logarithm, 1, 2, "", "log"},
    {"math.log10", libm, 1, 1, "", "log10"},
    {"math.log1p", libm, 1, 1, "", "log1p"},
    {"math.log2", libm, 1, 1, "", "log2"},
    {"math.nextafter", libm, 2, 2, "", "nextafter", Total},
    {"math.pow", power, 2},
    {"math.radians", angle, 1, 1, "", "radians"},
    {"math.remainder", floatThroughApi, 2},
    {"math.sin", libm, 1, 1, "", "sin"},
    {"math.sinh", libm, 1, 1, "", "sinh"},
    {"math.sqrt", exact, 1, 1, "", "", int(UnaryKind::Sqrt)},
    {"math.tan", libm, 1, 1, "", "tan"},
    {"math.tanh", libm, 1, 1, "", "tanh", Total},
    {"math.trunc", toWhole, 1, 1, "", "", int(UnaryKind::Trunc)},
    {"math.ulp", floatThroughApi},
};

} // namespace

Value classifyFloat(Emitter &emitter, llvm::StringRef test, Value real) {
  if (test == "isnan")
    return isNan(emitter, real);
  if (test == "isfinite")
    return isFinite(emitter, real);
  return compareAsFloats(emitter, Comparison::Eq, floatUnary(emitter, UnaryKind::Abs, real),
                         emitter.ir().real(std::numeric_limits<double>::infinity()));
}

ArrayRef<Builtin> mathBuiltins() { return rows; }

} // namespace pvjit::frontend
