// Making and freeing the objects that loops go through by the million. Dead ones are kept for
// reuse, and are taken apart here so that it is known when no finaliser can have run.
#include "Primitives.h"

uint64_t pvjitDisturbanceCount;
PyObject *pvjitExhausted, *pvjitCachedInts[CachedInts], *pvjitCharacters[256];
Spares pvjitSpareFloats, pvjitSpareInts;
bool pvjitHasSpareInstances;

/// What every class that is made by a `class` statement has.
static destructor plainDestructor;

void pvjitStartPrimitives(void) {
  if (pvjitExhausted)
    return;
  for (int index = 0; index < CachedInts; ++index)
    pvjitCachedInts[index] = PyLong_FromLong(index + SmallestCachedInt);
  for (int code = 0; code < 256; ++code)
    pvjitCharacters[code] = allocated(PyUnicode_FromOrdinal(code));
  PyObject *type = allocated(
      PyObject_CallFunction((PyObject *)&PyType_Type, "s(){s()}", "Exhausted", "__slots__"));
  plainDestructor = ((PyTypeObject *)type)->tp_dealloc;
  pvjitExhausted = allocated(PyObject_CallNoArgs(type));
  Py_DECREF(type);
}

static inline PyObject *revived(PyObject *object) {
  object->ob_refcnt = 1;
  return object;
}

PyObject *pvjitAllocateFloat(double value) {
  if (!LIKELY(pvjitSpareFloats.count > 0))
    return allocated(PyFloat_FromDouble(value));
  PyObject *object = revived(pvjitSpareFloats.items[--pvjitSpareFloats.count]);
  ((PyFloatObject *)object)->ob_fval = value;
  return object;
}

PyObject *pvjitAllocateInt(int64_t value) {
  if ((uint64_t)value - SmallestCachedInt < CachedInts)
    return Py_NewRef(pvjitCachedInts[value - SmallestCachedInt]);
  if (pvjitSpareInts.count == 0 || value >= (int64_t)PyLong_BASE || value <= -(int64_t)PyLong_BASE)
    return allocated(PyLong_FromLongLong(value));
  PyObject *object = revived(pvjitSpareInts.items[--pvjitSpareInts.count]);
  digitsOf(object)[0] = (digit)Py_ABS(value);
  setOneDigitSign(object, value < 0);
  return object;
}

/// Dead instances of one class, linked through their counts. They still hold the class.
typedef struct {
  PyTypeObject *type;
  PyObject *first;
  int64_t count;
} SpareInstances;
enum { Classes = 16, MostSpareInstances = 1 << 16, DeepestNesting = 48 };
static SpareInstances spareInstances[Classes];

static SpareInstances *sparesOf(PyTypeObject *type) {
  return &spareInstances[((uintptr_t)type * 0x9E3779B97F4A7C15U) >> 60];
}

static PyObject *takeSpare(SpareInstances *spares) {
  PyObject *instance = spares->first;
  spares->first = (PyObject *)instance->ob_refcnt; // NOLINT(performance-no-int-to-ptr)
  --spares->count;
  return instance;
}

PyObject *pvjitNewInstance(PyObject *object) {
  PyTypeObject *type = (PyTypeObject *)object;
  SpareInstances *spares = sparesOf(type);
  if (LIKELY(spares->type == type && spares->first)) {
    PyObject *instance = revived(takeSpare(spares));
    _PyObject_GC_TRACK(instance);
    return instance;
  }
  if (!spares->first && PyType_IS_GC(type))
    spares->type = type;
  // The class may have become abstract since the instance was made, which `object.__new__` would
  // refuse.
  unsigned long flags = type->tp_flags;
  type->tp_flags &= ~Py_TPFLAGS_IS_ABSTRACT;
  PyObject *empty = PyTuple_New(0),
           *instance = allocated(PyBaseObject_Type.tp_new(type, empty, NULL));
  type->tp_flags |= flags & Py_TPFLAGS_IS_ABSTRACT;
  Py_DECREF(empty);
  return instance;
}

static void freeInstance(PyObject *instance) {
  PyTypeObject *type = Py_TYPE(instance);
#if PY_VERSION_HEX < 0x030D0000
  if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)) {
    uint8_t *values = (uint8_t *)sharedValuesOf(instance);
    PyMem_Free(values - values[-1]);
  }
#endif
  PyObject_GC_Del(instance);
  Py_DECREF(type);
}

void pvjitFreeSpareInstances(void) {
  pvjitHasSpareInstances = false;
  for (SpareInstances *spares = spareInstances; spares < spareInstances + Classes; ++spares)
    while (spares->first)
      freeInstance(takeSpare(spares));
}

static void destroy(PyObject *object, int depth);

static inline void clear(PyObject **place, int depth) {
  PyObject *object = *place;
  *place = NULL;
#if PY_VERSION_HEX >= 0x030C0000
  if (object && _Py_IsImmortal(object))
    return;
#endif
  if (object && --object->ob_refcnt == 0)
    destroy(object, depth + 1);
}

static PyTypeObject *builtinBaseOf(PyTypeObject *type) {
  while (type->tp_dealloc == plainDestructor)
    type = type->tp_base;
  return type;
}

static bool isSimpleToFree(PyObject *instance, PyTypeObject *type) {
  if (!PyType_IS_GC(type) || type->tp_finalize || type->tp_del ||
      (type->tp_weaklistoffset && *(PyObject **)((char *)instance + type->tp_weaklistoffset)))
    return false;
  return PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)
             ? usesSharedKeys(type) && hasNoDict(instance)
             : type->tp_dictoffset == 0;
}

/// In CPython's order: the slots of each class, and then the other attributes.
static void destroyInstance(PyObject *instance, int depth) {
  PyTypeObject *type = Py_TYPE(instance);
  if (_PyObject_GC_IS_TRACKED(instance))
    _PyObject_GC_UNTRACK(instance);
  for (PyTypeObject *base = type; base != &PyBaseObject_Type; base = base->tp_base)
    for (Py_ssize_t slot = 0; slot < Py_SIZE(base); ++slot)
      clear((PyObject **)((char *)instance + base->tp_base->tp_basicsize) + slot, depth);
  if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)) {
    PyDictValues *values = sharedValuesOf(instance);
    for (Py_ssize_t index = 0; index < ((PyHeapTypeObject *)type)->ht_cached_keys->dk_nentries;
         ++index)
      clear(&values->values[index], depth);
#if PY_VERSION_HEX >= 0x030D0000
    values->size = 0;
#else
    ((uint8_t *)values)[-2] = 0;
#endif
  }
  SpareInstances *spares = sparesOf(type);
  // The collector's mark of having run a finaliser would stay with the memory.
  if (spares->type != type || spares->count == MostSpareInstances || _PyGC_FINALIZED(instance)) {
    freeInstance(instance);
    return;
  }
  instance->ob_refcnt = (Py_ssize_t)spares->first;
  spares->first = instance;
  ++spares->count;
  pvjitHasSpareInstances = true;
}

static void destroySequence(PyObject *sequence, PyObject **items, int depth) {
  if (_PyObject_GC_IS_TRACKED(sequence))
    _PyObject_GC_UNTRACK(sequence);
  for (Py_ssize_t index = Py_SIZE(sequence); index-- > 0;)
    clear(&items[index], depth);
  if (PyList_CheckExact(sequence))
    Py_SET_SIZE(sequence, 0);
  Py_TYPE(sequence)->tp_dealloc(sequence);
}

static void destroyOther(PyObject *object, int depth) {
  PyTypeObject *type = Py_TYPE(object);
  if (depth < DeepestNesting) {
    if (type == &PyTuple_Type || type == &PyList_Type) {
      destroySequence(object, PySequence_Fast_ITEMS(object), depth);
      return;
    }
    PyTypeObject *base = type->tp_dealloc == plainDestructor && isSimpleToFree(object, type)
                             ? builtinBaseOf(type)
                             : NULL;
    if (base == &PyBaseObject_Type) {
      destroyInstance(object, depth);
      return;
    }
    if (base == &PyTuple_Type && !PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)) {
      PyObject_GC_UnTrack(object);
      for (Py_ssize_t index = Py_SIZE(object); index-- > 0;)
        clear(&((PyTupleObject *)object)->ob_item[index], depth);
      freeInstance(object);
      return;
    }
  }
  ++pvjitDisturbanceCount;
  _Py_Dealloc(object);
}

static inline void destroy(PyObject *object, int depth) {
  PyTypeObject *type = Py_TYPE(object);
  if (type == &PyFloat_Type && pvjitSpareFloats.count < SpareNumbers)
    pvjitSpareFloats.items[pvjitSpareFloats.count++] = object;
  else if (type == &PyLong_Type && pvjitSpareInts.count < SpareNumbers && digitCount(object) == 1)
    pvjitSpareInts.items[pvjitSpareInts.count++] = object;
  else if (type == &PyUnicode_Type || type == &PyFloat_Type || type == &PyLong_Type)
    type->tp_dealloc(object);
  else
    destroyOther(object, depth);
}

void pvjitDestroy(PyObject *object) { destroy(object, 0); }

PyDictKeysObject *pvjitSharedKeys(PyTypeObject *type) {
  bool isPlain = type->tp_dealloc == plainDestructor && builtinBaseOf(type) == &PyBaseObject_Type;
  return isPlain && usesSharedKeys(type) ? ((PyHeapTypeObject *)type)->ht_cached_keys : NULL;
}
