// Indexing and unpacking of arrays and tuples.
#include "Arrays.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Objects/Objects.h"

namespace pvjit::frontend {
namespace {

Value checkedIndex(Emitter &emitter, Value index, Value length) {
  return emitter.create<py::IndexOp>(emitter.ir().type<py::IntType>(axisBound), index, length,
                                     currentState(emitter));
}

/// The same element in the array that a row was taken from, so that loops see one array.
std::pair<Value, SmallVector<Value>> throughRows(Value array, ArrayRef<Value> indices) {
  SmallVector<Value> all(indices);
  for (py::ViewOp row; (row = array.getDefiningOp<py::ViewOp>()); array = row.getArray())
    all.insert(all.begin(), row.getIndices().begin(), row.getIndices().end());
  return {array, all};
}

/// The checked indices if the key is nothing but integers, else nothing.
std::optional<SmallVector<Value>> arrayIndices(Emitter &emitter, Value array, Value key) {
  SmallVector<Value> indices =
      isa<py::TupleType>(key.getType()) ? fieldsOf(emitter, key) : SmallVector<Value>{key};
  // To NumPy a bool is a mask.
  auto mayBeBool = [](Value v) {
    return llvm::any_of(py::alternativesOf(v.getType()), py::isBool);
  };
  if (indices.empty() || indices.size() > cast<py::ArrayType>(array.getType()).getRank() ||
      llvm::any_of(
          indices,
          [](Value v) { return isa<py::LazyType, py::NoneType, py::KnownType>(v.getType()); }) ||
      llvm::any_of(indices, mayBeBool))
    return std::nullopt;
  for (Value &index : indices) {
    index = toIndex(emitter, index);
    if (!index)
      return std::nullopt;
  }
  recheckAssumptions(emitter);
  for (auto [axis, index] : llvm::enumerate(indices))
    index = checkedIndex(emitter, index, dimension(emitter, array, axis));
  return indices;
}

bool hasArrayIn(Value key) { return py::holdsArray(key.getType()); }

Value getItemNatively(Emitter &emitter, Value container, Value key) {
  if (isa<py::ArrayType>(container.getType())) {
    if (Value field = getField(emitter, container, key); field || !hasAxes(container))
      return field;
    if (hasArrayIn(key))
      return takeItems(emitter, container, key);
    std::optional<SmallVector<Value>> indices = arrayIndices(emitter, container, key);
    return indices ? arrayItem(emitter, container, *indices) : sliceArray(emitter, container, key);
  }
  auto size = int64_t(py::fieldsOf(container.getType()).size());
  Value index =
      isa<py::TupleType>(container.getType()) && size > 0 ? toIndex(emitter, key) : nullptr;
  if (!index)
    return nullptr;
  if (std::optional<int64_t> constant = py::constantInt64(index);
      constant >= -size && constant < size)
    return fieldOf(emitter, container, (*constant + size) % size);
  return tupleItem(emitter, container, checkedIndex(emitter, index, emitter.ir().integer(size)));
}

bool setElement(Emitter &emitter, Value container, Value key, Value value) {
  auto array = typeOf(container = withElementType(emitter, container));
  auto isStorable = [&](Type type) {
    if (!isNumeric(array.getDtype()))
      return py::isTime(type) && naturalDType(type) == array.getDtype();
    return infoOf(array.getDtype()).category == Category::Complex ? py::isNumber(type)
                                                                  : isReal(type);
  };
  size_t indexCount = isa<py::TupleType>(key.getType()) ? py::fieldsOf(key.getType()).size() : 1;
  if (!array.getWritable() || isGeneric(emitter) || indexCount != array.getRank() ||
      !llvm::all_of(py::alternativesOf(value.getType()), isStorable))
    return false;
  std::optional<SmallVector<Value>> indices = arrayIndices(emitter, container, key);
  if (!indices)
    return false;
  Value element = split(emitter, value, [&](ArrayRef<Value> v) {
    return isNumeric(array.getDtype()) ? toElement(emitter, v[0], array.getDtype()) : v[0];
  });
  auto [whole, all] = throughRows(container, *indices);
  emitter.create<py::StoreOp>(element, whole, all);
  return true;
}

bool setItemNatively(Emitter &emitter, Value container, Value key, Value value) {
  auto array = dyn_cast<py::ArrayType>(container.getType());
  if (!array)
    return false;
  emitter.findings().written |= array.getOrigins();
  if (!hasAxes(container)) {
    Value place = placeOfField(emitter, container, key);
    return place && setElement(emitter, place, emitter.ir().integer(0), value);
  }
  if (setElement(emitter, container, key, value))
    return true;
  if (!isArray(container) || !array.getWritable() || isGeneric(emitter) ||
      isa<py::UnionType>(value.getType()))
    return false;
  if (hasArrayIn(key))
    return putItems(emitter, container, key, value);
  Value view = sliceArray(emitter, container, key);
  return view && assignArray(emitter, view, value);
}

} // namespace

Value dimension(Emitter &emitter, Value array, unsigned axis) {
  // The parent may be invariant in a loop where the row is not.
  if (auto view = array.getDefiningOp<py::ViewOp>())
    return dimension(emitter, view.getArray(), axis + view.getIndices().size());
  if (auto view = array.getDefiningOp<py::RestrideOp>())
    return view.getShape()[axis];
  recheckAssumptions(emitter);
  // Asking the array itself would keep it from being fused away.
  if (auto collect = array.getDefiningOp<py::CollectOp>())
    return collect.getShape()[axis];
  if (auto made = array.getDefiningOp<py::NewArrayOp>();
      made && py::boundOf(made.getShape()[axis].getType()).fitsIn(axisBound))
    return made.getShape()[axis];
  if (auto reduce = array.getDefiningOp<py::ReduceOp>()) {
    bool keepsAxis = cast<py::ArrayType>(array.getType()).getRank() == reduce.getShape().size();
    if (keepsAxis && axis == reduce.getAxis())
      return emitter.ir().integer(1);
    return reduce.getShape()[axis + (!keepsAxis && axis >= reduce.getAxis() ? 1 : 0)];
  }
  return emitter.create<py::DimOp>(emitter.ir().type<py::IntType>(axisBound), array, axis);
}

Value arrayItem(Emitter &emitter, Value array, ArrayRef<Value> indices) {
  auto type = cast<py::ArrayType>(array.getType());
  if (indices.size() == type.getRank() && infoOf(type.getDtype()).isText())
    return textItem(emitter, array, indices);
  if (indices.size() == type.getRank() && infoOf(type.getDtype()).category != Category::Record) {
    auto [whole, all] = throughRows(withElementType(emitter, array), indices);
    return emitter.create<py::LoadOp>(scalarType(emitter, typeOf(whole).getDtype()), whole, all);
  }
  auto view =
      emitter.ir().type<py::ArrayType>(type.getDtype(), unsigned(type.getRank() - indices.size()),
                                       type.getLayout() == Layout::C ? Layout::C : Layout::Strided,
                                       type.getOrigins(), type.getWritable(), /*mayBeView=*/true);
  return emitter.create<py::ViewOp>(view, array, indices);
}

Value tupleItem(Emitter &emitter, Value tuple, Value index) {
  SmallVector<Value> items = fieldsOf(emitter, tuple);
  Value item = items.back();
  for (auto [position, candidate] : llvm::enumerate(ArrayRef(items).drop_back()))
    item =
        pick(emitter,
             compareInts(emitter, Comparison::Eq, index, emitter.ir().integer(int64_t(position))),
             candidate, item);
  return item;
}

Value getItem(Emitter &emitter, Value container, Value key) {
  return split(emitter, container, [&](ArrayRef<Value> narrowed) {
    Value item = applySlot(emitter, "__getitem__", {narrowed[0], key});
    if (!item && !isGeneric(emitter))
      item = getItemNatively(emitter, narrowed[0], key);
    return item ? item : callPrimitive(emitter, Primitive::GetItem, {narrowed[0], key});
  });
}

void setItem(Emitter &emitter, Value container, Value key, Value value) {
  split(emitter, container, [&](ArrayRef<Value> narrowed) {
    if (!applySlot(emitter, "__setitem__", {narrowed[0], key, value}) &&
        !setItemNatively(emitter, narrowed[0], key, value))
      callPrimitive(emitter, Primitive::SetItem, {narrowed[0], key, value});
    return emitter.ir().none();
  });
}

SmallVector<Value> unpack(Emitter &emitter, Value value, unsigned count) {
  auto collect = [&](llvm::function_ref<Value(unsigned)> item) {
    return emitter.ir().tuple(llvm::map_to_vector(llvm::seq(count), item));
  };
  Value items = split(emitter, value, [&](ArrayRef<Value> narrowed) {
    Value source = narrowed[0];
    if (isa<py::TupleType>(source.getType()) && py::fieldsOf(source.getType()).size() == count)
      return source;
    if (hasAxes(source)) {
      guard(emitter,
            compareInts(emitter, Comparison::Eq, dimension(emitter, source, 0),
                        emitter.ir().integer(count)),
            ExitReason::Error);
      return collect(
          [&](unsigned i) { return arrayItem(emitter, source, emitter.ir().integer(i)); });
    }
    if (std::optional<Container> container =
            expectsFailure(emitter) ? std::nullopt : containerOf(emitter, source)) {
      expect(emitter,
             compareInts(emitter, Comparison::Eq, containerLength(emitter, *container, source),
                         emitter.ir().integer(count)));
      return collect([&](unsigned i) {
        return containerItem(emitter, *container, source, emitter.ir().integer(i));
      });
    }
    Value tuple =
        callPrimitive(emitter, Primitive::Unpack, {emitter.ir().integer(int64_t(count)), source});
    return collect([&](unsigned i) { return emitter.create<py::TupleItemOp>(tuple, i); });
  });
  if (isa<py::TupleType>(items.getType()))
    return fieldsOf(emitter, items);
  // The alternatives' items had no common native form.
  return llvm::map_to_vector(llvm::seq(count), [&](unsigned i) -> Value {
    return emitter.create<py::TupleItemOp>(items, i);
  });
}

} // namespace pvjit::frontend
