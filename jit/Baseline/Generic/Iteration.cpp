// `for`, `yield from` and `await`. At their end these give `pvjitExhausted`, and the step jumps.
#include "Handlers.h"

#include "Baseline/BaselineTuning.h"
#include "Baseline/Frames.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline::handlers {
namespace {

/// Iterators over lists and tuples that have ended, and that are not tracked.
struct {
  PyObject *items[tuning::spareIterators];
  size_t count = 0;
} spares;

PyObject *iterate(PyObject *iterable) {
  bool isList = PyList_CheckExact(iterable);
  if (spares.count == 0 || (!isList && !PyTuple_CheckExact(iterable))) {
    PyObject *iterator = PyObject_GetIter(iterable);
    release(iterable);
    return iterator;
  }
  auto *iterator = as<cpython::SequenceIterator>(spares.items[--spares.count]);
  Py_SET_TYPE(&iterator->base, isList ? &PyListIter_Type : &PyTupleIter_Type);
  iterator->index = 0;
  iterator->sequence = iterable;
  pvjitTrack(&iterator->base);
  return &iterator->base;
}

/// Keeps the iterator if it has come to the end of a list or tuple, and nothing else has it.
bool recycle(PyObject *object) {
  auto *iterator = as<cpython::SequenceIterator>(object);
  if ((!Py_IS_TYPE(object, &PyListIter_Type) && !Py_IS_TYPE(object, &PyTupleIter_Type)) ||
      Py_REFCNT(object) != 1 || !iterator->sequence ||
      iterator->index < Py_SIZE(iterator->sequence) || spares.count == tuning::spareIterators)
    return false;
  PyObject_GC_UnTrack(object);
  spares.items[spares.count++] = object;
  release(iterator->sequence);
  return true;
}

/// Null at its end, or if it raised.
PyObject *nextItem(PyThreadState *thread, PyObject *iterator) {
  if (!PyGen_CheckExact(iterator))
    return Py_TYPE(iterator)->tp_iternext(iterator);
  PyObject *item = nullptr;
  if (baseline::send(thread, iterator, Py_None, &item) != PYGEN_RETURN)
    return item;
  release(item);
  return nullptr;
}

} // namespace

PyObject *getIterator(PyObject **top, Step &step, PyThreadState *) {
  // With an argument it is for `yield from`, which takes only some coroutines.
  if (step.argument != 0 && PyCoro_CheckExact(top[-1]))
    return nullptr;
  PyObject *iterator = iterate(top[-1]);
  if (!step.hasResult) {
    top[-1] = iterator;
    top[0] = nullptr;
  }
  return iterator;
}

PyObject *next(PyObject **top, Step &, PyThreadState *thread) {
  PyObject *iterator = top[-int(cpython::iteratorSlots)];
  if (recycle(iterator))
    return pvjitExhausted;
  if (PyObject *item = nextItem(thread, iterator))
    return item;
  if (PyErr_Occurred()) {
    if (PyErr_ExceptionMatches(PyExc_StopIteration) == 0)
      return nullptr;
    PyErr_Clear();
  }
  release(iterator);
  return pvjitExhausted;
}

PyObject *send(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *result = nullptr, *receiver = top[-1 - int(cpython::iteratorSlots)];
  PySendResult outcome = baseline::send(thread, receiver, top[-1], &result);
  release(top[-1]);
  if (outcome != PYGEN_RETURN)
    return result;
  top[step.isVariant ? -1 : -2] = result;
  if (!step.isVariant)
    release(receiver);
  return pvjitExhausted;
}

PyObject *endSend(PyObject **top, Step &step, PyThreadState *) {
  drop(top - 1, step.inputs - 1);
  return top[-1];
}

} // namespace pvjit::baseline::handlers
