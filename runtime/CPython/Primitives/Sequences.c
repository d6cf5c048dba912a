// Lists, deques and heaps.
#include "Primitives.h"

void pvjitAppendSlowly(PyObject *list, PyObject *item) {
  // A stack comes here each time that it has been empty.
  PyListObject *empty = (PyListObject *)list;
  if (empty->allocated == 0) {
    pvjitGiveFirstRoom(empty);
    empty->ob_item[empty->ob_base.ob_size++] = item;
    return;
  }
  if (LIKELY(PyList_Append(list, item) == 0)) {
    Py_DECREF(item);
    return;
  }
  // It grows by just enough to reach the next poll, which raises MemoryError.
  pvjitSpendMemoryReserve();
  empty->allocated += 1024;
  empty->ob_item = (PyObject **)allocated(
      PyMem_Realloc((void *)empty->ob_item, empty->allocated * sizeof(PyObject *)));
  empty->ob_item[empty->ob_base.ob_size++] = item;
}

/// `list` starts with more room than appending does, which `sys.getsizeof` can see.
void pvjitFitGathered(PyObject *object) {
  enum { Room = 8 };
  PyListObject *list = (PyListObject *)object;
  if (Py_SIZE(list) < 2 || list->allocated >= Room)
    return;
  list->ob_item =
      (PyObject **)allocated(PyMem_Realloc((void *)list->ob_item, Room * sizeof(PyObject *)));
  list->allocated = Room;
}

PyObject *pvjitPopAndShrink(PyObject *list) {
  Py_ssize_t size = Py_SIZE(list);
  PyObject *item = retained(PyList_GET_ITEM(list, size - 1));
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
  int64_t count = adjustSlice(Py_SIZE(list), &start, stop, &step);
  PyObject *slice = pvjitTryNewList(count);
  if (!LIKELY(slice))
    return NULL;
  PyObject **from = ((PyListObject *)list)->ob_item, **to = ((PyListObject *)slice)->ob_item;
  for (int64_t index = 0; index < count; ++index)
    to[index] = retained(from[start + (index * step)]);
  return slice;
}

/// Native code drops the list next, so if nothing else has it, it can be the result.
PyObject *pvjitReverseTemporary(PyObject *list) {
  if (Py_REFCNT(list) != 1 || ((PyListObject *)list)->allocated != Py_SIZE(list))
    return pvjitListSlice(list, noBound, noBound, -1);
  PyObject **items = ((PyListObject *)list)->ob_item;
  for (Py_ssize_t low = 0, high = Py_SIZE(list) - 1; low < high; ++low, --high) {
    PyObject *lower = items[low];
    items[low] = items[high];
    items[high] = lower;
  }
  return retained(list);
}

PyObject *pvjitStrSlice(PyObject *text, int64_t start, int64_t stop, int64_t step) {
  int64_t count = adjustSlice(PyUnicode_GetLength(text), &start, stop, &step);
  if (step == 1 && PyUnicode_IS_COMPACT_ASCII(text) && count < PyUnicode_GET_LENGTH(text))
    return pvjitNewAscii(asciiOf(text) + start, count);
  if (step == 1 || count == 0)
    return unlessOutOfMemory(count == 0 ? PyUnicode_New(0, 0)
                                        : PyUnicode_Substring(text, start, start + count));
  Py_UCS4 *codes = PyMem_Malloc(count * sizeof(Py_UCS4));
  if (!codes)
    return NULL;
  for (int64_t index = 0; index < count; ++index)
    codes[index] = PyUnicode_READ_CHAR(text, start + (index * step));
  PyObject *slice =
      unlessOutOfMemory(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, codes, count));
  PyMem_Free(codes);
  return slice;
}

int64_t pvjitSetListSlice(PyObject *list, int64_t start, int64_t stop, PyObject *items,
                          int64_t isTemporary) {
  enum { Short = 32 };
  int64_t step = 1, count = adjustSlice(Py_SIZE(list), &start, stop, &step);
  if (count != Py_SIZE(items) || count > Short || list == items) {
    ++pvjitEpoch;
    return unlessOutOfMemory(PyList_SetSlice(list, start, start + count, items) == 0 ? list : NULL)
               ? 0
               : -1;
  }
  // The old items then die with `items`, in the same order.
  if (isTemporary && Py_REFCNT(items) == 1) {
    PyObject **to = ((PyListObject *)list)->ob_item + start,
             **from = ((PyListObject *)items)->ob_item;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int64_t index = 0; index < count; ++index) {
      PyObject *replaced = to[index];
      to[index] = from[index];
      from[index] = replaced;
    }
    return 0;
  }
  PyObject *old[Short];
  for (int64_t index = 0; index < count; ++index) {
    old[index] = PyList_GET_ITEM(list, start + index);
    PyList_SET_ITEM(list, start + index, retained(PyList_GET_ITEM(items, index)));
  }
  while (count-- > 0)
    release(old[count]);
  return 0;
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

PyObject *pvjitDequePop(SITE, PyObject *method, PyObject *deque) {
  return ((PyMethodDescrObject *)method)->d_method->ml_meth(deque, NULL);
}

//--- Heaps. Items move as they do in `heapq`, since the order of equal ones can be seen.

enum { Less = 1, Same = 2, Greater = 0, Unsure = -1 };

static inline int orderOfAtoms(PyObject *a, PyObject *b) {
  if (isSmallInt(a) && isSmallInt(b))
    return smallIntValue(a) < smallIntValue(b)    ? Less
           : smallIntValue(a) == smallIntValue(b) ? Same
                                                  : Greater;
  if (PyFloat_CheckExact(a) && PyFloat_CheckExact(b) &&
      !isunordered(PyFloat_AS_DOUBLE(a), PyFloat_AS_DOUBLE(b)))
    return PyFloat_AS_DOUBLE(a) < PyFloat_AS_DOUBLE(b)    ? Less
           : PyFloat_AS_DOUBLE(a) == PyFloat_AS_DOUBLE(b) ? Same
                                                          : Greater;
  return Unsure;
}

static inline __attribute__((always_inline)) int orderOf(PyObject *a, PyObject *b) {
  int order = Same;
  if (PyTuple_CheckExact(a) && PyTuple_CheckExact(b) && Py_SIZE(a) == Py_SIZE(b))
    for (Py_ssize_t index = 0; order == Same && index < Py_SIZE(a); ++index)
      order = orderOfAtoms(PyTuple_GET_ITEM(a, index), PyTuple_GET_ITEM(b, index));
  else
    order = orderOfAtoms(a, b);
  return order;
}

PyObject *pvjitComparePlainly(PyObject *a, PyObject *b, int comparison) {
  int order = orderOf(a, b);
  if (order == Unsure)
    return NULL;
  Py_RETURN_RICHCOMPARE(order == Less ? -1 : order == Greater, 0, comparison);
}

/// 1 or 0, or -1 with an exception.
static inline __attribute__((always_inline)) int isLess(SITE, PyObject *heap, PyObject *a,
                                                        PyObject *b) {
  int order = orderOf(a, b);
  if (LIKELY(order != Unsure))
    return order == Less;
  Py_ssize_t size = Py_SIZE(heap);
  pvjitEnterPython(native, site);
  int result = PyObject_RichCompareBool(retained(a), retained(b), Py_LT);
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
        isLess(native, site, heap, PyList_GET_ITEM(heap, at), PyList_GET_ITEM(heap, (at - 1) / 2));
    if (rises <= 0)
      return rises == 0;
    swapItems(heap, at, (at - 1) / 2);
  }
  return true;
}

PyObject *pvjitHeapPush(SITE, PyObject *function, PyObject *heap, PyObject *item) {
  if (!PyList_CheckExact(heap))
    return callFunction(native, site, function, heap, item);
  pvjitAppend(heap, retained(item));
  return raiseItem(native, site, heap, Py_SIZE(heap) - 1) ? retained(Py_None) : NULL;
}

PyObject *pvjitHeapPop(SITE, PyObject *function, PyObject *heap) {
  if (!PyList_CheckExact(heap) || Py_SIZE(heap) == 0)
    return callFunction(native, site, function, heap, NULL);
  swapItems(heap, 0, Py_SIZE(heap) - 1);
  PyObject *smallest = pvjitPop(heap);
  Py_ssize_t size = Py_SIZE(heap), at = 0;
  int prefersLeft = 1;
  for (Py_ssize_t left = 1; left < size; left = (2 * at) + 1) {
    prefersLeft = left + 1 == size ? 1
                                   : isLess(native, site, heap, PyList_GET_ITEM(heap, left),
                                            PyList_GET_ITEM(heap, left + 1));
    if (prefersLeft < 0)
      break;
    swapItems(heap, at, left + 1 - prefersLeft);
    at = left + 1 - prefersLeft;
  }
  if (prefersLeft < 0 || !raiseItem(native, site, heap, at))
    Py_CLEAR(smallest);
  return smallest;
}
