// NumPy's functions that rearrange an array, or join several. Those that copy do so by assignments,
// which fuse with what made their operands.
#include "Builtins.h"
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"

#include "pvjit/ABI/Limits.h"

namespace pvjit::frontend {
namespace {

/// A method may be given its numbers one by one.
Value numbersOf(const BuiltinCall &call) {
  return call.arguments.size() == 2 ? call[1]
                                    : call.emitter.ir().tuple(call.arguments.drop_front());
}

Value reshape(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<SmallVector<Value>> shape = isArray(call[0]) && isContiguous(call[0])
                                                ? shapeFrom(emitter, numbersOf(call))
                                                : std::nullopt;
  auto isLeftOpen = [](Value length) { return py::constantInt64(length) == -1; };
  if (!shape || llvm::count_if(*shape, isLeftOpen) > 1)
    return nullptr;
  Value size = narrowInt(emitter, sizeOf(emitter, call[0]), axisBound),
        given = emitter.ir().integer(1);
  guard(emitter, compareInts(emitter, Comparison::Gt, size, emitter.ir().integer(0)),
        ExitReason::Inexact);
  for (Value &length : llvm::make_filter_range(*shape, std::not_fn(isLeftOpen)))
    given = multiplyLengths(emitter, {given, length = narrowInt(emitter, length, axisBound)});
  if (Value *open = llvm::find_if(*shape, isLeftOpen); open != shape->end()) {
    *open = narrowInt(emitter, intBinary(emitter, BinaryKind::FloorDiv, size, given), axisBound);
    given = multiplyLengths(emitter, {given, *open});
  }
  guardEqual(emitter, given, size);
  Value view = reshaped(emitter, call[0], *shape);
  if (shape->size() != rankOf(call[0]))
    return view;
  // In its own shape an array keeps its strides, even along an axis of length 1.
  Value isSame = emitter.ir().boolean(true);
  for (auto [length, own] : llvm::zip(*shape, shapeOf(emitter, call[0])))
    isSame = select(emitter, isSame, compareInts(emitter, Comparison::Eq, length, own), isSame);
  SmallVector<Value> strides = stridesOf(emitter, view);
  if (llvm::none_of(*shapeFrom(emitter, numbersOf(call)), isLeftOpen))
    for (auto [stride, own] : llvm::zip(strides, stridesOf(emitter, call[0])))
      stride = select(emitter, isSame, own, stride);
  return viewOf(emitter, call[0], dtypeOf(call[0]), emitter.ir().integer(0), *shape, strides,
                Layout::C);
}

Value ravel(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  return isArray(call[0]) && isContiguous(call[0])
             ? reshaped(emitter, call[0], narrowInt(emitter, sizeOf(emitter, call[0]), axisBound))
             : nullptr;
}

Value flatten(const BuiltinCall &call) {
  return filledBy(call.emitter, "copy", call[0], dtypeOf(call[0]), sizeOf(call.emitter, call[0]));
}

Value permute(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isArray(call[0]))
    return nullptr;
  if (call.arguments.size() <= 2 && isAbsent(call[1])) {
    recheckAssumptions(emitter);
    return transpose(emitter, call[0]);
  }
  SmallVector<Value> shape, strides;
  llvm::SmallSetVector<unsigned, 4> used;
  for (Value each : itemsOf(emitter, numbersOf(call)).value_or(SmallVector<Value>())) {
    std::optional<unsigned> axis = axisFrom(each, rankOf(call[0]));
    if (!axis || !used.insert(*axis))
      return nullptr;
    shape.push_back(dimension(emitter, call[0], *axis));
    strides.push_back(strideOf(emitter, call[0], *axis));
  }
  return used.size() == rankOf(call[0])
             ? viewOf(emitter, call[0], dtypeOf(call[0]), emitter.ir().integer(0), shape, strides,
                      Layout::Strided)
             : nullptr;
}

/// `detail` is the axis of `flipud` or `fliplr`, and else -1.
Value flip(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value array = call[0],
        given = call.row.detail < 0 ? call[1] : emitter.ir().integer(call.row.detail);
  if (!isArray(array) || (!isAbsent(given) && !axisFrom(given, rankOf(array))))
    return nullptr;
  for (unsigned axis = 0; axis < rankOf(array); ++axis)
    if (isAbsent(given) || axis == axisFrom(given, rankOf(array)))
      array = sliceAxis(emitter, array, axis, nullptr, nullptr, -1);
  return array;
}

Value roll(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value array = call[0], shift = isLine(array) ? toIndex(emitter, call[1]) : nullptr;
  std::optional<unsigned> axis = !shift               ? std::nullopt
                                 : !isAbsent(call[2]) ? axisFrom(call[2], rankOf(array))
                                 : isVector(array)    ? std::optional(0U)
                                                      : std::nullopt;
  if (!axis || !mayFuse(emitter, array, Numbers::Any))
    return nullptr;
  Value length = dimension(emitter, array, *axis);
  Value cut = uncheckedBinary(emitter, BinaryKind::Sub, length,
                              intBinary(emitter, BinaryKind::Mod, shift, length), axisBound);
  Value tail = sliceAxis(emitter, array, *axis, cut, nullptr);
  Value rolled =
      concatenate(emitter, {tail, sliceAxis(emitter, array, *axis, nullptr, cut)}, *axis);
  // With no axis NumPy's is a view too.
  return isAbsent(call[2]) ? reshaped(emitter, rolled, length) : rolled;
}

Value repeat(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value array = call[0], times = isArray(array) ? toIndex(emitter, call[1]) : nullptr;
  std::optional<unsigned> axis = !times               ? std::nullopt
                                 : !isAbsent(call[2]) ? axisFrom(call[2], rankOf(array))
                                 : isVector(array)    ? std::optional(0U)
                                                      : std::nullopt;
  if (!axis || rankOf(array) >= limits::fusedRank || !mayFuse(emitter, array, Numbers::Any))
    return nullptr;
  SmallVector<Value> shape = shapeOf(emitter, array), spread = shape;
  spread.insert(spread.begin() + *axis + 1, times = narrowInt(emitter, times, axisBound));
  shape[*axis] = multiplyLengths(emitter, {shape[*axis], times});
  Value repeated = newArray(emitter, dtypeOf(array), shape),
        copies = reshaped(emitter, repeated, spread);
  fillNew(emitter, copies, withNewAxis(emitter, array, *axis + 1));
  return repeated;
}

Value tile(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value times = isVector(call[0]) ? toIndex(emitter, call[1]) : nullptr;
  if (!times || !mayFuse(emitter, call[0], Numbers::Any))
    return nullptr;
  Value length = dimension(emitter, call[0], 0);
  times = narrowInt(emitter, times, axisBound);
  Value size = multiplyLengths(emitter, {times, length});
  // Otherwise NumPy's is not a view of a new matrix.
  guard(emitter, compareInts(emitter, Comparison::Gt, size, length), ExitReason::Inexact);
  Value rows = newArray(emitter, dtypeOf(call[0]), {times, length});
  fillNew(emitter, rows, call[0]);
  return reshaped(emitter, rows, size);
}

/// `tril`, or with a `detail` of 1 `triu`.
Value triangle(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isArray(call[0]) || rankOf(call[0]) != 2 ||
      (call[1] && !isa<py::IntType>(call[1].getType())))
    return nullptr;
  Value diagonal = call[1] ? narrowInt(emitter, call[1], {32, true}) : emitter.ir().integer(0);
  Value copy = copyOf(emitter, call[0]);
  callRoutine(emitter, "keepTriangle", {copy, diagonal, emitter.ir().integer(call.row.detail)});
  return copy;
}

Value diagonalMatrix(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isVector(call[0]) || !mayFuse(emitter, call[0], Numbers::Any))
    return nullptr;
  Value length = dimension(emitter, call[0], 0);
  Value matrix = newArray(emitter, dtypeOf(call[0]), {length, length}, ArrayInit::Zeros);
  fillNew(emitter, diagonalOf(emitter, matrix), call[0]);
  return matrix;
}

Value allIndices(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<SmallVector<Value>> shape =
      isBareList(call[0])
          ? std::nullopt
          : shapeFrom(emitter, call[1] ? emitter.ir().tuple(call.arguments) : call[0]);
  if (!shape)
    return nullptr;
  for (Value &length : *shape)
    length = narrowInt(emitter, length, axisBound);
  multiplyLengths(emitter, *shape);
  return emitter.ir().lazy(LazyKind::Indices, 0, *shape);
}

/// The arrays in a sequence, in which a number may stand for a vector. Nothing unless all are in C
/// order, as the result then is.
std::optional<SmallVector<Value>> piecesOf(Emitter &emitter, Value sequence, bool takesNumbers) {
  std::optional<SmallVector<Value>> pieces = itemsOf(emitter, sequence);
  if (!pieces || pieces->empty())
    return std::nullopt;
  for (Value &piece : *pieces)
    piece = asArray(
        emitter, takesNumbers && py::isNumber(piece.getType()) ? emitter.ir().tuple(piece) : piece);
  return llvm::all_of(*pieces, isLine) ? pieces : std::nullopt;
}

Value join(const BuiltinCall &call) {
  std::optional<SmallVector<Value>> pieces =
      piecesOf(call.emitter, call[0], /*takesNumbers=*/false);
  std::optional<unsigned> axis = !pieces   ? std::nullopt
                                 : call[1] ? axisFrom(call[1], rankOf(pieces->front()))
                                           : 0;
  return axis ? concatenate(call.emitter, *pieces, *axis) : nullptr;
}

Value stack(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<SmallVector<Value>> pieces = piecesOf(emitter, call[0], /*takesNumbers=*/false);
  std::optional<unsigned> axis = !pieces   ? std::nullopt
                                 : call[1] ? axisFrom(call[1], rankOf(pieces->front()) + 1)
                                           : 0;
  if (!axis ||
      llvm::any_of(*pieces, [&](Value piece) { return rankOf(piece) != rankOf(pieces->front()); }))
    return nullptr;
  for (Value &piece : *pieces)
    piece = withNewAxis(emitter, piece, *axis);
  return concatenate(emitter, *pieces, *axis);
}

/// `vstack` and `column_stack`, which make a vector a row or a column. `detail` is their axis.
Value stackAsMatrices(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<SmallVector<Value>> pieces = piecesOf(emitter, call[0], /*takesNumbers=*/true);
  if (!pieces)
    return nullptr;
  for (Value &piece : llvm::make_filter_range(*pieces, isVector))
    piece = withNewAxis(emitter, piece, call.row.detail);
  return concatenate(emitter, *pieces, call.row.detail);
}

Value stackSideways(const BuiltinCall &call) {
  std::optional<SmallVector<Value>> pieces = piecesOf(call.emitter, call[0], /*takesNumbers=*/true);
  return pieces ? concatenate(call.emitter, *pieces, isVector(pieces->front()) ? 0 : 1) : nullptr;
}

Value append(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  auto asVector = [&](Value value) {
    return asArray(emitter, py::isNumber(value.getType()) ? emitter.ir().tuple(value) : value);
  };
  SmallVector<Value> pieces = {asVector(call[0]), asVector(call[1])};
  return llvm::all_of(pieces, isVector) ? concatenate(emitter, pieces, 0) : nullptr;
}

constexpr Builtin rows[] = {
    {"numpy.reshape", reshape, 2},
    {"ndarray.reshape", reshape, 2, anyNumber},
    {"numpy.ravel", ravel},
    {"ndarray.ravel", ravel},
    {"ndarray.flatten", flatten},
    {"numpy.transpose", permute, 1, 2, "a axes"},
    {"ndarray.transpose", permute, 1, anyNumber},
    {"numpy.flip", flip, 1, 2, "m axis", "", -1},
    {"numpy.flipud", flip, 1, 1, "", "", 0},
    {"numpy.fliplr", flip, 1, 1, "", "", 1},
    {"numpy.roll", roll, 2, 3, "a shift axis"},
    {"numpy.repeat", repeat, 2, 3, "a repeats axis"},
    {"ndarray.repeat", repeat, 2, 3, "/ repeats axis"},
    {"numpy.tile", tile, 2, 2, "A reps"},
    {"numpy.tril", triangle, 1, 2, "m k", "", 0},
    {"numpy.triu", triangle, 1, 2, "m k", "", 1},
    {"numpy.diag", diagonalMatrix},
    {"numpy.ndindex", allIndices, 1, limits::tupleLength},
    {"numpy.concatenate", join, 1, 2, "/ axis"},
    {"numpy.stack", stack, 1, 2, "arrays axis"},
    {"numpy.vstack", stackAsMatrices, 1, 1, "", "", 0},
    {"numpy.column_stack", stackAsMatrices, 1, 1, "", "", 1},
    {"numpy.hstack", stackSideways},
    {"numpy.append", append, 2, 2, "arr values"},
};

} // namespace

ArrayRef<Builtin> shapeBuiltins() { return rows; }

} // namespace pvjit::frontend
