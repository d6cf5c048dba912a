// Builds containers and strings, and takes sequences apart.
#include "CallSite.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit {
namespace {

PyObject *fill(PyObject *sequence, llvm::ArrayRef<PyObject *> items) {
  if (sequence)
    llvm::transform(items, PySequence_Fast_ITEMS(sequence),
                    [](PyObject *item) { return Py_NewRef(item); });
  return sequence;
}

/// A list of the next `count` items, or of fewer if they run out.
Ref take(PyObject *iterator, Py_ssize_t count) {
  Ref items = Ref::steal(iterator ? PyList_New(0) : nullptr);
  while (items && PyList_GET_SIZE(items.get()) < count) {
    Ref item = Ref::steal(PyIter_Next(iterator));
    if (!item || PyList_Append(items.get(), item.get()) < 0)
      return PyErr_Occurred() ? Ref() : items;
  }
  return items;
}

} // namespace

const unaryfunc conversions[] = {Py_NewRef, PyObject_Str, PyObject_Repr, PyObject_ASCII};

} // namespace pvjit

using namespace pvjit;

PyObject *pvjitTuple(SITE, PyObject **operands, int64_t count) {
  Operands items(operands, count);
  pvjitAskForCollection();
  return fill(PyTuple_New(Py_ssize_t(items.size())), items);
}

PyObject *pvjitSet(SITE, PyObject **operands, int64_t count) {
  Operands items(operands, count);
  enterPythonUnless(native, site, items, isInert);
  Ref set = Ref::steal(PySet_New(nullptr));
  for (PyObject *item : items)
    if (!set || PySet_Add(set.get(), item) < 0)
      return nullptr;
  return set.release();
}

PyObject *pvjitDict(SITE, PyObject **operands, int64_t count) {
  Operands items(operands, count);
  enterPythonUnless(native, site, items, isInert);
  Ref dict = Ref::steal(PyDict_New());
  for (size_t index = 0; dict && index < items.size(); index += 2)
    if (PyDict_SetItem(dict.get(), items[index], items[index + 1]) < 0)
      return nullptr;
  return dict.release();
}

PyObject *pvjitListToTuple(SITE, PyObject *list) {
  pvjitAskForCollection();
  return PyList_AsTuple(list);
}

PyObject *pvjitSlice(SITE, PyObject **bounds, int64_t count) {
  pvjitAskForCollection();
  return PySlice_New(bounds[0], bounds[1], count > 2 ? bounds[2] : nullptr);
}

PyObject *pvjitJoin(SITE, PyObject **pieces, int64_t count) {
  if (PyObject *joined = pvjitJoinAscii(nullptr, pieces, count))
    return joined;
  Ref tuple = Ref::steal(pvjitTuple(native, site, pieces, count));
  return tuple ? PyUnicode_Join(Ref::steal(PyUnicode_New(0, 0)).get(), tuple.get()) : nullptr;
}

PyObject *pvjitConvert(SITE, int64_t flags, PyObject *object) {
  enterPythonUnless(native, site, object, isInert);
  return conversions[flags & bytecode::formatConversionMask](object);
}

/// The operands are the value, and perhaps its format.
PyObject *pvjitFormat(SITE, int64_t flags, PyObject **operands, int64_t count) {
  if (flags == 0 && PyUnicode_CheckExact(operands[0]))
    return Py_NewRef(operands[0]);
  enterPythonUnless(native, site, Operands(operands, count), isInert);
  Ref value = Ref::steal(pvjitConvert(native, site, flags, operands[0]));
  return value ? PyObject_Format(value.get(), count > 1 ? operands[1] : nullptr) : nullptr;
}

int64_t pvjitListExtend(SITE, PyObject *list, PyObject *iterable) {
  return isIterable(iterable) ? statusOf(Ref::steal(PySequence_InPlaceConcat(list, iterable))) : -1;
}

int64_t pvjitSetAdd(SITE, PyObject *set, PyObject *item) { return PySet_Add(set, item); }

int64_t pvjitSetUpdate(SITE, PyObject *set, PyObject *iterable) {
  if (PyAnySet_CheckExact(iterable))
    return statusOf(Ref::steal(PyNumber_InPlaceOr(set, iterable)));
  return statusOf(Ref::borrow(set).attribute("update")(Ref::borrow(iterable)));
}

int64_t pvjitDictUpdate(SITE, PyObject *dict, PyObject *other) {
  return PyDict_Check(other) ? PyDict_Update(dict, other) : -1;
}

int64_t pvjitDictMerge(SITE, PyObject *dict, PyObject *other) {

  if (!PyDict_CheckExact(other))
    return -1;
  PyObject *key = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(other, &at, &key, nullptr) != 0;)
    if (!PyUnicode_CheckExact(key) || PyDict_Contains(dict, key) != 0)
      return -1;
  return PyDict_Update(dict, other);
}

PyObject *pvjitUnpack(SITE, int64_t wanted, PyObject *iterable) {
  if ((PyTuple_CheckExact(iterable) || PyList_CheckExact(iterable)) && Py_SIZE(iterable) == wanted)
    return PySequence_Tuple(iterable);
  Ref items =
      isIterable(iterable) ? take(Ref::steal(PyObject_GetIter(iterable)).get(), wanted + 1) : Ref();
  if (!items)
    return nullptr;
  Py_ssize_t count = PyList_GET_SIZE(items.get());
  if (count > wanted)
    return PyErr_Format(PyExc_ValueError, "too many values to unpack (expected %zd)", wanted);
  if (count < wanted)
    return PyErr_Format(PyExc_ValueError, "not enough values to unpack (expected %zd, got %zd)",
                        wanted, count);
  return PyList_AsTuple(items.get());
}

PyObject *pvjitUnpackStar(SITE, int64_t counts, PyObject *iterable) {
  Py_ssize_t before = counts & 0xFF, after = counts >> 8;
  Ref iterator = Ref::steal(isIterable(iterable) ? PyObject_GetIter(iterable) : nullptr);
  Ref items = take(iterator.get(), before);
  if (items && PyList_GET_SIZE(items.get()) == before)
    items = Ref::steal(PySequence_InPlaceConcat(items.get(), iterator.get()));
  if (!items)
    return nullptr;
  Py_ssize_t count = PyList_GET_SIZE(items.get());
  if (count < before + after)
    return PyErr_Format(PyExc_ValueError,
                        "not enough values to unpack (expected at least %zd, got %zd)",
                        before + after, count);
  Ref middle =
      Ref::steal(Py_BuildValue("(N)", PyList_GetSlice(items.get(), before, count - after)));
  if (!middle || PyList_SetSlice(items.get(), before, count - after, middle.get()) < 0)
    return nullptr;
  return PyList_AsTuple(items.get());
}
