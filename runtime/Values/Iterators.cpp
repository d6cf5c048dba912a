// Ranges and iterators. Their pickling protocol is the public way to read and set their position.
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Values/Values.h"

namespace pvjit {
namespace {

using V = ValueType;

Ref typeRef(PyTypeObject &type) { return Ref::borrow(&type); }
Ref number(int64_t value) { return Ref::steal(PyLong_FromLongLong(value)); }
Ref iterate(const Ref &iterable) {
  return Ref::steal(iterable ? PyObject_GetIter(iterable.get()) : nullptr);
}

Ref sliced(const Ref &range, int64_t first, int64_t direction) {
  Ref slice =
      Ref::steal(first < 0 ? PySlice_New(number(0).get(), number(0).get(), nullptr)
                           : PySlice_New(number(first).get(), nullptr, number(direction).get()));
  return Ref::steal(range && slice ? PyObject_GetItem(range.get(), slice.get()) : nullptr);
}

/// What is left of a builtin iterator.
struct Remainder {
  LazyKind kind;
  /// A range, a container, an iterator and a count, or iterators. The iterator keeps the last three
  /// alive.
  Ref inputs;
  int64_t first = 0;
  int64_t direction = 1;

  llvm::ArrayRef<PyObject *> items() const {
    return {PySequence_Fast_ITEMS(inputs.get()), size_t(PyTuple_GET_SIZE(inputs.get()))};
  }
};

std::optional<LazyKind> kindOf(PyTypeObject *type) {
  if (type == &PyRangeIter_Type)
    return LazyKind::Range;
  if (type == &PySeqIter_Type || type == &PyTupleIter_Type || type == &PyReversed_Type)
    return LazyKind::Walk;
  if (type == &PyEnum_Type || type == &PyZip_Type)
    return type == &PyZip_Type ? LazyKind::Zip : LazyKind::Enumerate;
  return std::nullopt;
}

/// Nothing unless the iterator has exactly `owners` references, so that no one can see it advance.
std::optional<Remainder> remainderOf(PyObject *iterator, Py_ssize_t owners) {
  std::optional<LazyKind> kind = kindOf(Py_TYPE(iterator));
  Ref reduced = kind && Py_REFCNT(iterator) == owners
                    ? Ref::borrow(iterator).attribute("__reduce__")()
                    : Ref();
  PyErr_Clear();
  if (!reduced)
    return std::nullopt;
  Remainder rest{*kind, Ref::borrow(PyTuple_GET_ITEM(reduced.get(), 1))};
  PyObject *state =
      PyTuple_GET_SIZE(reduced.get()) > 2 ? PyTuple_GET_ITEM(reduced.get(), 2) : Py_None;
  // A zip has state only if it is strict.
  if (rest.items().empty() || (*kind == LazyKind::Zip && state != Py_None))
    return std::nullopt;
  rest.first = state == Py_None ? 0 : PyLong_AsLongLong(state);
  rest.direction = Py_IS_TYPE(iterator, &PyReversed_Type) ? -1 : 1;
  if (*kind == LazyKind::Walk) {
    PyObject *container = rest.items()[0];
    if (state == Py_None || !(PyTuple_CheckExact(container) || numpy::arrayType(container)) ||
        rest.first + (rest.direction < 0 ? 1 : 0) > PyObject_Length(container))
      return std::nullopt;
  }
  return rest;
}

/// An iterator inside another is held by that one, and by the tuple that describes it. A zip hands
/// out its own tuple.
Py_ssize_t ownersInside(const Remainder &outer) { return outer.kind == LazyKind::Zip ? 1 : 2; }

} // namespace

ValueType Classifier::classifyOperand(PyObject *object) {
  std::optional<V> sequence = object ? classifySequence(object, 1) : std::nullopt;
  return sequence ? V::lazy(LazyKind::Iterator, 0, {*sequence, V::integer({63, false})})
                  : classify(object);
}

std::optional<ValueType> Classifier::classifySequence(PyObject *iterator, Py_ssize_t owners) {
  std::optional<Remainder> rest = remainderOf(iterator, owners);
  if (!rest)
    return std::nullopt;
  if (rest->kind == LazyKind::Range || rest->kind == LazyKind::Walk) {
    V source = classify(rest->kind == LazyKind::Range
                            ? sliced(Ref::borrow(rest->items()[0]), rest->first, 1).get()
                            : rest->items()[0]);
    if (source.kind == V::Object || (source.kind == V::Tuple && source.fields.empty()))
      return std::nullopt;
    return rest->kind == LazyKind::Range
               ? source
               : V::lazy(LazyKind::Walk, rest->direction, {source, V::integer()});
  }
  V result = V::lazy(rest->kind, 0, {});
  for (PyObject *inner : rest->items().drop_back(rest->kind == LazyKind::Enumerate ? 1 : 0)) {
    std::optional<V> source = classifySequence(inner, ownersInside(*rest));
    if (!source)
      return std::nullopt;
    result.fields.push_back(*source);
  }
  if (rest->kind == LazyKind::Enumerate) {
    if (!Unboxer(nullptr, std::array<Word, 1>().data())
             .unbox(V::integer(enumerateStartBound), rest->items()[1]))
      return std::nullopt;
    result.fields.push_back(V::integer(enumerateStartBound));
  }
  return result;
}

bool Unboxer::unboxLazy(const ValueType &type, PyObject *object) {
  if (type.lazyKind == LazyKind::Iterator) {
    bool matches = unboxSequence(type.fields[0], object, 1);
    *next++ = 0;
    return matches;
  }
  return PyRange_Check(object) &&
         llvm::all_of(std::array{"start", "stop", "step"},
                      [&](const char *name) {
                        return unbox(V::integer(), Ref::borrow(object).attribute(name).get());
                      }) &&
         (type.detail == 0 || int64_t(next[-1]) == type.detail);
}

bool Unboxer::unboxSequence(const ValueType &type, PyObject *iterator, Py_ssize_t owners) {
  std::optional<Remainder> rest = remainderOf(iterator, owners);
  if (!rest || rest->kind != type.lazyKind)
    return false;
  llvm::ArrayRef<PyObject *> items = rest->items();
  switch (rest->kind) {
  case LazyKind::Range:
    return unbox(type, sliced(Ref::borrow(items[0]), rest->first, 1).get());
  case LazyKind::Walk:
    return rest->direction == type.detail && unbox(type.fields[0], items[0]) &&
           unbox(type.fields[1], number(rest->first).get());
  case LazyKind::Enumerate:
    return unboxSequence(type.fields[0], items[0], ownersInside(*rest)) &&
           unbox(type.fields[1], items[1]);
  default:
    return llvm::equal(type.fields, items, [&](const V &field, PyObject *inner) {
      return unboxSequence(field, inner, ownersInside(*rest));
    });
  }
}

Ref Boxer::boxLazy(const ValueType &type) {
  cpython::Headroom headroom;
  switch (type.lazyKind) {
  case LazyKind::Range:
  case LazyKind::Slice: {
    Ref bounds = boxFields(type);
    Ref maker = typeRef(type.lazyKind == LazyKind::Range ? PyRange_Type : PySlice_Type);
    return Ref::steal(bounds ? PyObject_Call(maker.get(), bounds.get(), nullptr) : nullptr);
  }
  case LazyKind::Method: {
    Ref receiver = box(type.fields[0]);
    return Ref::steal(receiver ? PyObject_GetAttr(receiver.get(), table[type.detail]) : nullptr);
  }
  case LazyKind::Remembered:
  case LazyKind::Argument:
    return activation.recall(native, type);
  case LazyKind::Identified:
    return boxIdentified(type);
  case LazyKind::Instance:
    return boxInstance(type);
  case LazyKind::List: {
    Ref items = boxFields(type);
    return Ref::steal(items ? PySequence_List(items.get()) : nullptr);
  }
  case LazyKind::Text: {
    size_t length = type.fields.size();
    const Word *characters = std::exchange(next, next + length);
    return numpy::boxText(DType(type.detail), {characters, length});
  }
  case LazyKind::Function:
    return boxFunction(type);
  case LazyKind::Cell: {
    Ref &cell = cells[type.detail];
    return cell ? cell : cell = Ref::steal(PyCell_New(nullptr));
  }
  case LazyKind::Generator:
    return {};
  case LazyKind::Iterator:
    return boxIterator(type.fields[0], int64_t(next[type.fields[0].wordCount()]));
  default:
    return boxIterator(type, 0);
  }
}

Ref Boxer::boxIterator(const ValueType &sequence, int64_t taken) {
  if (sequence.lazyKind == LazyKind::Range)
    return iterate(sliced(box(sequence), taken, 1));
  if (sequence.lazyKind == LazyKind::Items) {
    Ref iterator = iterate(box(sequence.fields[0]));
    // Its own `__setstate__` would forget a position beyond the end of a list that may yet grow.
    if (iterator)
      pvjitSetIteratorIndex(iterator.get(), taken);
    return iterator;
  }
  if (sequence.lazyKind == LazyKind::Indices) {
    Ref iterator = Ref::borrow(numpy::indexIteratorClass())(boxFields(sequence));
    // It has no other way to be set.
    for (; iterator && taken > 0; --taken)
      if (!Ref::steal(PyIter_Next(iterator.get())))
        return {};
    return iterator;
  }
  if (sequence.lazyKind == LazyKind::Enumerate) {
    Ref inner = boxIterator(sequence.fields[0], taken);
    return typeRef(PyEnum_Type)(inner, number(int64_t(*next++) + taken));
  }
  if (sequence.lazyKind == LazyKind::Zip) {
    llvm::SmallVector<Ref> inner;
    llvm::SmallVector<PyObject *> arguments;
    for (const V &field : sequence.fields)
      arguments.push_back(inner.emplace_back(boxIterator(field, taken)).get());
    return Ref::steal(llvm::is_contained(arguments, nullptr)
                          ? nullptr
                          : PyObject_Vectorcall(typeRef(PyZip_Type).get(), arguments.data(),
                                                arguments.size(), nullptr));
  }
  Ref container = box(sequence.fields[0]);
  int64_t index = int64_t(*next++) + (sequence.detail * taken);
  if (container && PyRange_Check(container.get()))
    return iterate(sliced(container, index, sequence.detail));
  Ref iterator = sequence.detail < 0 ? typeRef(PyReversed_Type)(container) : iterate(container);
  return iterator.attribute("__setstate__")(number(index)) ? iterator : Ref();
}

} // namespace pvjit
