// NumPy's reductions, as functions and as methods.
#include "Builtins.h"
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Arrays/Reducer.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Walk/Walk.h"

#include <cmath>

namespace pvjit::frontend {
namespace {

/// The argument that may be given by this name.
Value argument(const BuiltinCall &call, llvm::StringRef name) {
  auto names = llvm::to_vector(llvm::split(call.row.keywords, ' '));
  Value value = call[llvm::find(names, name) - names.begin()];
  return value && !isa<py::NoneType>(value.getType()) ? value : nullptr;
}

/// NumPy takes neighbouring axes of a contiguous array as one.
std::optional<Reducer> reducerOfAxes(Emitter &emitter, Value array, ArrayRef<Value> given) {
  SmallVector<unsigned> axes;
  for (Value each : given)
    if (std::optional<unsigned> axis = axisFrom(each, rankOf(array)))
      axes.push_back(*axis);
  llvm::sort(axes);
  if (!isContiguous(array) || axes.empty() ||
      !llvm::equal(axes, llvm::seq(axes.front(), axes.front() + unsigned(given.size()))))
    return std::nullopt;
  if (axes.size() == rankOf(array))
    return Reducer{emitter, array};
  SmallVector<Value> shape = shapeOf(emitter, array);
  shape[axes.front()] = multiplyLengths(emitter, ArrayRef(shape).slice(axes.front(), axes.size()));
  shape.erase(shape.begin() + axes.front() + 1, shape.begin() + axes.back() + 1);
  return Reducer{emitter, reshaped(emitter, array, shape), axes.front()};
}

std::optional<Reducer> reducerOf(const BuiltinCall &call) {
  if (!isArray(call[0]) || !mayFuse(call.emitter, call[0]) || argument(call, "dtype") ||
      argument(call, "out") || call.given.positional.size() > (knownObject(call.callee) ? 2 : 1))
    return std::nullopt;
  auto rank = int64_t(cast<py::ArrayType>(call[0].getType()).getRank());
  Value axis = argument(call, "axis"), keepdims = call[call.row.allowed - 1];
  std::optional<int64_t> number = axis ? py::constantInt64(axis) : std::nullopt;
  std::optional<bool> keeps = keepdims ? constantBool(keepdims) : false;
  if (axis && isa<py::TupleType>(axis.getType()) && keeps == false)
    return reducerOfAxes(call.emitter, call[0], fieldsOf(call.emitter, axis));
  if (!keeps || (axis ? !number || *number < -rank || *number >= rank : *keeps))
    return std::nullopt;
  Reducer reducer{call.emitter, call[0], std::nullopt, *keeps};
  if (axis && (rank > 1 || *keeps))
    reducer.axis = (*number + rank) % rank;
  return reducer;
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
  std::optional<Reducer> reducer = reducerOf(call);
  return reducer ? orThroughApi(call, *reducer, reducer->accumulate(Reduction(call.row.detail)))
                 : nullptr;
}

Value extreme(const BuiltinCall &call) {
  std::optional<Reducer> reducer = reducerOf(call);
  return reducer ? reducer->reduce(Reduction(call.row.detail), dtypeOf(call[0])) : nullptr;
}

Value quantify(const BuiltinCall &call) {
  std::optional<Reducer> reducer = reducerOf(call);
  return reducer ? reducer->reduce(Reduction(call.row.detail), DType::Bool) : nullptr;
}

Value mean(const BuiltinCall &call) {
  std::optional<Reducer> reducer = reducerOf(call);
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
  std::optional<Reducer> reducer = reducerOf(call);
  Value ddof = call[call.row.allowed - 2] ? call[call.row.allowed - 2] : emitter.ir().integer(0);
  if (!reducer || !reducer->hasFloats() || !isa<py::IntType>(ddof.getType()))
    return nullptr;
  Value count = reducer->count();
  Value freedom = uncheckedBinary(emitter, BinaryKind::Sub, count,
                                  narrowInt(emitter, ddof, {32, true}), int64Bound);
  guard(emitter, compareInts(emitter, Comparison::Gt, freedom, emitter.ir().integer(0)),
        ExitReason::Error);
  Value centre =
      Reducer{emitter, reducer->array, reducer->axis, reducer->axis.has_value()}.mean(count);
  reducer->array =
      !centre ? nullptr
              : mapElements(
                    emitter, {reducer->array, centre}, nullptr, [&](ArrayRef<Value> v) -> Value {
                      Value distance = emitter.create<py::BinaryOp>(v[0].getType(), BinaryKind::Sub,
                                                                    v[0], v[1], nullptr);
                      return emitter.create<py::BinaryOp>(distance.getType(), BinaryKind::Mul,
                                                          distance, distance, nullptr);
                    });
  Value variance = reducer->array ? reducer->mean(freedom) : nullptr;
  return call.row.name.ends_with("std") ? squareRootOfEach(emitter, variance) : variance;
}

Value peakToPeak(const BuiltinCall &call) {
  std::optional<Reducer> reducer = reducerOf(call);
  if (!reducer || reducer->axis || !reducer->hasFloats())
    return nullptr;
  Value highest = reducer->reduce(Reduction::Maximum, dtypeOf(call[0]));
  Value lowest = reducer->reduce(Reduction::Minimum, dtypeOf(call[0]));
  return call.emitter.create<py::BinaryOp>(highest.getType(), BinaryKind::Sub, highest, lowest,
                                           currentState(call.emitter));
}

/// An np.int64, or an array of them.
Value countWhere(Reducer reducer, llvm::function_ref<Value(Value)> test) {
  reducer.array = mapElements(reducer.emitter, reducer.array, nullptr, [&](ArrayRef<Value> v) {
    return toScalar(reducer.emitter, test(v[0]), DType::Bool);
  });
  return reducer.array ? reducer.accumulate(Reduction::Sum) : nullptr;
}

Value countNonzero(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<Reducer> reducer = reducerOf(call);
  Value count =
      reducer ? countWhere(*reducer, [&](Value each) { return truth(emitter, each); }) : nullptr;
  return count && isAbsent(call[1]) && !emitter.host().numpyQuirks().countsInScalars
             ? toInt(emitter, count)
             : count;
}

/// The reducer of the elements with a stand-in for each NaN. Nothing unless they are floats.
std::optional<Reducer> reducerWithoutNan(const BuiltinCall &call, double standIn) {
  std::optional<Reducer> reducer = reducerOf(call);
  if (reducer && reducer->hasFloats() && isLine(call[0]))
    reducer->array = replaceNan(call.emitter, reducer->array, standIn);
  else
    reducer.reset();
  return reducer;
}

Value countNumbers(Emitter &emitter, Value array) {
  return countWhere({emitter, array}, [&](Value each) -> Value {
    return emitter.create<py::CompareOp>(Comparison::Eq, each, each);
  });
}

Value accumulateNumbers(const BuiltinCall &call) {
  auto kind = Reduction(call.row.detail);
  std::optional<Reducer> reducer = reducerWithoutNan(call, kind == Reduction::Sum ? 0 : 1);
  return reducer ? reducer->accumulate(kind) : nullptr;
}

Value extremeOfNumbers(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  auto kind = Reduction(call.row.detail);
  double worst = kind == Reduction::Minimum ? INFINITY : -INFINITY;
  std::optional<Reducer> reducer = reducerWithoutNan(call, worst);
  if (!reducer || reducer->axis)
    return nullptr;
  Value extreme = reducer->reduce(kind, dtypeOf(call[0]));
  // All may have been NaN.
  guard(
      emitter,
      compareAsFloats(emitter, Comparison::Ne, toFloat(emitter, extreme), emitter.ir().real(worst)),
      ExitReason::Inexact);
  return extreme;
}

Value meanOfNumbers(const BuiltinCall &call) {
  std::optional<Reducer> reducer = reducerWithoutNan(call, 0);
  return reducer && !reducer->axis ? reducer->mean(countNumbers(call.emitter, call[0])) : nullptr;
}

Value spreadOfNumbers(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<Reducer> reducer = reducerWithoutNan(call, 0);
  Value ddof = call[call.row.allowed - 2] ? call[call.row.allowed - 2] : emitter.ir().integer(0);
  if (!reducer || reducer->axis || dtypeOf(call[0]) != DType::Float64 ||
      !isa<py::IntType>(ddof.getType()))
    return nullptr;
  Value count = countNumbers(emitter, call[0]), centre = reducer->mean(count);
  if (!centre)
    return nullptr;
  Value freedom = uncheckedBinary(emitter, BinaryKind::Sub, toInt(emitter, count),
                                  narrowInt(emitter, ddof, {32, true}), int64Bound);
  guard(emitter, compareInts(emitter, Comparison::Gt, freedom, emitter.ir().integer(0)),
        ExitReason::Error);
  reducer->array =
      mapElements(emitter, {call[0], centre}, nullptr, [&](ArrayRef<Value> v) -> Value {
        Value distance = select(
            emitter, emitter.create<py::CompareOp>(Comparison::Eq, v[0], v[0]),
            emitter.create<py::BinaryOp>(v[0].getType(), BinaryKind::Sub, v[0], v[1], nullptr),
            toScalar(emitter, emitter.ir().real(0), DType::Float64));
        return emitter.create<py::BinaryOp>(distance.getType(), BinaryKind::Mul, distance, distance,
                                            nullptr);
      });
  Value variance = reducer->mean(freedom);
  return call.row.name.ends_with("std") ? squareRootOfEach(emitter, variance) : variance;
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
    {"numpy.ptp", peakToPeak, 1, 4, withoutDType},
    {"numpy.count_nonzero", countNonzero, 1, 3, "/ axis keepdims"},
    {"numpy.nansum", accumulateNumbers, 1, 5, withDType, "", int(Reduction::Sum)},
    {"numpy.nanprod", accumulateNumbers, 1, 5, withDType, "", int(Reduction::Product)},
    {"numpy.nanmin", extremeOfNumbers, 1, 4, withoutDType, "", int(Reduction::Minimum)},
    {"numpy.nanmax", extremeOfNumbers, 1, 4, withoutDType, "", int(Reduction::Maximum)},
    {"numpy.nanmean", meanOfNumbers, 1, 5, withDType},
    {"numpy.nanvar", spreadOfNumbers, 1, 6, withDdof},
    {"numpy.nanstd", spreadOfNumbers, 1, 6, withDdof},
    {"numpy.amin", extreme, 1, 4, withoutDType, "", int(Reduction::Minimum)},
    {"numpy.amax", extreme, 1, 4, withoutDType, "", int(Reduction::Maximum)},
};

} // namespace

ArrayRef<Builtin> reductionBuiltins() { return rows; }

} // namespace pvjit::frontend
