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

PyObject *pvjitResumableFunction(PyObject *generator, PyObject *sent) {
  int8_t state = ((PyGenObject *)generator)->gi_frame_state;
  _PyInterpreterFrame *frame = frameOf(generator);
  if (state >= FRAME_EXECUTING || (state == FRAME_CREATED && sent != Py_None) || frame->frame_obj)
    return NULL;
#if PY_VERSION_HEX >= 0x030C0000
  PyObject *function = frame->f_funcobj;
#else
  PyObject *function = (PyObject *)frame->f_func;
#endif
  return _PyCode_CODE((PyCodeObject *)PyFunction_GET_CODE(function)) == bytecodeOf(frame) ? function
                                                                                          : NULL;
}

static int localCountOf(_PyInterpreterFrame *frame) {
  return ((PyCodeObject *)((char *)bytecodeOf(frame) - offsetof(PyCodeObject, co_code_adaptive)))
      ->co_nlocalsplus;
}

void pvjitEnterGenerator(PyObject *generator) {
  ((PyGenObject *)generator)->gi_frame_state = FRAME_EXECUTING;
  frameOf(generator)->stacktop = localCountOf(frameOf(generator));
}

bool pvjitLeaveGenerator(PyObject *object) {
  PyGenObject *generator = (PyGenObject *)object;
  if (generator->gi_frame_state != FRAME_EXECUTING)
    return true;
  // As after `close` of one that never began: the rest of the frame is cleared with the generator.
  generator->gi_frame_state = FRAME_COMPLETED;
  _PyInterpreterFrame *frame = frameOf(object);
  int count = frame->stacktop;
  frame->stacktop = 0;
  PyObject **slots = frame->localsplus;
  for (int slot = 0; slot < count; ++slot)
    Py_CLEAR(slots[slot]);
  Py_CLEAR(generator->gi_exc_state.exc_value);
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
  return ((PyGenObject *)generator)->gi_frame_state >= FRAME_COMPLETED;
}
