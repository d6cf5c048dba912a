// Indexing by a boolean mask or by arrays of indices. Each form comes down to picking items along
// the first axis of a view.
#include "Elementwise.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Walk/Walk.h"

#include "pvjit/Analysis/SharedMemory.h"

namespace pvjit::frontend {
namespace {

bool isMask(Value value) { return isLine(value) && dtypeOf(value) == DType::Bool; }

Value flattened(Emitter &emitter, Value array) {
  return reshaped(emitter, array, narrowInt(emitter, sizeOf(emitter, array), axisBound));
}

/// A line of items, and the mask or the indices that pick among them.
struct Selection {
  Value items, key;

  explicit operator bool() const { return bool(items); }
  bool isMasked() const { return isMask(key); }
};

Selection selectByMask(Emitter &emitter, Value array, Value mask) {
  if (!isLine(array) || (rankOf(mask) != 1 && rankOf(mask) != rankOf(array)))
    return {};
  for (auto [length, own] : llvm::zip(shapeOf(emitter, array), shapeOf(emitter, mask)))
    guardEqual(emitter, length, own);
  return {rankOf(mask) == 1 ? array : flattened(emitter, array), mask};
}

Selection selectPairs(Emitter &emitter, Value matrix, Value rows, Value columns) {
  if (rankOf(matrix) != 2 || !isContiguous(matrix) || !isVector(rows) || !isVector(columns))
    return {};
  return {flattened(emitter, matrix), filledBy(emitter, "pairIndices", {matrix, rows, columns},
                                               DType::Int64, dimension(emitter, rows, 0))};
}

Selection selectionOf(Emitter &emitter, Value array, Value key) {
  if (!isArray(array))
    return {};
  SmallVector<Value> keys =
      isa<py::TupleType>(key.getType()) ? fieldsOf(emitter, key) : SmallVector<Value>{key};
  if (keys.size() == 2 && llvm::all_of(keys, isIndexArray))
    return selectPairs(emitter, array, keys[0], keys[1]);
  // Only if the array comes before any slice is its axis the result's first.
  Value *own = llvm::find_if_not(keys, [](Value each) { return isIntegral(each.getType()); });
  if (own == keys.end() || (!isMask(*own) && !isIndexArray(*own)))
    return {};
  Value picker =
      std::exchange(*own, makeSlice(emitter, {emitter.ir().none(), emitter.ir().none()}));
  if (keys.size() > 1) {
    bool isPlain = llvm::all_of(keys, [](Value each) {
      return isIntegral(each.getType()) || py::isLazy(each.getType(), LazyKind::Slice);
    });
    array = isPlain && rankOf(picker) == 1 ? sliceArray(emitter, array, emitter.ir().tuple(keys))
                                           : nullptr;
  }
  if (!isLine(array))
    return {};
  return isMask(picker) ? selectByMask(emitter, array, picker) : Selection{array, picker};
}

Value countTrue(Emitter &emitter, Value mask) {
  return callRoutine(emitter, "countTrue", mask, emitter.ir().type<py::IntType>(axisBound));
}

} // namespace

bool isIndexArray(Value value) {
  return isLine(value) &&
         llvm::is_contained({DType::Int64, DType::Int32, DType::UInt32}, dtypeOf(value));
}

Value takeItems(Emitter &emitter, Value array, Value key) {
  Selection selection = selectionOf(emitter, array, key);
  if (!selection)
    return nullptr;
  SmallVector<Value> shape = selection.isMasked()
                                 ? SmallVector<Value>{countTrue(emitter, selection.key)}
                                 : shapeOf(emitter, selection.key);
  llvm::append_range(shape, llvm::drop_begin(shapeOf(emitter, selection.items)));
  return filledBy(emitter, selection.isMasked() ? "takeMasked" : "take",
                  {selection.items, selection.key}, dtypeOf(array), shape);
}

bool putItems(Emitter &emitter, Value array, Value key, Value value) {
  if (isArray(value)
          ? !isLine(value) || dtypeOf(value) != dtypeOf(array) || mayBeMappedTwice(value, array)
          : !py::isNumber(value.getType()))
    return false;
  Selection selection = selectionOf(emitter, array, key);
  if (!selection || mayBeMappedTwice(selection.key, array))
    return false;
  if (!isArray(value)) {
    value =
        withCheckedCasts(emitter, value, [&] { return toElement(emitter, value, dtypeOf(array)); });
  } else {
    if (rankOf(value) != rankOf(selection.items) ||
        (!selection.isMasked() && rankOf(selection.key) > 1))
      return false;
    for (unsigned axis = 1; axis < rankOf(value); ++axis)
      guardEqual(emitter, dimension(emitter, value, axis),
                 dimension(emitter, selection.items, axis));
  }
  if (value)
    callObservably(emitter, selection.isMasked() ? "putMasked" : "putAt",
                   {selection.items, selection.key, value});
  return bool(value);
}

Value positionsOfTrue(Emitter &emitter, Value array) {
  if (!isLine(array))
    return nullptr;
  Value mask =
      isMask(array) ? array : arrayCompare(emitter, Comparison::Ne, array, emitter.ir().integer(0));
  if (!mask)
    return nullptr;
  // NumPy makes a column for each axis, and gives views of those.
  Value count = countTrue(emitter, mask);
  return reshaped(
      emitter,
      filledBy(emitter, "positionsOfTrue", mask, DType::Int64, {count, emitter.ir().integer(1)}),
      count);
}

} // namespace pvjit::frontend
