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

PyObject *buildTuple(const Invocation &in) {
  return fill(PyTuple_New(Py_ssize_t(in.inputs.size())), in.inputs);
}

PyObject *buildSet(const Invocation &in) {
  Ref set = Ref::steal(PySet_New(nullptr));
  for (PyObject *item : in.inputs)
    if (!set || PySet_Add(set.get(), item) < 0)
      return nullptr;
  return set.release();
}

PyObject *buildDict(const Invocation &in) {
  Ref dict = Ref::steal(PyDict_New());
  for (size_t index = 0; dict && index < in.inputs.size(); index += 2)
    if (PyDict_SetItem(dict.get(), in[index], in[index + 1]) < 0)
      return nullptr;
  return dict.release();
}

PyObject *joinStrings(const Invocation &in) {
  if (PyObject *joined = pvjitJoinAscii(nullptr, in.inputs.data(), int64_t(in.inputs.size())))
    return joined;
  Ref pieces = Ref::steal(buildTuple(in));
  return pieces ? PyUnicode_Join(Ref::steal(PyUnicode_New(0, 0)).get(), pieces.get()) : nullptr;
}

PyObject *convertValue(const Invocation &in) {
  const unaryfunc conversions[] = {Py_NewRef, PyObject_Str, PyObject_Repr, PyObject_ASCII};
  return conversions[in.detail & bytecode::formatConversionMask](in[0]);
}

PyObject *formatValue(const Invocation &in) {
  if (in.detail == 0 && PyUnicode_CheckExact(in[0]))
    return Py_NewRef(in[0]);
  Ref value = Ref::steal(convertValue(in));
  return value ? PyObject_Format(value.get(), in.inputs.size() > 1 ? in[1] : nullptr) : nullptr;
}

PyObject *extendList(const Invocation &in) {
  return isIterable(in[1]) ? PySequence_InPlaceConcat(in[0], in[1]) : nullptr;
}

PyObject *updateSet(const Invocation &in) {
  if (PyAnySet_CheckExact(in[1]))
    return PyNumber_InPlaceOr(in[0], in[1]);
  return Ref::borrow(in[0]).attribute("update")(Ref::borrow(in[1])).release();
}

PyObject *updateDict(const Invocation &in) {
  return PyDict_Check(in[1]) ? noneUnlessFailed(PyDict_Update(in[0], in[1])) : nullptr;
}

PyObject *mergeKeywords(const Invocation &in) {
  if (!PyDict_CheckExact(in[1]))
    return nullptr;
  PyObject *key = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(in[1], &at, &key, nullptr) != 0;)
    if (!PyUnicode_CheckExact(key) || PyDict_Contains(in[0], key) != 0)
      return nullptr;
  return updateDict(in);
}

PyObject *unpack(const Invocation &in) {
  if ((PyTuple_CheckExact(in[0]) || PyList_CheckExact(in[0])) && Py_SIZE(in[0]) == in.detail)
    return PySequence_Tuple(in[0]);
  Ref items =
      isIterable(in[0]) ? take(Ref::steal(PyObject_GetIter(in[0])).get(), in.detail + 1) : Ref();
  if (!items)
    return nullptr;
  Py_ssize_t count = PyList_GET_SIZE(items.get());
  if (count > in.detail)
    return PyErr_Format(PyExc_ValueError, "too many values to unpack (expected %d)", in.detail);
  if (count < in.detail)
    return PyErr_Format(PyExc_ValueError, "not enough values to unpack (expected %d, got %zd)",
                        in.detail, count);
  return PyList_AsTuple(items.get());
}

PyObject *unpackStar(const Invocation &in) {
  Py_ssize_t before = in.detail & 0xFF, after = in.detail >> 8;
  Ref iterator = Ref::steal(isIterable(in[0]) ? PyObject_GetIter(in[0]) : nullptr);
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

} // namespace pvjit
