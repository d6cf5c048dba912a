// `for`, `yield from` and `await`. At their end these give `pvjitExhausted`, and the step jumps.
#include "Handlers.h"

#include "Baseline/Frames.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline::handlers {
namespace {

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
  PyObject *iterator = consume(top, step, PyObject_GetIter(top[-1]));
  if (!step.hasResult) {
    top[-1] = iterator;
    top[0] = nullptr;
  }
  return iterator;
}

PyObject *next(PyObject **top, Step &, PyThreadState *thread) {
  PyObject *iterator = top[-int(cpython::iteratorSlots)];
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
