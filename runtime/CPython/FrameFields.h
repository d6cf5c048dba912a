// The fields of an interpreter frame, for C and C++. From 3.14 a slot may borrow its object, or
// hold a bare integer.
#pragma once

#define Py_BUILD_CORE_MODULE
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <frameobject.h>

#include <internal/pycore_frame.h>
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif
/// Makes each of so many slots of the stack own an object, or be null.
__attribute__((visibility("default"))) void pvjitSettleStack(_PyInterpreterFrame *frame, int count);
#ifdef __cplusplus
}
#endif

// NOLINTBEGIN(modernize-*): it is also C.
#if PY_VERSION_HEX >= 0x030E0000

typedef _PyStackRef Slot;
static inline Slot slotFor(PyObject *stolen) {
  return stolen ? PyStackRef_FromPyObjectSteal(stolen) : PyStackRef_NULL;
}
static inline PyObject *objectIn(Slot slot) { return PyStackRef_AsPyObjectBorrow(slot); }
static inline PyObject *stealFrom(Slot slot) {
  return PyStackRef_IsNull(slot) ? NULL : PyStackRef_AsPyObjectSteal(slot);
}
static inline int slotCountOf(_PyInterpreterFrame *frame) {
  return (int)(frame->stackpointer - frame->localsplus);
}
static inline void setSlotCount(_PyInterpreterFrame *frame, int count) {
  frame->stackpointer = frame->localsplus + count;
}

#else

typedef PyObject *Slot;
static inline Slot slotFor(PyObject *stolen) { return stolen; }
static inline PyObject *objectIn(Slot slot) { return slot; }
static inline PyObject *stealFrom(Slot slot) { return slot; }
static inline int slotCountOf(_PyInterpreterFrame *frame) { return frame->stacktop; }
static inline void setSlotCount(_PyInterpreterFrame *frame, int count) { frame->stacktop = count; }

#endif

static inline Slot *slotsOf(_PyInterpreterFrame *frame) { return frame->localsplus; }

static inline PyObject *takeSlot(_PyInterpreterFrame *frame, int64_t index) {
  Slot slot = slotsOf(frame)[index];
  slotsOf(frame)[index] = slotFor(NULL);
  return stealFrom(slot);
}

static inline Slot *codeSlotOf(_PyInterpreterFrame *frame) {
#if PY_VERSION_HEX >= 0x030D0000
  return &frame->f_executable;
#else
  return (Slot *)&frame->f_code;
#endif
}

static inline PyCodeObject *codeOf(_PyInterpreterFrame *frame) {
  return (PyCodeObject *)objectIn(*codeSlotOf(frame));
}

static inline Slot *functionSlotOf(_PyInterpreterFrame *frame) {
#if PY_VERSION_HEX >= 0x030C0000
  return &frame->f_funcobj;
#else
  return (Slot *)&frame->f_func;
#endif
}

static inline PyObject *functionOf(_PyInterpreterFrame *frame) {
  return objectIn(*functionSlotOf(frame));
}

static inline _PyInterpreterFrame *frameOf(PyObject *generator) {
  return (_PyInterpreterFrame *)&((PyGenObject *)generator)->gi_iframe;
}

enum { UnitsBeforeNext = PY_VERSION_HEX < 0x030D0000 };

/// From 3.13 a frame points to its next instruction, and before that to the unit before it.
static inline _Py_CODEUNIT **positionOf(_PyInterpreterFrame *frame) {
#if PY_VERSION_HEX >= 0x030D0000
  return &frame->instr_ptr;
#else
  return &frame->prev_instr;
#endif
}
// NOLINTEND(modernize-*)
