// What generated code does to objects. These are in C because CPython's internal headers are, and
// must be a file's first include. Inlined.c is also kept as bitcode, for LLVM to inline.
//
// One that is given a NativeFrame and a site calls pvjitEnterPython before it may run Python code.
#pragma once

#include "CPython/FrameFields.h"

#include <internal/pycore_dict.h>
#include <internal/pycore_object.h>
#if PY_VERSION_HEX >= 0x030F0000
#include <internal/pycore_lazyimportobject.h>
#endif

#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

enum {
  SpareNumbers = 256,
  SmallestCachedInt = -_PY_NSMALLNEGINTS,
  CachedInts = _PY_NSMALLNEGINTS + _PY_NSMALLPOSINTS
};
static const int64_t noBound = INT64_MIN;

/// Dead floats or ints, ready for their next value.
typedef struct {
  int64_t count;
  PyObject *items[SpareNumbers];
} Spares;
extern Spares pvjitSpareFloats, pvjitSpareInts;
extern PyObject *pvjitCachedInts[CachedInts];

void pvjitWatchDicts(void);
/// For an object that pvjitDestroy cannot take apart itself.
void pvjitEnd(PyObject *object);
/// Null if a long one runs out of memory.
PyObject *pvjitTryNewList(int64_t size);
/// For a list that has none.
void pvjitGiveFirstRoom(PyListObject *list);
/// A copy of so many characters below 128. For a long string these two may run out of memory, and
/// give null.
PyObject *pvjitNewAscii(const void *characters, int64_t length);
/// The same with room for them, for a length above 1.
PyObject *pvjitBlankAscii(int64_t length);

bool pvjitStrEqualsSlowly(PyObject *a, PyObject *b);
bool pvjitAllCharactersAre(PyObject *text, int kind);

enum { IsAlpha = 1, IsDigit = 2, IsAlnum = 3, IsSpace = 4 };

/// For a primitive that declines: CPython runs the instruction, and raises MemoryError if it must.
static inline PyObject *unlessOutOfMemory(void *object) {
  if (!LIKELY(object))
    PyErr_Clear();
  return (PyObject *)object;
}

/// For a small object, which the memory in reserve has room for.
// NOLINTNEXTLINE(readability-identifier-naming)
#define allocated(attempt)                                                                         \
  ({                                                                                               \
    void *memory;                                                                                  \
    while (!LIKELY(memory = (attempt)))                                                            \
      pvjitSpendMemoryReserve();                                                                   \
    (PyObject *)memory;                                                                            \
  })

/// The whole word, which from 3.14 also has flags for immortal objects.
static inline Py_ssize_t *countOf(PyObject *object) { return (Py_ssize_t *)object; }

/// From 3.12 CPython writes half of a count and reads all of it, which stalls the processor. These
/// read half and write all. Returns the new count, or a negative number if the object is immortal.
static inline Py_ssize_t changeCount(PyObject *object, int change) {
#if PY_VERSION_HEX >= 0x030C0000
  int32_t count = 0;
  memcpy(&count, &object->ob_refcnt, sizeof count);
  return count < 0 ? -1 : (*countOf(object) = (uint32_t)count + change);
#else
  return object->ob_refcnt += change;
#endif
}

static inline PyObject *retained(void *object) {
  changeCount(object, 1);
  return object;
}

static inline void release(PyObject *object) {
  if (!LIKELY(changeCount(object, -1) != 0))
    pvjitDestroy(object);
}

static inline bool mayBeInCycle(PyObject *object) {
  // An object that failed to be made leaves a gap.
  return object && PyType_IS_GC(Py_TYPE(object)) &&
         (!PyTuple_CheckExact(object) || _PyObject_GC_IS_TRACKED(object));
}

static inline void replace(PyObject **place, PyObject *value) {
  PyObject *old = *place;
  *place = value;
  if (old)
    release(old);
}

static inline PyObject *callFunction(SITE, PyObject *function, PyObject *first, PyObject *second) {
  pvjitEnterPython(native, site);
  PyObject *arguments[] = {first, second};
  return PyObject_Vectorcall(function, arguments, second ? 2 : 1, NULL);
}

//--- Integers

#if PY_VERSION_HEX >= 0x030C0000
static inline digit *digitsOf(PyObject *integer) {
  return ((PyLongObject *)integer)->long_value.ob_digit;
}
static inline size_t digitCount(PyObject *integer) {
  return ((PyLongObject *)integer)->long_value.lv_tag >> 3;
}
static inline int64_t signOf(PyObject *integer) {
  return 1 - (int64_t)(((PyLongObject *)integer)->long_value.lv_tag & 3);
}
static inline void setSize(PyObject *integer, int digits, bool isNegative) {
  ((PyLongObject *)integer)->long_value.lv_tag = (digits << 3) | (isNegative ? 2 : 0);
}
#else
static inline digit *digitsOf(PyObject *integer) { return ((PyLongObject *)integer)->ob_digit; }
static inline size_t digitCount(PyObject *integer) { return Py_ABS(Py_SIZE(integer)); }
static inline int64_t signOf(PyObject *integer) {
  return (Py_SIZE(integer) > 0) - (Py_SIZE(integer) < 0);
}
static inline void setSize(PyObject *integer, int digits, bool isNegative) {
  Py_SET_SIZE(integer, isNegative ? -digits : digits);
}
#endif

static inline bool isSmallInt(PyObject *object) {
  return PyLong_CheckExact(object) && digitCount(object) <= 2;
}

static inline int64_t smallIntValue(PyObject *integer) {
  int64_t magnitude = digitsOf(integer)[0];
  if (!LIKELY(digitCount(integer) < 2))
    magnitude |= (int64_t)digitsOf(integer)[1] << PyLong_SHIFT;
  return signOf(integer) * magnitude;
}

//--- Instances. An attribute's place is its offset, or else the complement of its index among the
// keys that the class's instances share.

/// Null if the attributes have been moved to a dict.
static inline PyDictValues *sharedValuesOf(PyObject *instance) {
#if PY_VERSION_HEX >= 0x030D0000
  PyDictValues *values = (PyDictValues *)(instance + 1);
  return values->valid ? values : NULL;
#elif PY_VERSION_HEX >= 0x030C0000
  PyDictOrValues either = *_PyObject_DictOrValuesPointer(instance);
  return _PyDictOrValues_IsValues(either) ? _PyDictOrValues_GetValues(either) : NULL;
#else
  return *_PyObject_ValuesPointer(instance);
#endif
}

/// From 3.13 a dict may be a view of the shared values, and then has a count of its own.
static inline bool hasNoDict(PyObject *instance) {
#if PY_VERSION_HEX >= 0x030D0000
  if (_PyObject_ManagedDictPointer(instance)->dict)
    return false;
#endif
  return sharedValuesOf(instance) != NULL;
}

static inline bool usesSharedKeys(PyTypeObject *type) {
#if PY_VERSION_HEX >= 0x030D0000
  // From 3.14 they may also come after slots.
  return PyType_HasFeature(type, Py_TPFLAGS_INLINE_VALUES) &&
         type->tp_basicsize == sizeof(PyObject);
#else
  return PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT) &&
         type->tp_new == PyBaseObject_Type.tp_new;
#endif
}

//--- Strings, iterators and generators

static inline uint8_t *asciiOf(PyObject *text) { return (uint8_t *)((PyASCIIObject *)text + 1); }

/// Most strings are so short that a call of `memcpy` would cost more than the copying.
static inline void copyShort(uint8_t *to, const uint8_t *from, int64_t length) {
  if (length > 16) {
    memcpy(to, from, length);
  } else if (length >= 8) {
    memcpy(to, from, 8);
    memcpy(to + length - 8, from + length - 8, 8);
  } else if (length >= 4) {
    memcpy(to, from, 4);
    memcpy(to + length - 4, from + length - 4, 4);
  } else if (length > 0) {
    to[0] = from[0];
    to[length / 2] = from[length / 2];
    to[length - 1] = from[length - 1];
  }
}

static inline bool isAscii(PyObject *object) {
  return PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object);
}

static inline bool asciiIs(unsigned code, int kind) {
  if (kind == IsSpace)
    return code - '\t' < 5 || code - 0x1C < 5;
  return ((kind & IsAlpha) && (code | 32) - 'a' < 26) || ((kind & IsDigit) && code - '0' < 10);
}

static inline bool strEquals(PyObject *a, PyObject *b) {
  if (a == b)
    return true;
  // Two interned strings are equal only if they are one.
  if ((((PyASCIIObject *)a)->state.interned && ((PyASCIIObject *)b)->state.interned) ||
      ((PyASCIIObject *)a)->length != ((PyASCIIObject *)b)->length)
    return false;
  return pvjitStrEqualsSlowly(a, b);
}

/// The list and tuple iterators, which differ only in their class.
typedef struct {
  PyObject base;
  Py_ssize_t index;
  PyObject *sequence;
} SequenceIterator;

static inline _Py_CODEUNIT *bytecodeOf(_PyInterpreterFrame *frame) {
  return _PyCode_CODE(codeOf(frame));
}
