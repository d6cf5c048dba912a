// Makes arrays: empty ones, copies, and those that displays and other arrays are joined into.
#include "Elementwise.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"

#include "pvjit/ABI/Limits.h"

namespace pvjit::frontend {
namespace {

/// The numbers in nested sequences. False unless they make a full grid.
bool flattenItems(Emitter &emitter, Value value, size_t depth, SmallVector<size_t> &shape,
                  SmallVector<Value> &numbers) {
  std::optional<SmallVector<Value>> items = itemsOf(emitter, value);
  if (!items) {
    numbers.push_back(value);
    return depth == shape.size() && llvm::all_of(py::alternativesOf(value.getType()), py::isNumber);
  }
  if (depth == shape.size() && numbers.empty())
    shape.push_back(items->size());
  return depth < shape.size() && shape[depth] == items->size() && !items->empty() &&
         llvm::all_of(
             *items,
             [&](Value item) { return flattenItems(emitter, item, depth + 1, shape, numbers); });
}

/// Nothing if it depends on which of their types some numbers have.
std::optional<DType> dtypeOfNumbers(ArrayRef<Value> numbers) {
  DType certain = DType::Bool, possible = DType::Bool;
  for (Value number : numbers) {
    auto own = llvm::map_to_vector(py::alternativesOf(number.getType()), naturalDType);
    if (llvm::all_equal(own))
      certain = promote(certain, own.front());
    for (DType dtype : own)
      possible = promote(possible, dtype);
  }
  return certain == possible ? std::optional(certain) : std::nullopt;
}

} // namespace

py::ArrayType freshArray(Emitter &emitter, DType dtype, size_t rank, Layout layout) {
  unsigned bit =
      entryOriginCount + (emitter.index().nextAllocationSite() % (64 - entryOriginCount));
  return emitter.ir().type<py::ArrayType>(dtype, unsigned(rank), rank == 1 ? Layout::C : layout,
                                          Origins(1) << bit, true, false);
}

Value newArray(Emitter &emitter, DType dtype, ArrayRef<Value> shape, ArrayInit init,
               Layout layout) {
  return emitter.create<py::NewArrayOp>(freshArray(emitter, dtype, shape.size(), layout), init,
                                        shape, mlir::ValueRange(), currentState(emitter));
}

Value copyOf(Emitter &emitter, Value array, Layout layout) {
  Value copy = newArray(emitter, dtypeOf(array), shapeOf(emitter, array), ArrayInit::Empty, layout);
  callRoutine(emitter, "copy", {layout == Layout::F ? transpose(emitter, array) : array, copy});
  return copy;
}

std::optional<SmallVector<Value>> itemsOf(Emitter &emitter, Value value) {
  if (isa<py::TupleType>(value.getType()) || isBareList(value))
    return fieldsOf(emitter, value);
  return std::nullopt;
}

std::optional<SmallVector<Value>> shapeFrom(Emitter &emitter, Value argument) {
  SmallVector<Value> shape = itemsOf(emitter, argument).value_or(SmallVector<Value>{argument});
  for (Value &length : shape)
    length = llvm::any_of(py::alternativesOf(length.getType()), py::isBool)
                 ? nullptr
                 : toIndex(emitter, length);
  if (shape.empty() || llvm::is_contained(shape, nullptr))
    return std::nullopt;
  return shape;
}

Value arrayOfItems(Emitter &emitter, Value items, std::optional<DType> dtype) {
  SmallVector<size_t> lengths;
  SmallVector<Value> numbers;
  if (!flattenItems(emitter, items, 0, lengths, numbers) || lengths.empty() ||
      numbers.size() > limits::listedElements)
    return nullptr;
  bool isNatural = !dtype;
  dtype = dtype ? dtype : dtypeOfNumbers(numbers);
  auto mayBeComplex = [](Value number) {
    return !llvm::all_of(py::alternativesOf(number.getType()), isReal);
  };
  if (!dtype ||
      (infoOf(*dtype).category != Category::Complex && llvm::any_of(numbers, mayBeComplex)))
    return nullptr;
  for (Value &number : numbers)
    number = split(emitter, number, [&](ArrayRef<Value> narrowed) {
      // A larger int would have made another dtype.
      Value own = isNatural ? elementOf(emitter, narrowed[0]) : narrowed[0];
      return withCheckedCasts(emitter, own, [&] { return toElement(emitter, own, *dtype); });
    });
  auto shape = llvm::map_to_vector(
      lengths, [&](size_t each) { return emitter.ir().integer(int64_t(each)); });
  return emitter.create<py::NewArrayOp>(freshArray(emitter, *dtype, shape.size(), Layout::C),
                                        ArrayInit::Listed, shape, numbers, currentState(emitter));
}

Value asArray(Emitter &emitter, Value value) {
  return isArray(value) ? value : arrayOfItems(emitter, value);
}

Value concatenate(Emitter &emitter, ArrayRef<Value> arrays, unsigned axis) {
  if (arrays.empty() || !llvm::all_of(arrays, isArray) || !mayFuse(emitter, arrays, Numbers::Any) ||
      llvm::any_of(arrays, [&](Value each) { return rankOf(each) != rankOf(arrays.front()); }))
    return nullptr;
  DType dtype = dtypeOf(arrays.front());
  SmallVector<Value> shape = shapeOf(emitter, arrays.front()), ends = {shape[axis]};
  for (Value array : llvm::drop_begin(arrays)) {
    dtype = promote(dtype, dtypeOf(array));
    for (auto [index, length] : llvm::enumerate(shapeOf(emitter, array)))
      if (index == axis)
        ends.push_back(intBinary(emitter, BinaryKind::Add, ends.back(), length));
      else
        guardEqual(emitter, length, shape[index]);
  }
  shape[axis] = narrowInt(emitter, ends.back(), axisBound);
  Value joined = newArray(emitter, dtype, shape);
  SmallVector<Value> strides = stridesOf(emitter, joined);
  for (auto [index, array] : llvm::enumerate(arrays)) {
    Value offset = index == 0 ? emitter.ir().integer(0)
                              : uncheckedBinary(emitter, BinaryKind::Mul, ends[index - 1],
                                                strides[axis], int64Bound);
    fillNew(emitter,
            viewOf(emitter, joined, dtype, offset, shapeOf(emitter, array), strides,
                   axis == 0 ? Layout::C : Layout::Strided),
            array);
  }
  return joined;
}

} // namespace pvjit::frontend
