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
    pvjitEnterPython(context, site);
  return PyObject_IsTrue(object);
}

int64_t pvjitIsInstance(SITE, PyObject *object, PyObject *type) {
  if ((PyObject *)Py_TYPE(object) == type ||
      (PyType_CheckExact(type) && PyType_IsSubtype(Py_TYPE(object), (PyTypeObject *)type)))
    return 1;
  pvjitEnterPython(context, site);
  return PyObject_IsInstance(object, type);
}

PyObject *pvjitSwapException(PyObject *exception) {
  _PyErr_StackItem *handled = PyThreadState_Get()->exc_info;
  PyObject *previous = handled->exc_value;
  handled->exc_value = exception;
  return previous ? previous : retained(Py_None);
}

/// Drops a frame's object if nothing holds it or has left a mark on it.
static bool shedsObject(_PyInterpreterFrame *frame) {
  PyFrameObject *object = frame->frame_obj;
  if (Py_REFCNT(object) > 1 || object->f_trace || frame->f_locals)
    return false;
#if PY_VERSION_HEX >= 0x030D0000
  if (object->f_extra_locals || object->f_locals_cache)
    return false;
#endif
#if PY_VERSION_HEX >= 0x030E0000
  if (object->f_overwritten_fast_locals)
    return false;
#endif
  Py_CLEAR(frame->frame_obj);
  return true;
}

PyObject *pvjitResumableFunction(PyObject *generator, PyObject *sent) {
  int8_t state = ((PyGenObject *)generator)->gi_frame_state;
  _PyInterpreterFrame *frame = frameOf(generator);
  if (state >= FRAME_EXECUTING || (state == FRAME_CREATED && sent != Py_None) ||
      (frame->frame_obj && !shedsObject(frame)))
    return NULL;
  return PyFunction_GET_CODE(functionOf(frame)) == (PyObject *)codeOf(frame) ? functionOf(frame)
                                                                             : NULL;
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

bool pvjitHasYielded(PyObject *generator) {
  return ((PyGenObject *)generator)->gi_frame_state != FRAME_EXECUTING;
}

bool pvjitLeaveGenerator(PyObject *object) {
  PyGenObject *generator = (PyGenObject *)object;
  if (pvjitHasYielded(object))
    return true;
  _PyInterpreterFrame *frame = frameOf(object);
  int count = slotCountOf(frame);
  setSlotCount(frame, 0);
#if PY_VERSION_HEX >= 0x030F0000
  generator->gi_frame_state = FRAME_CLEARED;
#else
  // As after `close` of one that never began: the rest of the frame is cleared with the generator.
  generator->gi_frame_state = FRAME_COMPLETED;
#endif
  for (int slot = 0; slot < count; ++slot)
    Py_XDECREF(takeSlot(frame, PY_VERSION_HEX >= 0x030E0000 ? count - 1 - slot : slot));
  Py_CLEAR(generator->gi_exc_state.exc_value);
#if PY_VERSION_HEX >= 0x030F0000
  if (LIKELY(!frame->frame_obj && !frame->f_locals)) {
    PyStackRef_CLEAR(frame->f_funcobj);
    return false;
  }
  // Only CPython can hand the frame over to its object, as it does on closing a new generator.
  PyObject *pending = PyErr_GetRaisedException();
  generator->gi_frame_state = FRAME_CREATED;
  Py_XDECREF(PyObject_CallMethod(object, "close", NULL));
  PyErr_SetRaisedException(pending);
#endif
  return false;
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

bool pvjitHasFinished(PyObject *generator) {
  return ((PyGenObject *)generator)->gi_frame_state > FRAME_EXECUTING;
}
