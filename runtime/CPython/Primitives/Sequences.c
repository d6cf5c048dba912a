// Lists, deques, heaps and iteration.
#include "Primitives.h"

void pvjitAppendSlowly(PyObject *list, PyObject *item) {
  allocated(PyList_Append(list, item) == 0 ? list : NULL);
  Py_DECREF(item);
}

PyObject *pvjitPopAndShrink(PyObject *list) {
  Py_ssize_t size = Py_SIZE(list);
  PyObject *item = Py_NewRef(PyList_GET_ITEM(list, size - 1));
  allocated(PyList_SetSlice(list, size - 1, size, NULL) == 0 ? list : NULL);
  return item;
}

static inline int64_t clampedBound(int64_t bound, int64_t length, int64_t lowest,
                                   int64_t otherwise) {
  if (bound == noBound)
    return otherwise;
  return bound < 0 ? Py_MAX(bound + length, lowest) : Py_MIN(bound, length + lowest);
}

/// Gives the number of items, and makes `start` and `step` plain numbers.
static inline int64_t adjustSlice(int64_t length, int64_t *start, int64_t stop, int64_t *step) {
  *step = *step == noBound ? 1 : *step;
  bool isBackward = *step < 0;
  *start = clampedBound(*start, length, -isBackward, isBackward ? length - 1 : 0);
  stop = clampedBound(stop, length, -isBackward, isBackward ? -1 : length);
  int64_t distance = isBackward ? *start - stop : stop - *start;
  return distance <= 0 ? 0 : Py_ABS(*step) == 1 ? distance : ((distance - 1) / Py_ABS(*step)) + 1;
}

PyObject *pvjitListSlice(PyObject *list, int64_t start, int64_t stop, int64_t step) {
  // On 3.11 the collector may run here, so the length is read afterwards.
  PyListObject *slice = (PyListObject *)allocated(PyList_New(0));
  int64_t count = adjustSlice(Py_SIZE(list), &start, stop, &step);
  if (count > 0)
    slice->ob_item = (PyObject **)allocated(PyMem_Malloc(count * sizeof(PyObject *)));
  for (int64_t index = 0; index < count; ++index)
    slice->ob_item[index] = Py_NewRef(PyList_GET_ITEM(list, start + (index * step)));
  slice->allocated = slice->ob_base.ob_size = count;
  return (PyObject *)slice;
}

PyObject *pvjitStrSlice(PyObject *text, int64_t start, int64_t stop, int64_t step) {
  int64_t count = adjustSlice(PyUnicode_GetLength(text), &start, stop, &step);
  if (step == 1 || count == 0)
    return allocated(count == 0 ? PyUnicode_New(0, 0)
                                : PyUnicode_Substring(text, start, start + count));
  Py_UCS4 *codes = (Py_UCS4 *)allocated(PyMem_Malloc(count * sizeof(Py_UCS4)));
  for (int64_t index = 0; index < count; ++index)
    codes[index] = PyUnicode_READ_CHAR(text, start + (index * step));
  PyObject *slice = allocated(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, codes, count));
  PyMem_Free(codes);
  return slice;
}

void pvjitSetListSlice(PyObject *list, int64_t start, int64_t stop, PyObject *items) {
  enum { Short = 32 };
  int64_t step = 1, count = adjustSlice(Py_SIZE(list), &start, stop, &step);
  if (count != Py_SIZE(items) || count > Short || list == items) {
    ++pvjitDisturbanceCount;
    allocated(PyList_SetSlice(list, start, start + count, items) == 0 ? list : NULL);
    return;
  }
  PyObject *old[Short];
  for (int64_t index = 0; index < count; ++index) {
    old[index] = PyList_GET_ITEM(list, start + index);
    PyList_SET_ITEM(list, start + index, Py_NewRef(PyList_GET_ITEM(items, index)));
  }
  while (count-- > 0)
    release(old[count]);
}

//--- Deques

static PyObject *appendAtEnd(PyObject *method, PyObject *deque, PyObject *item, bool isLeft) {
  // A full deque drops an item at its other end, which must not die inside the call.
  Py_ssize_t size = Py_SIZE(deque);
  PyObject *other =
      size > 0 ? PyDescr_TYPE(method)->tp_as_sequence->sq_item(deque, isLeft ? size - 1 : 0) : NULL;
  PyObject *result = ((PyMethodDescrObject *)method)->d_method->ml_meth(deque, item);
  if (other)
    release(other);
  return result;
}

PyObject *pvjitDequeAppend(SITE, PyObject *method, PyObject *deque, PyObject *item) {
  return appendAtEnd(method, deque, item, false);
}
PyObject *pvjitDequeAppendLeft(SITE, PyObject *method, PyObject *deque, PyObject *item) {
  return appendAtEnd(method, deque, item, true);
}

//--- Heaps. Items move as they do in `heapq`, since the order of equal ones can be seen.

enum { Less = 1, Same = 2, Greater = 0, Unsure = -1 };

static inline int orderOfAtoms(PyObject *a, PyObject *b) {
  if (isSmallInt(a) && isSmallInt(b))
    return smallIntValue(a) < smallIntValue(b)    ? Less
           : smallIntValue(a) == smallIntValue(b) ? Same
                                                  : Greater;
  if (PyFloat_CheckExact(a) && PyFloat_CheckExact(b) && !isnan(PyFloat_AS_DOUBLE(a)))
    return PyFloat_AS_DOUBLE(a) < PyFloat_AS_DOUBLE(b)    ? Less
           : PyFloat_AS_DOUBLE(a) == PyFloat_AS_DOUBLE(b) ? Same
                                                          : Greater;
  return Unsure;
}

/// 1 or 0, or -1 with an exception.
static inline __attribute__((always_inline)) int isLess(SITE, PyObject *heap, PyObject *a,
                                                        PyObject *b) {
  int order = Same;
  if (PyTuple_CheckExact(a) && PyTuple_CheckExact(b) && Py_SIZE(a) == Py_SIZE(b))
    for (Py_ssize_t index = 0; order == Same && index < Py_SIZE(a); ++index)
      order = orderOfAtoms(PyTuple_GET_ITEM(a, index), PyTuple_GET_ITEM(b, index));
  else
    order = orderOfAtoms(a, b);
  if (LIKELY(order != Unsure))
    return order == Less;
  Py_ssize_t size = Py_SIZE(heap);
  pvjitEnterPython(context, site);
  int result = PyObject_RichCompareBool(Py_NewRef(a), Py_NewRef(b), Py_LT);
  Py_DECREF(a);
  Py_DECREF(b);
  if (result < 0 || Py_SIZE(heap) == size)
    return result;
  PyErr_SetString(PyExc_RuntimeError, "list changed size during iteration");
  return -1;
}

static inline void swapItems(PyObject *heap, Py_ssize_t a, Py_ssize_t b) {
  PyObject **items = ((PyListObject *)heap)->ob_item, *first = items[a];
  items[a] = items[b];
  items[b] = first;
}

static bool raiseItem(SITE, PyObject *heap, Py_ssize_t at) {
  for (; at > 0; at = (at - 1) / 2) {
    int rises =
        isLess(context, site, heap, PyList_GET_ITEM(heap, at), PyList_GET_ITEM(heap, (at - 1) / 2));
    if (rises <= 0)
      return rises == 0;
    swapItems(heap, at, (at - 1) / 2);
  }
  return true;
}

static PyObject *callFunction(SITE, PyObject *function, PyObject *first, PyObject *second) {
  pvjitEnterPython(context, site);
  PyObject *arguments[] = {first, second};
  return PyObject_Vectorcall(function, arguments, second ? 2 : 1, NULL);
}

void pvjitAppend(PyObject *list, PyObject *item);
PyObject *pvjitPop(PyObject *list);

PyObject *pvjitHeapPush(SITE, PyObject *function, PyObject *heap, PyObject *item) {
  if (!PyList_CheckExact(heap))
    return callFunction(context, site, function, heap, item);
  pvjitAppend(heap, Py_NewRef(item));
  return raiseItem(context, site, heap, Py_SIZE(heap) - 1) ? Py_NewRef(Py_None) : NULL;
}

PyObject *pvjitHeapPop(SITE, PyObject *function, PyObject *heap) {
  if (!PyList_CheckExact(heap) || Py_SIZE(heap) == 0)
    return callFunction(context, site, function, heap, NULL);
  swapItems(heap, 0, Py_SIZE(heap) - 1);
  PyObject *smallest = pvjitPop(heap);
  Py_ssize_t size = Py_SIZE(heap), at = 0;
  int prefersLeft = 1;
  for (Py_ssize_t left = 1; left < size; left = (2 * at) + 1) {
    prefersLeft = left + 1 == size ? 1
                                   : isLess(context, site, heap, PyList_GET_ITEM(heap, left),
                                            PyList_GET_ITEM(heap, left + 1));
    if (prefersLeft < 0)
      break;
    swapItems(heap, at, left + 1 - prefersLeft);
    at = left + 1 - prefersLeft;
  }
  if (prefersLeft < 0 || !raiseItem(context, site, heap, at))
    Py_CLEAR(smallest);
  return smallest;
}

//--- Iteration

void pvjitSetIteratorIndex(PyObject *iterator, int64_t index) {
  ((SequenceIterator *)iterator)->index = index;
}

PyObject *pvjitIterate(SITE, PyObject *iterable) {
  PyTypeObject *type = Py_TYPE(iterable);
  if (type->tp_iter != PyObject_SelfIter && type != &PyList_Type && type != &PyTuple_Type &&
      type != &PyDict_Type && type != &PyRange_Type)
    pvjitEnterPython(context, site);
  return PyObject_GetIter(iterable);
}

/// Whether taking an item from it runs no Python code, until its end.
static bool isQuiet(PyTypeObject *type) {
  return type == &PyRangeIter_Type || type == &PyTupleIter_Type || type == &PyDictIterKey_Type ||
         type == &PyDictIterValue_Type || type == &PySetIter_Type || type == &PyUnicodeIter_Type;
}

PyObject *pvjitNextSlowly(SITE, PyObject *iterator) {
  PyTypeObject *type = Py_TYPE(iterator);
  if (!isQuiet(type))
    pvjitEnterPython(context, site);
  PyObject *item = type->tp_iternext(iterator);
  if (LIKELY(item))
    return item;
  // It lets go of its container.
  ++pvjitDisturbanceCount;
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_StopIteration))
    return NULL;
  PyErr_Clear();
  return Py_NewRef(pvjitExhausted);
}

PyObject *pvjitNextOr(SITE, PyObject *function, PyObject *iterator, PyObject *otherwise) {
  if (!PyIter_Check(iterator) || otherwise == pvjitExhausted)
    return callFunction(context, site, function, iterator,
                        otherwise == pvjitExhausted ? NULL : otherwise);
  PyObject *item = pvjitNextSlowly(context, site, iterator);
  if (item == pvjitExhausted)
    Py_SETREF(item, Py_NewRef(otherwise));
  return item;
}

/// `any` stops at a true item and `all` at a false one.
static PyObject *search(SITE, PyObject *function, PyObject *iterable, PyObject *stopsAt) {
  bool isFlat = PyList_CheckExact(iterable) || PyTuple_CheckExact(iterable);
  Py_ssize_t index = 0;
  while (isFlat && index < Py_SIZE(iterable) &&
         PyBool_Check(PySequence_Fast_ITEMS(iterable)[index]))
    if (PySequence_Fast_ITEMS(iterable)[index++] == stopsAt)
      return Py_NewRef(stopsAt);
  return isFlat && index == Py_SIZE(iterable)
             ? PyBool_FromLong(stopsAt == Py_False)
             : callFunction(context, site, function, iterable, NULL);
}

PyObject *pvjitAny(SITE, PyObject *function, PyObject *iterable) {
  return search(context, site, function, iterable, Py_True);
}
PyObject *pvjitAll(SITE, PyObject *function, PyObject *iterable) {
  return search(context, site, function, iterable, Py_False);
}
