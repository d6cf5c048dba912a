// Keeps finalisers and the cycle collector from running while native code's frames are not shown.
#include "Primitives.h"

uint64_t pvjitWaitingCount;
struct PvjitInNumPy pvjitInNumPy;

/// The objects that are waiting, each with one reference, in the order in which they ended.
static PyObject **waiting;
static uint64_t room;

static bool isShared(PyObject *object) { return !object || Py_REFCNT(object) > 1; }

/// Whether its end is sure to run no Python code.
static bool isSilent(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  if (type == &PyBytes_Type || type == &PyByteArray_Type || type == &PyComplex_Type ||
      type == &PyRange_Type || type == &PyRangeIter_Type)
    return true;
  if (type == &PyListIter_Type || type == &PyTupleIter_Type)
    return isShared(((SequenceIterator *)object)->sequence);
  if (type == &PyDict_Type)
    return PyDict_GET_SIZE(object) == 0;
  if (type == &PyCell_Type)
    return isShared(PyCell_GET(object));
  if (type == &PyGen_Type)
    return ((PyGenObject *)object)->gi_frame_state == FRAME_CLEARED &&
           !((PyGenObject *)object)->gi_weakreflist;
  return false;
}

void pvjitEnd(PyObject *object) {
  if (pvjitInNumPy.end && pvjitInNumPy.end(object))
    return;
  if (isSilent(object)) {
    _Py_Dealloc(object);
    return;
  }
  if (pvjitWaitingCount == room) {
    room = (2 * room) + 16;
    waiting = (PyObject **)allocated(realloc((void *)waiting, room * sizeof(PyObject *)));
  }
  *countOf(object) = 1;
  waiting[pvjitWaitingCount++] = object;
}

void pvjitFinaliseWaiting(void) {
  ++pvjitEpoch;
  // A finaliser may run native code, or switch to a thread that does.
  uint64_t count = pvjitWaitingCount, itsRoom = room;
  PyObject **objects = waiting;
  pvjitWaitingCount = room = 0;
  waiting = NULL;
  for (uint64_t index = 0; index < count; ++index)
    Py_DECREF(objects[index]);
  if (waiting) {
    free((void *)objects);
    return;
  }
  waiting = objects;
  room = itsRoom;
}

#if PY_VERSION_HEX >= 0x030C0000

void pvjitPostponeCollector(const uint8_t **interruptFlag) {}
void pvjitAllowCollector(void) {}
bool pvjitIsCollectionDue(void) { return false; }
void pvjitAskForCollection(void) {}

#else

/// The flag of the native code that is running, if it has put the collector off.
static const uint8_t **postponer;

static struct _gc_runtime_state *collector(void) { return &_PyRuntime.interpreters.main->gc; }

bool pvjitIsCollectionDue(void) {
  struct gc_generation *youngest = &collector()->generations[0];
  return youngest->count > youngest->threshold && youngest->threshold != 0 && collector()->enabled;
}

void pvjitAskForCollection(void) {
  static const uint8_t raised = 1;
  if (postponer && pvjitIsCollectionDue())
    *postponer = &raised;
}

void pvjitPostponeCollector(const uint8_t **interruptFlag) {
  // It does not start while it takes itself to be running.
  if (!postponer && collector()->collecting)
    return;
  collector()->collecting = 1;
  postponer = interruptFlag;
  pvjitAskForCollection();
}

void pvjitAllowCollector(void) {
  if (postponer)
    collector()->collecting = 0;
  postponer = NULL;
}

#endif
