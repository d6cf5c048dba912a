// Basic indexing of arrays: slices, None and Ellipsis. The result is not allocated unless it
// escapes.
#include "Arrays.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {
namespace {

bool isNone(Value value) { return isa<py::NoneType>(value.getType()); }

/// NumPy's bool has no `__index__`, and as an index Python's is a mask.
bool isInteger(Value value) {
  return isIntegral(value.getType()) && categoryOf(value.getType()) != Category::Bool;
}

/// Lengths are small, so nothing here overflows.
class Slicer {
public:
  Slicer(Emitter &emitter, Value array)
      : emitter(emitter), array(array), offset(emitter.ir().integer(0)) {}

  void keep() { add(dimension(emitter, array, axis), strideOf(emitter, array, axis), 1); }
  void insert() { add(emitter.ir().integer(1), emitter.ir().integer(0), 0); }

  void pick(Value index) {
    skipTo(emitter.create<py::IndexOp>(emitter.ir().type<py::IntType>(axisBound),
                                       toIndex(emitter, index), dimension(emitter, array, axis),
                                       currentState(emitter)));
    ++axis;
  }

  void slice(ArrayRef<Value> bounds) {
    using enum BinaryKind;
    Value length = dimension(emitter, array, axis), zero = emitter.ir().integer(0),
          one = emitter.ir().integer(1);
    Value step =
        isNone(bounds[2]) ? one : narrowInt(emitter, toIndex(emitter, bounds[2]), {32, true});
    guard(emitter, truth(emitter, step), ExitReason::Error);
    Value descends = compareInts(emitter, Comparison::Lt, step, zero);
    Value lowest = select(emitter, descends, emitter.ir().integer(-1), zero);
    Value highest = select(emitter, descends, compute(Sub, length, one), length);
    auto clamp = [&](Value bound, Value ifAscending, Value ifDescending) {
      if (isNone(bound))
        return select(emitter, descends, ifDescending, ifAscending);
      bound = toIndex(emitter, bound);
      Value fromEnd = compute(Add, bound, length);
      return select(
          emitter, compareInts(emitter, Comparison::Lt, bound, zero),
          select(emitter, compareInts(emitter, Comparison::Lt, fromEnd, lowest), lowest, fromEnd),
          select(emitter, compareInts(emitter, Comparison::Gt, bound, highest), highest, bound));
    };
    Value start = clamp(bounds[0], lowest, highest), stop = clamp(bounds[1], highest, lowest);
    Value count = emitter.create<py::RangeLengthOp>(emitter.ir().type<py::IntType>(axisBound),
                                                    start, stop, step);
    // NumPy starts an empty slice at the first element, with a step of 1.
    Value hasItems = truth(emitter, count);
    skipTo(select(emitter, hasItems, start, zero));
    add(count, compute(Mul, strideOf(emitter, array, axis), select(emitter, hasItems, step, one)),
        1);
  }

  Value finish(Layout layout) {
    return viewOf(emitter, array, typeOf(array).getDtype(), offset, shape, strides, layout);
  }

  unsigned axis = 0;

private:
  Value compute(BinaryKind kind, Value lhs, Value rhs) {
    return uncheckedBinary(emitter, kind, lhs, rhs, int64Bound);
  }
  void skipTo(Value index) {
    offset = compute(BinaryKind::Add, offset,
                     compute(BinaryKind::Mul, index, strideOf(emitter, array, axis)));
  }
  void add(Value length, Value stride, unsigned axesUsed) {
    shape.push_back(length);
    strides.push_back(stride);
    axis += axesUsed;
  }

  Emitter &emitter;
  Value array;
  Value offset;
  SmallVector<Value> shape, strides;
};

enum class Part : uint8_t { Integer, Whole, Run, Steps, NewAxis, Ellipsis, Other };

Part partOf(Emitter &emitter, Value index) {
  if (py::isLazy(index.getType(), LazyKind::Slice)) {
    SmallVector<Value> bounds = fieldsOf(emitter, index);
    return llvm::all_of(bounds, isNone) ? Part::Whole : isNone(bounds[2]) ? Part::Run : Part::Steps;
  }
  if (std::optional<ObjectId> object = knownObject(index))
    return emitter.host().builtinName(*object) == "Ellipsis" ? Part::Ellipsis : Part::Other;
  return isNone(index) ? Part::NewAxis : isInteger(index) ? Part::Integer : Part::Other;
}

/// Whether a contiguous array stays so, given a part for each axis from the slowest on.
bool keepsContiguous(ArrayRef<Part> parts) {
  parts =
      parts.drop_while([](Part part) { return part == Part::Integer || part == Part::NewAxis; });
  return llvm::all_of(parts.drop_front(!parts.empty() && parts.front() == Part::Run ? 1 : 0),
                      [](Part part) { return part == Part::Whole || part == Part::NewAxis; });
}

} // namespace

Value makeSlice(Emitter &emitter, ArrayRef<Value> bounds) {
  if (!llvm::all_of(bounds, [](Value bound) { return isNone(bound) || isInteger(bound); }))
    return callQuietly(emitter, Primitive::Slice, bounds);
  return emitter.ir().lazy(
      LazyKind::Slice, 0,
      {bounds[0], bounds[1], bounds.size() > 2 ? bounds[2] : emitter.ir().none()});
}

Value sliceArray(Emitter &emitter, Value array, Value key) {
  auto type = cast<py::ArrayType>(array.getType());
  SmallVector<Value> indices =
      isa<py::TupleType>(key.getType()) ? fieldsOf(emitter, key) : SmallVector<Value>{key};
  auto parts = llvm::map_to_vector(indices, [&](Value index) { return partOf(emitter, index); });
  auto count = [&](Part part) { return size_t(llvm::count(parts, part)); };
  size_t used = parts.size() - count(Part::NewAxis) - count(Part::Ellipsis);
  if (parts.empty() || count(Part::Other) > 0 || count(Part::Ellipsis) > 1 ||
      used > type.getRank() || count(Part::Integer) == type.getRank() + count(Part::NewAxis))
    return nullptr;
  size_t gap = llvm::find(parts, Part::Ellipsis) - parts.begin();
  if (gap < parts.size()) {
    parts.erase(parts.begin() + gap);
    indices.erase(indices.begin() + gap);
  }
  parts.insert(parts.begin() + gap, type.getRank() - used, Part::Whole);
  indices.insert(indices.begin() + gap, type.getRank() - used, nullptr);

  recheckAssumptions(emitter);
  Slicer slicer(emitter, array);
  for (auto [part, index] : llvm::zip(parts, indices)) {
    if (part == Part::Whole)
      slicer.keep();
    else if (part == Part::NewAxis)
      slicer.insert();
    else if (part == Part::Integer)
      slicer.pick(index);
    else
      slicer.slice(fieldsOf(emitter, index));
  }
  bool givesVector = parts.size() - count(Part::Integer) == 1;
  if (type.getLayout() == Layout::F)
    std::ranges::reverse(parts);
  if (type.getLayout() == Layout::Strided || !keepsContiguous(parts))
    return slicer.finish(Layout::Strided);
  return slicer.finish(givesVector ? Layout::C : type.getLayout());
}

Value transpose(Emitter &emitter, Value array) {
  auto type = cast<py::ArrayType>(array.getType());
  SmallVector<Value> shape = shapeOf(emitter, array), strides;
  std::ranges::reverse(shape);
  for (unsigned axis = type.getRank(); axis-- > 0;)
    strides.push_back(strideOf(emitter, array, axis));
  Layout layout = type.getRank() == 1 || type.getLayout() == Layout::Strided ? type.getLayout()
                  : type.getLayout() == Layout::C                            ? Layout::F
                                                                             : Layout::C;
  return viewOf(emitter, array, type.getDtype(), emitter.ir().integer(0), shape, strides, layout);
}

Value strideOf(Emitter &emitter, Value array, unsigned axis) {
  return emitter.create<py::StrideOp>(emitter.ir().type<py::IntType>(int64Bound), array, axis);
}

SmallVector<Value> shapeOf(Emitter &emitter, Value array) {
  return llvm::map_to_vector(llvm::seq(cast<py::ArrayType>(array.getType()).getRank()),
                             [&](unsigned axis) { return dimension(emitter, array, axis); });
}

SmallVector<Value> stridesOf(Emitter &emitter, Value array) {
  return llvm::map_to_vector(llvm::seq(rankOf(array)),
                             [&](unsigned axis) { return strideOf(emitter, array, axis); });
}

Value sizeOf(Emitter &emitter, Value array) {
  SmallVector<Value> shape = shapeOf(emitter, array);
  Value size = shape.front();
  for (Value length : llvm::drop_begin(shape))
    size = uncheckedBinary(emitter, BinaryKind::Mul, size, length, {63, false});
  return size;
}

Value multiplyLengths(Emitter &emitter, ArrayRef<Value> lengths) {
  Value product = narrowInt(emitter, lengths.front(), axisBound);
  for (Value length : lengths.drop_front())
    product = narrowInt(emitter,
                        uncheckedBinary(emitter, BinaryKind::Mul, product,
                                        narrowInt(emitter, length, axisBound),
                                        {2 * axisBound.bits, false}),
                        axisBound);
  return product;
}

Value sliceAxis(Emitter &emitter, Value array, unsigned axis, Value start, Value stop,
                int64_t step) {
  Value none = emitter.ir().none();
  SmallVector<Value> key(axis, makeSlice(emitter, {none, none}));
  key.push_back(makeSlice(emitter, {start ? start : none, stop ? stop : none,
                                    step == 1 ? none : emitter.ir().integer(step)}));
  return sliceArray(emitter, array, emitter.ir().tuple(key));
}

Value withNewAxis(Emitter &emitter, Value array, unsigned axis) {
  Value none = emitter.ir().none();
  SmallVector<Value> key(axis, makeSlice(emitter, {none, none}));
  key.push_back(none);
  return sliceArray(emitter, array, emitter.ir().tuple(key));
}

Value viewOf(Emitter &emitter, Value array, DType dtype, Value offset, ArrayRef<Value> shape,
             ArrayRef<Value> strides, Layout layout) {
  auto view = emitter.ir().type<py::ArrayType>(dtype, unsigned(shape.size()), layout,
                                               typeOf(array).getOrigins(),
                                               typeOf(array).getWritable(), /*mayBeView=*/true);
  return emitter.create<py::RestrideOp>(view, array, offset, shape, strides);
}

Value diagonalOf(Emitter &emitter, Value matrix) {
  SmallVector<Value> shape = shapeOf(emitter, matrix), strides = stridesOf(emitter, matrix);
  return viewOf(
      emitter, matrix, typeOf(matrix).getDtype(), emitter.ir().integer(0),
      select(emitter, compareInts(emitter, Comparison::Lt, shape[0], shape[1]), shape[0], shape[1]),
      uncheckedBinary(emitter, BinaryKind::Add, strides[0], strides[1], int64Bound),
      Layout::Strided);
}

Value reshaped(Emitter &emitter, Value array, ArrayRef<Value> shape) {
  DType dtype = typeOf(array).getDtype();
  SmallVector<Value> strides(shape.size(), emitter.ir().integer(infoOf(dtype).bytes()));
  for (size_t axis = shape.size() - 1; axis-- > 0;)
    strides[axis] =
        uncheckedBinary(emitter, BinaryKind::Mul, strides[axis + 1], shape[axis + 1], int64Bound);
  return viewOf(emitter, array, dtype, emitter.ir().integer(0), shape, strides, Layout::C);
}

} // namespace pvjit::frontend
