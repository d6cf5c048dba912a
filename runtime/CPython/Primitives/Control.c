// Truth, classes, the exception that is being handled, and generators' frames.
#include "Primitives.h"

static inline bool hasPlainTruth(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  return object == Py_None || type == &PyBool_Type || type == &PyLong_Type ||
         type == &PyUnicode_Type || type == &PyFloat_Type || type == &PyList_Type ||
         type == &PyTuple_Type || type == &PyDict_Type;
}

/// -1 if finding out might run Python code.
int64_t pvjitPlainTruth(PyObject *object) {
  return hasPlainTruth(object) ? PyObject_IsTrue(object) : -1;
}

int64_t pvjitTruthSlowly(SITE, PyObject *object) {
  if (!hasPlainTruth(object))
    pvjitEnterPython(native, site);
  return PyObject_IsTrue(object);
}

int64_t pvjitIsInstance(SITE, PyObject *object, PyObject *type) {
  if ((PyObject *)Py_TYPE(object) == type ||
      (PyType_CheckExact(type) && PyType_IsSubtype(Py_TYPE(object), (PyTypeObject *)type)))
    return 1;
  pvjitEnterPython(native, site);
  return PyObject_IsInstance(object, type);
}

PyObject *pvjitSwapException(PyObject *exception) {
  _PyErr_StackItem *handled = PyThreadState_Get()->exc_info;
  PyObject *previous = handled->exc_value;
  // From 3.13 only null lets the exception that a generator's caller is handling show through.
  handled->exc_value = exception == Py_None ? NULL : exception;
  if (exception == Py_None)
    release(exception);
  return previous ? previous : retained(Py_None);
}

bool pvjitIsResumable(PyObject *generator, PyObject *sent) {
  int8_t state = ((PyGenObject *)generator)->gi_frame_state;
  return state < FRAME_EXECUTING && (state != FRAME_CREATED || sent == Py_None);
}

#if PY_VERSION_HEX >= 0x030F0000
/// From 3.15 a loop over a sequence may have the sequence and an index instead of an iterator.
static void makeIterator(Slot *sequence, Py_ssize_t index) {
  PyObject *iterator = allocated(PyObject_GetIter(objectIn(*sequence)));
  // A list may have shrunk, and may grow again.
  if (Py_IS_TYPE(iterator, &PyListIter_Type) || Py_IS_TYPE(iterator, &PyTupleIter_Type))
    pvjitSetIteratorIndex(iterator, index);
  else
    Py_DECREF(allocated(PyObject_CallMethod(iterator, "__setstate__", "n", index)));
  Py_DECREF(stealFrom(*sequence));
  *sequence = slotFor(iterator);
}
#endif

void pvjitSettleStack(_PyInterpreterFrame *frame, int count) {
#if PY_VERSION_HEX >= 0x030E0000
  Slot *first = slotsOf(frame) + codeOf(frame)->co_nlocalsplus;
  for (Slot *slot = first; slot < first + count; ++slot) {
    bool isInteger = PyStackRef_IsTaggedInt(*slot);
#if PY_VERSION_HEX >= 0x030F0000
    if (isInteger && slot > first && objectIn(slot[-1]) &&
        Py_TYPE(objectIn(slot[-1]))->_tp_iteritem)
      makeIterator(slot - 1, PyStackRef_UntagInt(*slot));
#endif
    // Any other integer is a handler's offset.
    *slot = slotFor(isInteger ? NULL : stealFrom(*slot));
  }
#endif
}

void pvjitEnterGenerator(PyObject *generator) {
  _PyInterpreterFrame *frame = frameOf(generator);
  ((PyGenObject *)generator)->gi_frame_state = FRAME_EXECUTING;
  // Past the `yield`, or CPython would look on the stack for what it was delegating to.
  *positionOf(frame) += UnitsBeforeNext;
  pvjitSettleStack(frame, slotCountOf(frame) - codeOf(frame)->co_nlocalsplus);
  setSlotCount(frame, codeOf(frame)->co_nlocalsplus);
}

bool pvjitHasBegun(PyObject *generator) {
  return ((PyGenObject *)generator)->gi_frame_state != FRAME_CREATED;
}

bool pvjitHasYielded(PyObject *generator) {
  return ((PyGenObject *)generator)->gi_frame_state < FRAME_EXECUTING;
}

bool pvjitLeaveGenerator(PyObject *generator) {
  if (((PyGenObject *)generator)->gi_frame_state == FRAME_EXECUTING)
    pvjitFinishGenerator(generator);
  return pvjitHasYielded(generator);
}

void pvjitBeginResume(PyThreadState *thread, PyObject *generator) {
  _PyErr_StackItem *own = &((PyGenObject *)generator)->gi_exc_state;
  own->previous_item = thread->exc_info;
  thread->exc_info = own;
  pvjitEnterGenerator(generator);
}

bool pvjitEndResume(PyThreadState *thread, PyObject *generator) {
  _PyErr_StackItem *own = &((PyGenObject *)generator)->gi_exc_state;
  thread->exc_info = own->previous_item;
  own->previous_item = NULL;
  return pvjitLeaveGenerator(generator);
}

void pvjitUndoSuspend(PyObject *generator) {
  ((PyGenObject *)generator)->gi_frame_state = FRAME_EXECUTING;
}
