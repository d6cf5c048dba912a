// NumPy's functions that find positions, sort, or run along an array.
#include "Builtins.h"
#include "Frontend/Arrays/Reducer.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"

#include <cmath>

namespace pvjit::frontend {
namespace {

bool isRealArray(Value value) { return isArray(value) && !isComplex(value); }

Value nonzero(const BuiltinCall &call) {
  Value positions = isVector(call[0]) ? positionsOfTrue(call.emitter, call[0]) : nullptr;
  return positions ? call.emitter.ir().tuple(positions) : nullptr;
}

Value flatNonzero(const BuiltinCall &call) { return positionsOfTrue(call.emitter, call[0]); }

Value take(const BuiltinCall &call) {
  Value indices = asArray(call.emitter, call[1]);
  if (!isArray(call[0]) || !isIndexArray(indices) ||
      (isAbsent(call[2]) ? rankOf(call[0]) != 1 : axisFrom(call[2], rankOf(call[0])) != 0))
    return nullptr;
  return takeItems(call.emitter, call[0], indices);
}

/// A matrix with the axis that the argument names as its last, or null.
Value rowsAlong(Emitter &emitter, Value array, Value axis) {
  std::optional<unsigned> number = rankOf(array) == 2 ? axisFrom(axis, 2) : std::nullopt;
  return !number ? nullptr : *number == 0 ? transpose(emitter, array) : array;
}

bool isOverAll(Value array, Value axis) {
  return isLine(array) && (isAbsent(axis) || (rankOf(array) == 1 && axisFrom(axis, 1)));
}

Value argExtreme(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value array = asArray(emitter, call[0]);
  if (!isRealArray(array))
    return nullptr;
  if (isOverAll(array, call[1]))
    return callRoutine(emitter, call.row.symbol, array, scalarType(emitter, DType::Int64));
  Value rows = isAbsent(call[1]) ? nullptr : rowsAlong(emitter, array, call[1]);
  return rows ? filledBy(emitter, call.row.symbol + "OfRows", rows, DType::Int64,
                         dimension(emitter, rows, 0))
              : nullptr;
}

Value argExtremeOfNumbers(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  double worst = call.row.symbol == "argmin" ? INFINITY : -INFINITY;
  Value array =
      isVector(call[0]) && hasFloats(call[0]) ? replaceNan(emitter, call[0], worst) : nullptr;
  if (!array)
    return nullptr;
  Value position = callRoutine(emitter, call.row.symbol, array, scalarType(emitter, DType::Int64));
  // All may have been NaN.
  Value found = arrayItem(emitter, array, toInt(emitter, position));
  guard(emitter,
        compareAsFloats(emitter, Comparison::Ne, toFloat(emitter, found), emitter.ir().real(worst)),
        ExitReason::Inexact);
  return position;
}

/// The text of an argument that is a constant, or `fallback` if it is left out.
std::string optionOf(Emitter &emitter, Value argument, llvm::StringRef fallback) {
  std::optional<ObjectId> object = argument ? knownObject(argument) : std::nullopt;
  return object ? emitter.host().text(*object).value_or("") : argument ? "" : fallback.str();
}

/// Whether to sort stably. Null unless it is along the rows of a vector or a contiguous matrix.
Value stabilityOf(const BuiltinCall &call) {
  std::string kind = optionOf(call.emitter, call[2], "quicksort");
  if (!isRealArray(call[0]) || !isLine(call[0]) || rankOf(call[0]) > 2 ||
      (call[1] && axisFrom(call[1], rankOf(call[0])) != rankOf(call[0]) - 1) ||
      !llvm::is_contained({"quicksort", "stable", "mergesort"}, kind))
    return nullptr;
  return call.emitter.ir().boolean(kind != "quicksort");
}

Value sorted(const BuiltinCall &call) {
  Value isStable = stabilityOf(call), copy = isStable ? copyOf(call.emitter, call[0]) : nullptr;
  if (copy)
    callRoutine(call.emitter, "sort", {copy, isStable, call.emitter.ir().boolean(true)});
  return copy;
}

Value sortInPlace(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value isStable = stabilityOf(call);
  if (!isStable || !isContiguous(call[0]) || !typeOf(call[0]).getWritable())
    return nullptr;
  emitter.findings().written |= typeOf(call[0]).getOrigins();
  callObservably(emitter, "sort", {call[0], isStable, emitter.ir().boolean(false)});
  return emitter.ir().none();
}

Value argsort(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value isStable = stabilityOf(call);
  if (!isStable)
    return nullptr;
  return filledBy(emitter, "argsort",
                  {isContiguous(call[0]) ? call[0] : copyOf(emitter, call[0]), isStable},
                  DType::Int64, shapeOf(emitter, call[0]));
}

Value partition(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value position =
      isVector(call[0]) && !py::isBool(call[1].getType()) ? toIndex(emitter, call[1]) : nullptr;
  if (!position)
    return nullptr;
  Value copy = copyOf(emitter, call[0]);
  callRoutine(emitter, "partition", {box(emitter, copy), position});
  return copy;
}

/// Keys as a line or a scalar of this dtype, if NumPy would have cast them to it. Else null.
Value keysAs(Emitter &emitter, Value keys, DType dtype) {
  if (!(isLine(keys) || py::isNumber(keys.getType())) || promote(dtypeOf(keys), dtype) != dtype)
    return nullptr;
  if (!isArray(keys))
    return toScalar(emitter, elementOf(emitter, keys), dtype);
  return dtypeOf(keys) == dtype   ? keys
         : mayFuse(emitter, keys) ? copyAs(emitter, keys, dtype)
                                  : nullptr;
}

/// Calls the routine for one key, or its form for an array of them.
Value forKeys(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs, Value keys,
              DType dtype) {
  return isArray(keys) ? filledBy(emitter, name + "Each", inputs, dtype, shapeOf(emitter, keys))
                       : callRoutine(emitter, name, inputs, scalarType(emitter, dtype));
}

Value searchSorted(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::string side = optionOf(emitter, call[2], "left");
  Value keys = isVector(call[0]) && !isComplex(call[0]) && dtypeOf(call[0]) != DType::Bool
                   ? keysAs(emitter, call[1], dtypeOf(call[0]))
                   : nullptr;
  if (!keys || (side != "left" && side != "right"))
    return nullptr;
  return forKeys(emitter, side == "left" ? "searchLeft" : "searchRight", {call[0], keys}, keys,
                 DType::Int64);
}

Value interpolate(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> inputs = {call[0], asArray(emitter, call[1]), asArray(emitter, call[2])};
  if (!isVector(inputs[1]) || !isVector(inputs[2]))
    return nullptr;
  for (Value &input : inputs)
    input = keysAs(emitter, input, DType::Float64);
  return llvm::is_contained(inputs, nullptr)
             ? nullptr
             : forKeys(emitter, "interpolate", inputs, inputs[0], DType::Float64);
}

Value accumulate(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value array = call[0];
  if (!isLine(array) || !mayFuse(emitter, array) ||
      (isAbsent(call[1]) ? rankOf(array) != 1 : rankOf(array) > 2) ||
      (!isAbsent(call[1]) && !axisFrom(call[1], rankOf(array))))
    return nullptr;
  Value totals = copyAs(emitter, array, Reducer::accumulatorFor(dtypeOf(array)));
  callRoutine(emitter, call.row.symbol,
              rankOf(array) == 1 ? totals : rowsAlong(emitter, totals, call[1]));
  return totals;
}

Value difference(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value array = call[0];
  if (!isRealArray(array) || dtypeOf(array) == DType::Bool ||
      (call[1] && py::constantInt64(call[1]) != 1))
    return nullptr;
  std::optional<unsigned> axis = call[2] ? axisFrom(call[2], rankOf(array)) : rankOf(array) - 1;
  if (!axis)
    return nullptr;
  Value later = sliceAxis(emitter, array, *axis, emitter.ir().integer(1), nullptr);
  return arrayBinary(emitter, BinaryKind::Sub, later,
                     sliceAxis(emitter, array, *axis, nullptr, emitter.ir().integer(-1)), nullptr,
                     /*isOperator=*/false);
}

Value skipsNan(const BuiltinCall &call) {
  return call.emitter.ir().boolean(call.row.name.contains(".nan"));
}

Value median(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isLine(call[0]) || !mayFuse(emitter, call[0]) ||
      (dtypeOf(call[0]) != DType::Float64 && !infoOf(dtypeOf(call[0])).isInteger()))
    return nullptr;
  return callRoutine(emitter, "median", {call[0], skipsNan(call)},
                     scalarType(emitter, DType::Float64));
}

Value quantile(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  bool isPercentile = call.row.name.ends_with("percentile");
  if (!isLine(call[0]) || dtypeOf(call[0]) != DType::Float64 || !mayFuse(emitter, call.arguments) ||
      isArray(call[1]) ||
      (dtypeOf(call[1]) != DType::Float64 && !(isPercentile && dtypeOf(call[1]) == DType::Int64)))
    return nullptr;
  Value share = toFloat(emitter, call[1]);
  if (isPercentile)
    share = floatBinary(emitter, BinaryKind::Div, share, emitter.ir().real(100));
  return callRoutine(emitter, "quantile", {call[0], skipsNan(call), share},
                     scalarType(emitter, DType::Float64));
}

Value countInBins(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value least = call[2] ? toIndex(emitter, call[2]) : emitter.ir().integer(0);
  if (!isIndexArray(call[0]) || !isVector(call[0]) || !least ||
      !(isAbsent(call[1]) || (isVector(call[1]) && dtypeOf(call[1]) == DType::Float64)))
    return nullptr;
  least = narrowInt(emitter, least, axisBound);
  // With no values the bins are integers, even for weights.
  guard(
      emitter,
      compareInts(emitter, Comparison::Gt, dimension(emitter, call[0], 0), emitter.ir().integer(0)),
      ExitReason::Inexact);
  Value weights =
      isAbsent(call[1]) ? toScalar(emitter, emitter.ir().integer(1), DType::Int64) : call[1];
  Value count =
      callRoutine(emitter, "countBins", call[0], emitter.ir().type<py::IntType>(axisBound));
  Value bins =
      newArray(emitter, dtypeOf(weights),
               select(emitter, compareInts(emitter, Comparison::Lt, count, least), least, count),
               ArrayInit::Zeros);
  callRoutine(emitter, "addToBins", {call[0], weights, bins});
  return bins;
}

constexpr llvm::StringLiteral withAxis = "/ axis", withKind = "/ axis kind";

constexpr Builtin rows[] = {
    {"numpy.nonzero", nonzero},
    {"ndarray.nonzero", nonzero},
    {"numpy.flatnonzero", flatNonzero},
    {"numpy.take", take, 2, 3, "a indices axis"},
    {"ndarray.take", take, 2, 3, "/ indices axis"},
    {"numpy.argmax", argExtreme, 1, 2, withAxis, "argmax"},
    {"ndarray.argmax", argExtreme, 1, 2, withAxis, "argmax"},
    {"numpy.argmin", argExtreme, 1, 2, withAxis, "argmin"},
    {"ndarray.argmin", argExtreme, 1, 2, withAxis, "argmin"},
    {"numpy.nanargmax", argExtremeOfNumbers, 1, 1, "", "argmax"},
    {"numpy.nanargmin", argExtremeOfNumbers, 1, 1, "", "argmin"},
    {"numpy.sort", sorted, 1, 3, withKind},
    {"ndarray.sort", sortInPlace, 1, 3, withKind},
    {"numpy.argsort", argsort, 1, 3, withKind},
    {"ndarray.argsort", argsort, 1, 3, withKind},
    {"numpy.partition", partition, 2, 2, "a kth"},
    {"numpy.searchsorted", searchSorted, 2, 3, "a v side"},
    {"ndarray.searchsorted", searchSorted, 2, 3, "/ / side"},
    {"numpy.interp", interpolate, 3, 3, "x xp fp"},
    {"numpy.cumsum", accumulate, 1, 2, withAxis, "cumsum"},
    {"ndarray.cumsum", accumulate, 1, 2, withAxis, "cumsum"},
    {"numpy.cumprod", accumulate, 1, 2, withAxis, "cumprod"},
    {"ndarray.cumprod", accumulate, 1, 2, withAxis, "cumprod"},
    {"numpy.diff", difference, 1, 3, "a n axis"},
    {"numpy.median", median},
    {"numpy.nanmedian", median},
    {"numpy.percentile", quantile, 2, 2, "a q"},
    {"numpy.nanpercentile", quantile, 2, 2, "a q"},
    {"numpy.quantile", quantile, 2, 2, "a q"},
    {"numpy.nanquantile", quantile, 2, 2, "a q"},
    {"numpy.bincount", countInBins, 1, 3, "/ weights minlength"},
};

} // namespace

ArrayRef<Builtin> searchingBuiltins() { return rows; }

} // namespace pvjit::frontend
