// Taking items from real iterators.

#include "Primitives.h"

void pvjitSetIteratorIndex(PyObject *iterator, int64_t index) {
  ((SequenceIterator *)iterator)->index = index;
}

PyObject *pvjitIterate(SITE, PyObject *iterable) {
  PyTypeObject *type = Py_TYPE(iterable);
  if (type->tp_iter != PyObject_SelfIter && type != &PyList_Type && type != &PyTuple_Type &&
      type != &PyDict_Type && type != &PyRange_Type)
    pvjitEnterPython(native, site);
  return PyObject_GetIter(iterable);
}

static bool isQuietClass(PyTypeObject *type) {
  static const char *const names[] = {"bytearray_iterator",
                                      "bytes_iterator",
                                      "collections._deque_iterator",
                                      "_collections._deque_iterator",
                                      "dict_keyiterator",
                                      "dict_valueiterator",
                                      "itertools.combinations",
                                      "itertools.combinations_with_replacement",
                                      "itertools.permutations",
                                      "itertools.product",
                                      "itertools.repeat",
                                      "list_iterator",
                                      "list_reverseiterator",
                                      "range_iterator",
                                      "set_iterator",
                                      "str_ascii_iterator",
                                      "str_iterator",
                                      "tuple_iterator"};
  for (size_t index = 0; index < Py_ARRAY_LENGTH(names); ++index)
    if (strcmp(type->tp_name, names[index]) == 0)
      return true;
  return false;
}

/// Whether taking an item from it runs no Python code, until its end.
static inline bool isQuiet(PyObject *iterator) {
  enum { Places = 32 };
  static struct {
    PyTypeObject *type;
    bool isQuiet;
  } known[Places];
  PyTypeObject *type = Py_TYPE(iterator);
  if (!PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE))
    return false;
  size_t place = ((uintptr_t)type * 0x9E3779B97F4A7C15U) >> 59;
  if (known[place].type != type) {
    Py_XSETREF(known[place].type, (PyTypeObject *)retained(type));
    known[place].isQuiet = isQuietClass(type);
  }
  return known[place].isQuiet;
}

/// The next pair of an `enumerate` that is in the middle of a list, or null.
static PyObject *nextNumbered(PyObject *iterator) {
  // It starts as a sequence's iterator does, with a count and the iterator inside it.
  SequenceIterator *outer = (SequenceIterator *)iterator,
                   *inner = (SequenceIterator *)outer->sequence;
  if (!Py_IS_TYPE(inner, &PyListIter_Type) || outer->index == PY_SSIZE_T_MAX)
    return NULL;
  PyObject *pair = pvjitNewTuple(2);
  if (!inner->sequence || (size_t)inner->index >= (size_t)Py_SIZE(inner->sequence)) {
    release(pair);
    return NULL;
  }
  PyTuple_SET_ITEM(pair, 0, pvjitAllocateInt(outer->index++));
  PyTuple_SET_ITEM(pair, 1, retained(PyList_GET_ITEM(inner->sequence, inner->index++)));
  pvjitFinishTuple(pair, 2);
  return pair;
}

PyObject *pvjitNextSlowly(SITE, PyObject *iterator) {
  PyTypeObject *type = Py_TYPE(iterator);
  PyObject *pair = type == &PyEnum_Type ? nextNumbered(iterator) : NULL;
  if (pair)
    return pair;
  if (type != &PyGen_Type && !isQuiet(iterator))
    pvjitEnterPython(native, site);
  PyObject *item =
      type == &PyGen_Type ? pvjitNextFrom(native, site, iterator) : type->tp_iternext(iterator);
  if (LIKELY(item))
    return item;
  // It lets go of its container.
  ++pvjitEpoch;
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_StopIteration))
    return NULL;
  PyErr_Clear();
  return retained(pvjitExhausted);
}

PyObject *pvjitNextOr(SITE, PyObject *function, PyObject *iterator, PyObject *otherwise) {
  if (Py_IS_TYPE(iterator, &PyGen_Type) && otherwise == pvjitExhausted) {
    PyObject *item = pvjitNextFrom(native, site, iterator);
    if (!item && !PyErr_Occurred())
      PyErr_SetNone(PyExc_StopIteration);
    return item;
  }
  if (otherwise == pvjitExhausted || !PyIter_Check(iterator))
    return callFunction(native, site, function, iterator,
                        otherwise == pvjitExhausted ? NULL : otherwise);
  PyObject *item = pvjitNextSlowly(native, site, iterator);
  if (item == pvjitExhausted)
    Py_SETREF(item, retained(otherwise));
  return item;
}

/// `any` stops at a true item and `all` at a false one.
static PyObject *search(SITE, PyObject *function, PyObject *iterable, PyObject *stopsAt) {
  bool isFlat = PyList_CheckExact(iterable) || PyTuple_CheckExact(iterable);
  Py_ssize_t index = 0;
  while (isFlat && index < Py_SIZE(iterable) &&
         PyBool_Check(PySequence_Fast_ITEMS(iterable)[index]))
    if (PySequence_Fast_ITEMS(iterable)[index++] == stopsAt)
      return retained(stopsAt);
  return isFlat && index == Py_SIZE(iterable)
             ? PyBool_FromLong(stopsAt == Py_False)
             : callFunction(native, site, function, iterable, NULL);
}

PyObject *pvjitAny(SITE, PyObject *function, PyObject *iterable) {
  return search(native, site, function, iterable, Py_True);
}
PyObject *pvjitAll(SITE, PyObject *function, PyObject *iterable) {
  return search(native, site, function, iterable, Py_False);
}
