// NumPy's elementwise functions, on arrays and on scalars.
#include "Builtins.h"
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Numbers/Numbers.h"

#include "pvjit/ABI/Operand.h"

#include <cmath>
#include <numbers>

namespace pvjit::frontend {
namespace {

ArrayRef<Value> operandsOf(const BuiltinCall &call) {
  return call.arguments.take_front(call.row.required);
}
Value outOf(const BuiltinCall &call) { return call[call.row.required]; }
bool hasArray(const BuiltinCall &call) { return llvm::any_of(operandsOf(call), isArray); }

/// Applies it to the elements if there is an array, and else to the numbers themselves.
Value apply(const BuiltinCall &call, ElementFunction function) {
  Emitter &emitter = call.emitter;
  if (hasArray(call))
    return mapElements(emitter, operandsOf(call), outOf(call), function);
  if (outOf(call) || !llvm::all_of(operandsOf(call), [](Value v) { return isReal(v.getType()); }) ||
      !knowsPromotion(emitter, operandsOf(call).front(), operandsOf(call).back()))
    return nullptr;
  return function(
      llvm::map_to_vector(operandsOf(call), [&](Value v) { return elementOf(emitter, v); }));
}

/// The number as what a ufunc with only float loops works on, or null.
Value floatOperand(Emitter &emitter, Value input) {
  std::optional<DType> dtype = floatLoopFor(dtypeOf(input));
  return dtype ? toScalar(emitter, input, *dtype) : nullptr;
}

Value isTrue(Emitter &emitter, Value element) {
  return convert(emitter, element, emitter.ir().boolType());
}

/// NumPy has its own vector code for these, which need not round as libm does.
Value ownLoop(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  llvm::StringRef name = call.row.name.drop_front(strlen("numpy."));
  if (hasArray(call))
    return mapUfunc(emitter, name, operandsOf(call), outOf(call));
  return call.row.required > 1 ? nullptr : apply(call, [&](ArrayRef<Value> v) -> Value {
    Value input = floatOperand(emitter, v[0]);
    std::optional<unsigned> loop =
        input ? emitter.host().ufuncLoop(name, dtypeOf(input)) : std::nullopt;
    if (!loop || isPrecise(emitter)) {
      Value checked = input ? applyUfunc(emitter, call.row.name, input) : nullptr;
      return checked || !input ? checked : call.throughApi(input.getType(), /*pure=*/false);
    }
    return emitter.create<py::MathOp>(
        input.getType(),
        (helperPrefix + (dtypeOf(input) == DType::Float32 ? "ufuncf" : "ufunc")).str(),
        mlir::ValueRange{emitter.ir().integer(*loop), input}, /*ufunc=*/true);
  });
}

Value unaryOperator(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  auto kind = UnaryKind(call.row.detail);
  if (hasArray(call))
    return arrayUnary(emitter, kind, call[0], outOf(call));
  return apply(call, [&](ArrayRef<Value> v) -> Value {
    bool hasForm = kind == UnaryKind::Sqrt ||
                   (categoryOf(v[0].getType()) == Category::Float && kind != UnaryKind::Invert);
    Value input = hasForm ? floatOperand(emitter, v[0]) : nullptr;
    if (!input)
      return nullptr;
    if (kind == UnaryKind::Sqrt && isPrecise(emitter))
      guard(emitter,
            logicalNot(emitter, emitter.create<py::CompareOp>(
                                    Comparison::Lt, toFloat(emitter, input), emitter.ir().real(0))),
            ExitReason::Inexact);
    return emitter.create<py::UnaryOp>(input.getType(), kind, input, nullptr);
  });
}

Value floatAbsolute(const BuiltinCall &call) {
  return (isArray(call[0]) || isReal(call[0].getType())) &&
                 infoOf(dtypeOf(call[0])).category == Category::Float
             ? unaryOperator(call)
             : nullptr;
}

Value binaryOperator(const BuiltinCall &call) {
  return hasArray(call) ? arrayBinary(call.emitter, BinaryKind(call.row.detail), call[0], call[1],
                                      outOf(call), /*isOperator=*/false)
                        : nullptr;
}

Value comparison(const BuiltinCall &call) {
  return arrayCompare(call.emitter, Comparison(call.row.detail), call[0], call[1], outOf(call));
}

Value square(const BuiltinCall &call) {
  return hasArray(call) && dtypeOf(call[0]) != DType::Bool
             ? arrayBinary(call.emitter, BinaryKind::Mul, call[0], call[0], outOf(call), false)
             : nullptr;
}

Value angle(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!hasArray(call) && isPrecise(emitter))
    return nullptr;
  return apply(call, [&](ArrayRef<Value> v) -> Value {
    Value input = floatOperand(emitter, v[0]);
    if (!input)
      return nullptr;
    auto compute = [&](BinaryKind kind, Value a, Value b) -> Value {
      return emitter.create<py::BinaryOp>(a.getType(), kind, a, b, nullptr);
    };
    // NumPy divides these in the operand's own precision.
    std::pair turn(convert(emitter, emitter.ir().real(std::numbers::pi), input.getType()),
                   convert(emitter, emitter.ir().real(180), input.getType()));
    if (call.row.symbol == "degrees")
      std::swap(turn.first, turn.second);
    return compute(BinaryKind::Mul, input, compute(BinaryKind::Div, turn.first, turn.second));
  });
}

Value classify(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  return apply(call, [&](ArrayRef<Value> v) -> Value {
    if (categoryOf(v[0].getType()) != Category::Float)
      return nullptr;
    return toScalar(emitter, classifyFloat(emitter, call.row.symbol, toFloat(emitter, v[0])),
                    DType::Bool);
  });
}

Value logical(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  return !hasArray(call) ? nullptr : apply(call, [&](ArrayRef<Value> v) {
    Value other = v.size() > 1 ? isTrue(emitter, v[1]) : emitter.ir().boolean(true);
    return toScalar(emitter,
                    emitter.create<py::BinaryOp>(other.getType(), BinaryKind(call.row.detail),
                                                 isTrue(emitter, v[0]), other, nullptr),
                    DType::Bool);
  });
}

/// `first` if it is NaN or strictly better, else `second`.
Value better(Emitter &emitter, Comparison kind, Value first, Value second) {
  Value wins = emitter.create<py::CompareOp>(kind, first, second);
  if (categoryOf(first.getType()) == Category::Float)
    wins = emitter.create<py::BinaryOp>(wins.getType(), BinaryKind::Or, wins,
                                        emitter.create<py::CompareOp>(Comparison::Ne, first, first),
                                        nullptr);
  return select(emitter, wins, first, second);
}

Value extreme(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  // From NumPy 2.4, `out` warns unless it is given by name.
  if (call.given.positional.size() > 2)
    return nullptr;
  return apply(call, [&](ArrayRef<Value> v) -> Value {
    DType common = commonType(v[0].getType(), v[1].getType());
    if (infoOf(common).category == Category::Float && !emitter.host().numpyQuirks().secondZeroWins)
      return nullptr;
    Value first = toOperand(emitter, v[0], common);
    return better(emitter, Comparison(call.row.detail), first, toOperand(emitter, v[1], common));
  });
}

/// Only between scalars: NumPy's loop for arrays of bounds breaks ties the other way.
Value clip(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (isArray(call[1]) || isArray(call[2]) || dtypeOf(call[0]) == DType::Bool)
    return nullptr;
  return apply(call, [&](ArrayRef<Value> given) -> Value {
    // np.clip makes an array of a number, which is then no longer weak.
    DType common = dtypeOf(given[0]);
    std::array v = {toScalar(emitter, given[0], common), given[1], given[2]};
    if (commonType(v[0].getType(), v[1].getType()) != common ||
        commonType(v[0].getType(), v[2].getType()) != common ||
        (infoOf(common).category == Category::Float && !emitter.host().numpyQuirks().clipKeepsTies))
      return nullptr;
    Value low = toOperand(emitter, v[1], common), high = toOperand(emitter, v[2], common);
    guard(emitter, emitter.create<py::CompareOp>(Comparison::Lt, low, high), ExitReason::Inexact);
    Value raised =
        select(emitter, emitter.create<py::CompareOp>(Comparison::Lt, v[0], low), low, v[0]);
    return select(emitter, emitter.create<py::CompareOp>(Comparison::Gt, raised, high), high,
                  raised);
  });
}

Value sign(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  return apply(call, [&](ArrayRef<Value> v) -> Value {
    DType dtype = dtypeOf(v[0]);
    if (dtype == DType::Bool)
      return nullptr;
    auto number = [&](int64_t value) {
      return toScalar(emitter, emitter.ir().integer(value), dtype);
    };
    Value input = toScalar(emitter, v[0], dtype), result = input;
    for (auto [kind, sign] :
         {std::pair(Comparison::Eq, 0), {Comparison::Lt, -1}, {Comparison::Gt, 1}})
      result = select(emitter, emitter.create<py::CompareOp>(kind, input, number(0)), number(sign),
                      result);
    return result;
  });
}

/// On doubles. A scalar's operation exits where NumPy would warn, as an array's does.
Value combine(Emitter &emitter, bool isOfArrays, BinaryKind kind, Value lhs, Value rhs) {
  return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs,
                                      isOfArrays ? nullptr : currentState(emitter));
}

Value roundToDecimals(const BuiltinCall &call) {
  // Up to here a power of ten is exact.
  constexpr int64_t mostDecimals = 22;
  Emitter &emitter = call.emitter;
  std::optional<int64_t> decimals = call[1] ? py::constantInt64(call[1]) : 0;
  if (!(isLine(call[0]) || isReal(call[0].getType())) || dtypeOf(call[0]) != DType::Float64 ||
      !(decimals >= -mostDecimals && decimals <= mostDecimals))
    return nullptr;
  double power = 1;
  for (int64_t done = 0; done < std::abs(*decimals); ++done)
    power *= 10;
  auto round = [&](ArrayRef<Value> v) -> Value {
    Value scale = toScalar(emitter, emitter.ir().real(power), DType::Float64);
    auto scaled = [&](Value value, bool isUp) {
      return decimals == 0 ? value
                           : combine(emitter, isArray(call[0]),
                                     isUp ? BinaryKind::Mul : BinaryKind::Div, value, scale);
    };
    Value whole = emitter.create<py::UnaryOp>(
        scale.getType(), UnaryKind::Rint,
        scaled(toScalar(emitter, v[0], DType::Float64), decimals > 0), nullptr);
    return scaled(whole, decimals < 0);
  };
  return isArray(call[0]) ? mapElements(emitter, call[0], nullptr, round) : round(call[0]);
}

Value isClose(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value relative = call[2] ? call[2] : emitter.ir().real(1e-5),
        absolute = call[3] ? call[3] : emitter.ir().real(1e-8);
  auto suits = [](Value value) {
    return (isArray(value) || isReal(value.getType())) &&
           (dtypeOf(value) == DType::Float64 || py::constantInt64(value) == 0);
  };
  if (!suits(call[0]) || !suits(call[1]) || !suits(relative) || !suits(absolute) ||
      isArray(relative) || isArray(absolute))
    return nullptr;
  auto real = [&](Value value) { return toScalar(emitter, value, DType::Float64); };
  for (Value tolerance : {relative, absolute})
    guard(emitter, isFinite(emitter, toFloat(emitter, tolerance)), ExitReason::Inexact);
  auto test = [&](ArrayRef<Value> v) {
    auto magnitude = [&](Value value) -> Value {
      return emitter.create<py::UnaryOp>(value.getType(), UnaryKind::Abs, value, nullptr);
    };
    auto compute = [&](BinaryKind kind, Value a, Value b) {
      return combine(emitter, kind == BinaryKind::Sub ? hasArray(call) : isArray(call[1]), kind, a,
                     b);
    };
    Value x = real(v[0]), y = real(v[1]), distance = magnitude(compute(BinaryKind::Sub, x, y));
    Value scaled = compute(BinaryKind::Mul, real(relative), magnitude(y));
    Value isNear = emitter.create<py::CompareOp>(Comparison::Le, distance,
                                                 compute(BinaryKind::Add, real(absolute), scaled));
    Value isEqual = emitter.create<py::CompareOp>(Comparison::Eq, x, y);
    return toScalar(emitter,
                    select(emitter, isEqual, isEqual,
                           select(emitter, isNear, isFinite(emitter, toFloat(emitter, y)), isNear)),
                    DType::Bool);
  };
  return hasArray(call) ? mapElements(emitter, operandsOf(call), nullptr, test)
                        : test(operandsOf(call));
}

Value isNaT(const BuiltinCall &call) {
  return py::isTime(call[0].getType())
             ? toScalar(call.emitter, isNotATime(call.emitter, call[0]), DType::Bool)
             : nullptr;
}

Value throughInnerLoop(const BuiltinCall &call) {
  return applyUfunc(call.emitter, call.emitter.host().builtinName(*knownObject(call.callee)),
                    call.arguments);
}

Value where(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (call.arguments.size() != 3) {
    Value positions = !call[1] && isVector(call[0]) ? positionsOfTrue(emitter, call[0]) : nullptr;
    return positions ? emitter.ir().tuple(positions) : nullptr;
  }
  return mapElements(emitter, call.arguments, nullptr, [&](ArrayRef<Value> v) -> Value {
    DType common = commonType(v[1].getType(), v[2].getType());
    // A Python int goes through int64 here, and elsewhere through a double.
    auto operand = [&](Value value) {
      return toOperand(emitter,
                       isa<py::IntType>(value.getType()) && common == DType::Float32
                           ? narrowInt(emitter, value, {54, true})
                           : value,
                       common);
    };
    Value condition = isTrue(emitter, v[0]), ifTrue = operand(v[1]);
    return select(emitter, condition, ifTrue, operand(v[2]));
  });
}

Value asType(const BuiltinCall &call) {
  std::optional<ObjectId> object = knownObject(call[1]);
  std::optional<DType> dtype = object ? call.emitter.host().dtypeNamedBy(*object) : std::nullopt;
  auto source = cast<py::ArrayType>(call[0].getType());
  if (!dtype || infoOf(*dtype).category == Category::Complex ||
      (source.getLayout() == Layout::Strided && source.getRank() > 1) ||
      (infoOf(source.getDtype()).category == Category::Float && infoOf(*dtype).isInteger()))
    return nullptr;
  return mapElements(call.emitter, call[0], nullptr,
                     [&](ArrayRef<Value> v) { return toScalar(call.emitter, v[0], *dtype); });
}

constexpr Builtin ofOne(llvm::StringRef name, Value (*emit)(const BuiltinCall &), int detail = 0,
                        llvm::StringRef symbol = "") {
  return {name, emit, 1, 2, "/ out", symbol, detail};
}
constexpr Builtin ofTwo(llvm::StringRef name, Value (*emit)(const BuiltinCall &), int detail = 0) {
  return {name, emit, 2, 3, "/ / out", "", detail};
}

constexpr Builtin rows[] = {
    ofOne("numpy.absolute", unaryOperator, int(UnaryKind::Abs)),
    ofOne("numpy.fabs", floatAbsolute, int(UnaryKind::Abs)),
    ofOne("numpy.negative", unaryOperator, int(UnaryKind::Neg)),
    ofOne("numpy.invert", unaryOperator, int(UnaryKind::Invert)),
    ofOne("numpy.sqrt", unaryOperator, int(UnaryKind::Sqrt)),
    ofOne("numpy.floor", unaryOperator, int(UnaryKind::Floor)),
    ofOne("numpy.ceil", unaryOperator, int(UnaryKind::Ceil)),
    ofOne("numpy.trunc", unaryOperator, int(UnaryKind::Trunc)),
    ofOne("numpy.rint", unaryOperator, int(UnaryKind::Rint)),
    ofOne("numpy.square", square),
    ofOne("numpy.radians", angle, 0, "radians"),
    ofOne("numpy.deg2rad", angle, 0, "radians"),
    ofOne("numpy.degrees", angle, 0, "degrees"),
    ofOne("numpy.rad2deg", angle, 0, "degrees"),
    ofOne("numpy.isnan", classify, 0, "isnan"),
    ofOne("numpy.isinf", classify, 0, "isinf"),
    ofOne("numpy.isfinite", classify, 0, "isfinite"),
    ofOne("numpy.logical_not", logical, int(BinaryKind::Xor)),

    ofTwo("numpy.add", binaryOperator, int(BinaryKind::Add)),
    ofTwo("numpy.subtract", binaryOperator, int(BinaryKind::Sub)),
    ofTwo("numpy.multiply", binaryOperator, int(BinaryKind::Mul)),
    ofTwo("numpy.divide", binaryOperator, int(BinaryKind::Div)),
    ofTwo("numpy.floor_divide", binaryOperator, int(BinaryKind::FloorDiv)),
    ofTwo("numpy.remainder", binaryOperator, int(BinaryKind::Mod)),
    ofTwo("numpy.power", binaryOperator, int(BinaryKind::Pow)),
    ofTwo("numpy.bitwise_and", binaryOperator, int(BinaryKind::And)),
    ofTwo("numpy.bitwise_or", binaryOperator, int(BinaryKind::Or)),
    ofTwo("numpy.bitwise_xor", binaryOperator, int(BinaryKind::Xor)),
    ofTwo("numpy.left_shift", binaryOperator, int(BinaryKind::Shl)),
    ofTwo("numpy.right_shift", binaryOperator, int(BinaryKind::Shr)),
    ofTwo("numpy.less", comparison, int(Comparison::Lt)),
    ofTwo("numpy.less_equal", comparison, int(Comparison::Le)),
    ofTwo("numpy.equal", comparison, int(Comparison::Eq)),
    ofTwo("numpy.not_equal", comparison, int(Comparison::Ne)),
    ofTwo("numpy.greater", comparison, int(Comparison::Gt)),
    ofTwo("numpy.greater_equal", comparison, int(Comparison::Ge)),
    ofTwo("numpy.logical_and", logical, int(BinaryKind::And)),
    ofTwo("numpy.logical_or", logical, int(BinaryKind::Or)),
    ofTwo("numpy.logical_xor", logical, int(BinaryKind::Xor)),
    ofTwo("numpy.maximum", extreme, int(Comparison::Gt)),
    ofTwo("numpy.minimum", extreme, int(Comparison::Lt)),
    {"numpy.clip", clip, 3, 4, "a a_min a_max out"},
    {"ndarray.clip", clip, 3, 4, "/ min max out"},
    {"numpy.where", where, 1, 3},
    ofOne("numpy.sign", sign),
    {"numpy.round", roundToDecimals, 1, 2, "a decimals"},
    {"numpy.around", roundToDecimals, 1, 2, "a decimals"},
    {"ndarray.round", roundToDecimals, 1, 2, "/ decimals"},
    {"numpy.isclose", isClose, 2, 4, "a b rtol atol"},
    {"numpy.isnat", isNaT},
    {"ndarray.astype", asType, 2, 2, "/ dtype"},

    ofOne("numpy.arccos", ownLoop),
    ofOne("numpy.arccosh", ownLoop),
    ofOne("numpy.arcsin", ownLoop),
    ofOne("numpy.arcsinh", ownLoop),
    ofOne("numpy.arctan", ownLoop),
    ofOne("numpy.arctanh", ownLoop),
    ofOne("numpy.cbrt", ownLoop),
    ofOne("numpy.cos", ownLoop),
    ofOne("numpy.cosh", ownLoop),
    ofOne("numpy.exp", ownLoop),
    ofOne("numpy.exp2", ownLoop),
    ofOne("numpy.expm1", ownLoop),
    ofOne("numpy.log", ownLoop),
    ofOne("numpy.log10", ownLoop),
    ofOne("numpy.log1p", ownLoop),
    ofOne("numpy.log2", ownLoop),
    ofOne("numpy.sin", ownLoop),
    ofOne("numpy.sinh", ownLoop),
    ofOne("numpy.tan", ownLoop),
    ofOne("numpy.tanh", ownLoop),
    ofTwo("numpy.arctan2", ownLoop),
    ofTwo("numpy.copysign", ownLoop),
    ofTwo("numpy.hypot", ownLoop),
    ofTwo("numpy.logaddexp", ownLoop),
};

} // namespace

ArrayRef<Builtin> ufuncBuiltins() { return rows; }

const Builtin &anyUfunc() {
  static constexpr Builtin row{"", throughInnerLoop, 1, mostUfuncInputs};
  return row;
}

} // namespace pvjit::frontend
