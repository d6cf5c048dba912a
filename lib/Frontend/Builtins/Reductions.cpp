// NumPy's reductions, as functions and as methods.
#include "Builtins.h"
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {
namespace {

/// The array and the options that every reduction takes.
struct Reducer {
  Emitter &emitter;
  Value array;
  std::optional<unsigned> axis;
  bool keepsAxis;

  static std::optional<Reducer> of(const BuiltinCall &call);
  bool hasFloats() const { return infoOf(dtypeOf(array)).category == Category::Float; }
  Value count() const;
  /// Null if NumPy has to be called.
  Value reduce(Reduction kind, DType dtype) const;
  Value mean(Value divisor) const;
};

/// The argument that may be given by this name.
Value argument(const BuiltinCall &call, llvm::StringRef name) {
  auto names = llvm::to_vector(llvm::split(call.row.keywords, ' '));
  Value value = call[llvm::find(names, name) - names.begin()];
  return value && !isa<py::NoneType>(value.getType()) ? value : nullptr;
}

std::optional<Reducer> Reducer::of(const BuiltinCall &call) {
  if (!isArray(call[0]) || !mayFuse(call.emitter, call[0]) || argument(call, "dtype") ||
      argument(call, "out") || call.given.positional.size() > (knownObject(call.callee) ? 2 : 1))
    return std::nullopt;
  auto rank = int64_t(cast<py::ArrayType>(call[0].getType()).getRank());
  Value axis = argument(call, "axis"), keepdims = call[call.row.allowed - 1];
  std::optional<int64_t> number = axis ? py::constantInt64(axis) : std::nullopt;
  std::optional<bool> keeps = keepdims ? constantBool(keepdims) : false;
  if (!keeps || (axis ? !number || *number < -rank || *number >= rank : *keeps))
    return std::nullopt;
  Reducer reducer{call.emitter, call[0], std::nullopt, *keeps};
  if (axis && (rank > 1 || *keeps))
    reducer.axis = (*number + rank) % rank;
  return reducer;
}

Value Reducer::count() const {
  SmallVector<Value> shape = shapeOf(emitter, array);
  Value product = shape[axis.value_or(0)];
  for (Value length : ArrayRef(shape).drop_front(axis ? shape.size() : 1))
    product = uncheckedBinary(emitter, BinaryKind::Mul, product, length, {63, false});
  return product;
}

Value Reducer::reduce(Reduction kind, DType dtype) const {
  auto type = cast<py::ArrayType>(array.getType());
  // With several strided axes, the order depends on how NumPy fills its buffers.
  bool isOrdered = hasFloats() && (kind == Reduction::Sum || kind == Reduction::Product);
  if (isOrdered && (!emitter.host().numpyQuirks().sumOrderIsKnown ||
                    (type.getLayout() == Layout::Strided && type.getRank() > 1)))
    return nullptr;
  recheckAssumptions(emitter);
  SmallVector<Value> shape = shapeOf(emitter, array);
  for (Value length : shape)
    guard(emitter, truth(emitter, length), ExitReason::Error);
  Layout layout = axis                            ? *resultLayout(emitter, array)
                  : type.getLayout() == Layout::F ? Layout::F
                                                  : Layout::C;
  Type result = axis
                    ? Type(freshArray(emitter, dtype, type.getRank() - (keepsAxis ? 0 : 1), layout))
                    : emitter.ir().type<py::ScalarType>(dtype);
  Value element = elementOf(emitter, array);
  // A view of other bytes can hold a true that is not 1.
  if (dtype == DType::Bool)
    element = truth(emitter, element);
  return emitter.create<py::ReduceOp>(
      result, kind, toScalar(emitter, element, dtype), shape, currentState(emitter), layout,
      axis ? emitter.ir().attributes().getI32IntegerAttr(int(*axis)) : nullptr);
}

/// Applies it to a scalar, or to each element.
Value onEach(Emitter &emitter, Value value, llvm::function_ref<Value(Value)> function) {
  if (!isArray(value))
    return value ? function(value) : nullptr;
  auto type = cast<py::ArrayType>(value.getType());
  Value element = function(elementOf(emitter, value));
  return emitter.create<py::CollectOp>(
      freshArray(emitter, dtypeOf(element), type.getRank(), type.getLayout()), element,
      shapeOf(emitter, value), currentState(emitter));
}

/// The count is an np.intp, so even a float32 sum is divided as a double.
Value Reducer::mean(Value divisor) const {
  return onEach(
      emitter, reduce(Reduction::Sum, hasFloats() ? dtypeOf(array) : DType::Int64), [&](Value sum) {
        Value wide = toScalar(emitter, sum, DType::Float64);
        Value quotient =
            emitter.create<py::BinaryOp>(wide.getType(), BinaryKind::Div, wide,
                                         toScalar(emitter, divisor, DType::Float64), nullptr);
        return hasFloats() ? toScalar(emitter, quotient, dtypeOf(array)) : quotient;
      });
}

/// If NumPy has to be called for one float, at least its type is known.
Value orThroughApi(const BuiltinCall &call, const Reducer &reducer, Value result) {
  bool isOneFloat = !reducer.axis && reducer.hasFloats();
  return result || !isOneFloat
             ? result
             : call.throughApi(call.emitter.ir().type<py::ScalarType>(dtypeOf(call[0])),
                               /*pure=*/false);
}

Value accumulate(const BuiltinCall &call) {
  std::optional<Reducer> reducer = Reducer::of(call);
  if (!reducer)
    return nullptr;
  DType dtype = dtypeOf(call[0]);
  if (!reducer->hasFloats())
    dtype = infoOf(dtype).category == Category::Unsigned ? DType::UInt64 : DType::Int64;
  return orThroughApi(call, *reducer, reducer->reduce(Reduction(call.row.detail), dtype));
}

Value extreme(const BuiltinCall &call) {
  std::optional<Reducer> reducer = Reducer::of(call);
  return reducer ? reducer->reduce(Reduction(call.row.detail), dtypeOf(call[0])) : nullptr;
}

Value quantify(const BuiltinCall &call) {
  std::optional<Reducer> reducer = Reducer::of(call);
  return reducer ? reducer->reduce(Reduction(call.row.detail), DType::Bool) : nullptr;
}

Value mean(const BuiltinCall &call) {
  std::optional<Reducer> reducer = Reducer::of(call);
  if (!reducer || (!reducer->hasFloats() && infoOf(dtypeOf(call[0])).bits == 64))
    return nullptr;
  Value count = reducer->count();
  // NumPy adds integers as doubles, in any order exactly while they stay below 2**53.
  if (!reducer->hasFloats())
    narrowInt(call.emitter, count, {53 - infoOf(dtypeOf(call[0])).bits, false});
  return orThroughApi(call, *reducer, reducer->mean(count));
}

Value spread(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<Reducer> reducer = Reducer::of(call);
  Value ddof = call[call.row.allowed - 2] ? call[call.row.allowed - 2] : emitter.ir().integer(0);
  if (!reducer || !reducer->hasFloats() || !isa<py::IntType>(ddof.getType()))
    return nullptr;
  Value count = reducer->count();
  Value freedom = uncheckedBinary(emitter, BinaryKind::Sub, count,
                                  narrowInt(emitter, ddof, {32, true}), int64Bound);
  guard(emitter, compareInts(emitter, Comparison::Gt, freedom, emitter.ir().integer(0)),
        ExitReason::Error);
  Value centre = Reducer{emitter, call[0], reducer->axis, reducer->axis.has_value()}.mean(count);
  reducer->array =
      !centre ? nullptr
              : mapElements(emitter, {call[0], centre}, nullptr, [&](ArrayRef<Value> v) -> Value {
                  Value distance = emitter.create<py::BinaryOp>(v[0].getType(), BinaryKind::Sub,
                                                                v[0], v[1], nullptr);
                  return emitter.create<py::BinaryOp>(distance.getType(), BinaryKind::Mul, distance,
                                                      distance, nullptr);
                });
  Value variance = reducer->array ? reducer->mean(freedom) : nullptr;
  if (!call.row.name.ends_with("std"))
    return variance;
  return onEach(emitter, variance, [&](Value v) -> Value {
    return emitter.create<py::UnaryOp>(v.getType(), UnaryKind::Sqrt, v, nullptr);
  });
}

constexpr llvm::StringLiteral withDType = "/ axis dtype out keepdims",
                              withoutDType = "/ axis out keepdims",
                              withDdof = "/ axis dtype out ddof keepdims";

constexpr Builtin rows[] = {
    {"numpy.sum", accumulate, 1, 5, withDType, "", int(Reduction::Sum)},
    {"ndarray.sum", accumulate, 1, 5, withDType, "", int(Reduction::Sum)},
    {"numpy.prod", accumulate, 1, 5, withDType, "", int(Reduction::Product)},
    {"ndarray.prod", accumulate, 1, 5, withDType, "", int(Reduction::Product)},
    {"numpy.min", extreme, 1, 4, withoutDType, "", int(Reduction::Minimum)},
    {"ndarray.min", extreme, 1, 4, withoutDType, "", int(Reduction::Minimum)},
    {"numpy.max", extreme, 1, 4, withoutDType, "", int(Reduction::Maximum)},
    {"ndarray.max", extreme, 1, 4, withoutDType, "", int(Reduction::Maximum)},
    {"numpy.all", quantify, 1, 4, withoutDType, "", int(Reduction::Minimum)},
    {"ndarray.all", quantify, 1, 4, withoutDType, "", int(Reduction::Minimum)},
    {"numpy.any", quantify, 1, 4, withoutDType, "", int(Reduction::Maximum)},
    {"ndarray.any", quantify, 1, 4, withoutDType, "", int(Reduction::Maximum)},
    {"numpy.mean", mean, 1, 5, withDType},
    {"ndarray.mean", mean, 1, 5, withDType},
    {"numpy.var", spread, 1, 6, withDdof},
    {"ndarray.var", spread, 1, 6, withDdof},
    {"numpy.std", spread, 1, 6, withDdof},
    {"ndarray.std", spread, 1, 6, withDdof},
    {"numpy.amin", extreme, 1, 4, withoutDType, "", int(Reduction::Minimum)},
    {"numpy.amax", extreme, 1, 4, withoutDType, "", int(Reduction::Maximum)},
};

} // namespace

ArrayRef<Builtin> reductionBuiltins() { return rows; }

} // namespace pvjit::frontend
