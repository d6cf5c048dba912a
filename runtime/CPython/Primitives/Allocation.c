// Making and freeing the objects that loops go through by the million. Dead ones are kept for
// reuse, and are taken apart here so that it is known when no finaliser can have run.
#include "Primitives.h"

uint64_t pvjitEpoch;
PyObject *pvjitExhausted, *pvjitCachedInts[CachedInts], *pvjitCharacters[256];
const int pvjitCachedIntsEnd = SmallestCachedInt + CachedInts;
Spares pvjitSpareFloats, pvjitSpareInts;
int64_t pvjitSpareInstanceCount;

/// What every class that is made by a `class` statement has.
static destructor plainDestructor;
#if PY_VERSION_HEX >= 0x030E0000
// Its collector differs between releases, so only its functions may touch it.
void pvjitTrack(PyObject *object) { PyObject_GC_Track(object); }
static inline void untrack(PyObject *object) { PyObject_GC_UnTrack(object); }
static inline void forgetHash(PyObject *tuple) { ((PyTupleObject *)tuple)->ob_hash = -1; }
#else
/// The collector's list of the youngest objects.
static PyGC_Head *youngest;

/// As PyObject_GC_Track, which has to find the thread's state first.
void pvjitTrack(PyObject *object) {
  PyGC_Head *own = _Py_AS_GC(object),
            *last = (PyGC_Head *)youngest->_gc_prev; // NOLINT(performance-no-int-to-ptr)
  _PyGCHead_SET_NEXT(last, own);
  _PyGCHead_SET_PREV(own, last);
  _PyGCHead_SET_NEXT(own, youngest);
  youngest->_gc_prev = (uintptr_t)own;
}

static inline void untrack(PyObject *object) { _PyObject_GC_UNTRACK(object); }
static inline void forgetHash(PyObject *tuple) {}
#endif

void pvjitStartPrimitives(void) {
  if (pvjitExhausted)
    return;
#if PY_VERSION_HEX >= 0x030E0000
  pvjitWatchDicts();
#else
  youngest = PyInterpreterState_Get()->gc.generation0;
#endif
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

static inline PyObject *fresh(PyTypeObject *type, size_t bytes) {
  PyObject *object = allocated(PyObject_Malloc(bytes));
  *countOf(object) = 1;
  object->ob_type = type;
  return object;
}

static inline PyObject *revived(PyObject *object) {
  *countOf(object) = 1;
  return object;
}

PyObject *pvjitAllocateFloat(double value) {
  if (!LIKELY(pvjitSpareFloats.count > 0))
    return allocated(PyFloat_FromDouble(value));
  PyObject *object = revived(pvjitSpareFloats.items[--pvjitSpareFloats.count]);
  ((PyFloatObject *)object)->ob_fval = value;
  return object;
}

static Spares spareWideInts;

static inline PyObject *allocateWideInt(int64_t value) {
  uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
  if (spareWideInts.count == 0 || magnitude >> (2 * PyLong_SHIFT) != 0)
    return allocated(PyLong_FromLongLong(value));
  PyObject *object = revived(spareWideInts.items[--spareWideInts.count]);
  digitsOf(object)[0] = (digit)(magnitude & PyLong_MASK);
  digitsOf(object)[1] = (digit)(magnitude >> PyLong_SHIFT);
  setSize(object, 2, value < 0);
  return object;
}

PyObject *pvjitAllocateInt(int64_t value) {
  if ((uint64_t)value - SmallestCachedInt < CachedInts)
    return retained(pvjitCachedInts[value - SmallestCachedInt]);
  if (!LIKELY(value < (int64_t)PyLong_BASE && value > -(int64_t)PyLong_BASE))
    return allocateWideInt(value);
  PyObject *object = pvjitSpareInts.count == 0
                         ? fresh(&PyLong_Type, sizeof(PyLongObject))
                         : revived(pvjitSpareInts.items[--pvjitSpareInts.count]);
  digitsOf(object)[0] = (digit)Py_ABS(value);
  setSize(object, 1, value < 0);
  return object;
}

/// Dead tuples and ASCII strings by their length, and dead lists by the size of their buffer.
enum { LongestSpare = 32, SparesOfEachSize = 32 };
typedef struct {
  int64_t count;
  PyObject *items[SparesOfEachSize];
} SpareSequences;
static SpareSequences spareTuples[LongestSpare + 1], spareLists[LongestSpare + 1],
    spareStrings[LongestSpare + 1];

static inline PyObject *takeSequence(SpareSequences *bySize, int64_t size) {
  return size > LongestSpare || bySize[size].count == 0
             ? NULL
             : revived(bySize[size].items[--bySize[size].count]);
}

static inline bool keepSequence(SpareSequences *bySize, int64_t size, PyObject *sequence) {
  if (size > LongestSpare || bySize[size].count == SparesOfEachSize)
    return false;
  bySize[size].items[bySize[size].count++] = sequence;
  return true;
}

PyObject *pvjitNewTuple(int64_t size) {
  PyObject *tuple = takeSequence(spareTuples, size);
  if (LIKELY(tuple))
    return tuple;
  tuple = allocated(PyTuple_New(size));
  pvjitAskForCollection();
  if (size > 0)
    untrack(tuple);
  return tuple;
}

/// Its items are not cleared, so it has to be filled before the collector may run.
PyObject *pvjitTryNewList(int64_t size) {
  PyObject *list = takeSequence(spareLists, size);
  if (!list) {
    pvjitAskForCollection();
    return size > LongestSpare ? unlessOutOfMemory(PyList_New(size)) : allocated(PyList_New(size));
  }
  Py_SET_SIZE(list, size);
  pvjitTrack(list);
  return list;
}

PyObject *pvjitNewList(int64_t size) { return allocated(pvjitTryNewList(size)); }

void pvjitGiveFirstRoom(PyListObject *list) {
  enum { FirstRoom = 4 };
  PyListObject *donor = list->ob_item ? NULL : (PyListObject *)takeSequence(spareLists, FirstRoom);
  list->ob_item = donor ? donor->ob_item
                        : (PyObject **)allocated(
                              PyMem_Realloc((void *)list->ob_item, FirstRoom * sizeof(PyObject *)));
  list->allocated = FirstRoom;
  if (!donor)
    return;
  donor->ob_item = NULL;
  donor->allocated = 0;
  if (!keepSequence(spareLists, 0, (PyObject *)donor))
    Py_DECREF(donor);
}

PyObject *pvjitBlankAscii(int64_t length) {
  PyObject *text = takeSequence(spareStrings, length);
  if (!text)
    return length > LongestSpare ? unlessOutOfMemory(PyUnicode_New(length, 127))
                                 : allocated(PyUnicode_New(length, 127));
  ((PyASCIIObject *)text)->hash = -1;
  return text;
}

PyObject *pvjitNewAscii(const void *characters, int64_t length) {
  const uint8_t *from = characters;
  if (length < 2)
    return length == 0 ? allocated(PyUnicode_New(0, 0)) : retained(pvjitCharacters[*from]);
  PyObject *text = pvjitBlankAscii(length);
  if (LIKELY(text))
    copyShort(asciiOf(text), from, length);
  return text;
}

/// Dead instances of one class, linked through their counts. They do not keep it alive, so it is
/// known by its version, and they are freed without it.
typedef struct {
  uint32_t version;
  bool hasValues;
  size_t prefixBytes;
  PyObject *first;
} SpareInstances;
enum { Classes = 64, MostSpareInstances = 1 << 17, DeepestNesting = 48 };
static SpareInstances spareInstances[Classes];

static SpareInstances *sparesOf(PyTypeObject *type) {
  return &spareInstances[type->tp_version_tag % Classes];
}

static PyObject *takeSpare(SpareInstances *spares) {
  PyObject *instance = spares->first;
  spares->first = (PyObject *)*countOf(instance); // NOLINT(performance-no-int-to-ptr)
  --pvjitSpareInstanceCount;
  return instance;
}

static void freeValues(PyObject *instance) {
#if PY_VERSION_HEX < 0x030D0000
  uint8_t *values = (uint8_t *)sharedValuesOf(instance);
  PyMem_Free(values - values[-1]);
#endif
}

static void freeSpares(SpareInstances *spares) {
  while (spares->first) {
    PyObject *instance = takeSpare(spares);
    if (spares->hasValues)
      freeValues(instance);
    PyObject_Free((char *)instance - spares->prefixBytes);
  }
}

/// Only a class that has been asked for has its instances kept.
static __attribute__((noinline)) void keepSparesOf(PyTypeObject *type) {
  SpareInstances *spares = sparesOf(type);
  freeSpares(spares);
  *spares = (SpareInstances){type->tp_version_tag, PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT),
                             _PyType_PreHeaderSize(type)};
}

PyObject *pvjitSpareInstance(PyTypeObject *type) {
  SpareInstances *spares = sparesOf(type);
  if (!LIKELY(spares->version == type->tp_version_tag))
    keepSparesOf(type);
  if (!spares->first)
    return NULL;
  PyObject *instance = revived(takeSpare(spares));
  retained(type);
  pvjitTrack(instance);
  return instance;
}

PyObject *pvjitNewInstance(PyObject *object) {
  PyTypeObject *type = (PyTypeObject *)object;
  PyObject *spare = pvjitSpareInstance(type);
  if (LIKELY(spare))
    return spare;
  // The class may have become abstract since the instance was made, which `object.__new__` would
  // refuse.
  unsigned long flags = type->tp_flags;
  type->tp_flags &= ~Py_TPFLAGS_IS_ABSTRACT;
  PyObject *empty = PyTuple_New(0),
           *instance = allocated(PyBaseObject_Type.tp_new(type, empty, NULL));
  type->tp_flags |= flags & Py_TPFLAGS_IS_ABSTRACT;
  Py_DECREF(empty);
  pvjitAskForCollection();
  return instance;
}

/// It has to be filled before the collector may run.
PyObject *pvjitNewTupleOf(PyObject *object, int64_t size) {
  PyTypeObject *type = (PyTypeObject *)object;
  SpareInstances *spares = sparesOf(type);
  PyObject *spare =
      !spares->first || spares->version != type->tp_version_tag || Py_SIZE(spares->first) == size
          ? pvjitSpareInstance(type)
          : NULL;
  if (LIKELY(spare))
    return spare;
  PyObject *tuple = allocated(type->tp_alloc(type, size));
  pvjitAskForCollection();
  forgetHash(tuple);
  return tuple;
}

void pvjitFreeSpareInstances(void) {
  for (SpareInstances *spares = spareInstances; spares < spareInstances + Classes; ++spares)
    freeSpares(spares);
}

static void keepInstance(PyObject *instance) {
  PyTypeObject *type = Py_TYPE(instance);
  SpareInstances *spares = sparesOf(type);
  // The collector's mark of having run a finaliser would stay with the memory.
  if (spares->version != type->tp_version_tag || spares->version == 0 ||
      pvjitSpareInstanceCount == MostSpareInstances || _PyGC_FINALIZED(instance)) {
    if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT))
      freeValues(instance);
    PyObject_GC_Del(instance);
  } else {
    *countOf(instance) = (Py_ssize_t)spares->first;
    spares->first = instance;
    ++pvjitSpareInstanceCount;
  }
  Py_DECREF(type);
}

static __attribute__((noinline)) void destroyOther(PyObject *object, int depth);

/// Whether nothing else has a part in it, as the table of interned strings has.
static inline bool isSimpleAscii(PyObject *text) {
#if PY_VERSION_HEX < 0x030C0000
  if (((PyASCIIObject *)text)->wstr)
    return false;
#endif
  return PyUnicode_IS_COMPACT_ASCII(text) && !((PyASCIIObject *)text)->state.interned;
}

static inline __attribute__((always_inline)) void destroy(PyObject *object, int depth) {
  PyTypeObject *type = Py_TYPE(object);
  if (type == &PyFloat_Type && pvjitSpareFloats.count < SpareNumbers)
    pvjitSpareFloats.items[pvjitSpareFloats.count++] = object;
  else if (type == &PyLong_Type && pvjitSpareInts.count < SpareNumbers && digitCount(object) == 1)
    pvjitSpareInts.items[pvjitSpareInts.count++] = object;
  else if (type == &PyLong_Type && spareWideInts.count < SpareNumbers && digitCount(object) == 2)
    spareWideInts.items[spareWideInts.count++] = object;
  else if (type == &PyLong_Type)
    PyObject_Free(object);
  else if (type != &PyUnicode_Type && type != &PyFloat_Type)
    destroyOther(object, depth);
  else if (type == &PyFloat_Type || !isSimpleAscii(object) ||
           !keepSequence(spareStrings, PyUnicode_GET_LENGTH(object), object))
    type->tp_dealloc(object);
}

static inline __attribute__((always_inline)) void clear(PyObject **place, int depth) {
  PyObject *object = *place;
  *place = NULL;
  if (object && changeCount(object, -1) == 0)
    destroy(object, depth + 1);
}

PyTypeObject *pvjitBuiltinBaseOf(PyTypeObject *type) {
  // A C type that names no destructor gets the same one, but its members need not be objects.
  while (type->tp_dealloc == plainDestructor && !((PyHeapTypeObject *)type)->_ht_tpname &&
         type->tp_alloc == PyType_GenericAlloc)
    type = type->tp_base;
  return type;
}

bool pvjitIsPlainClass(PyTypeObject *type) {
  return type != &PyBaseObject_Type && pvjitBuiltinBaseOf(type) == &PyBaseObject_Type;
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
    untrack(instance);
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
  keepInstance(instance);
}

static inline __attribute__((always_inline)) void dropItems(PyObject *sequence, PyObject **items,
                                                            int depth) {
  if (_PyObject_GC_IS_TRACKED(sequence))
    untrack(sequence);
  for (Py_ssize_t index = Py_SIZE(sequence); index-- > 0;)
    clear(&items[index], depth);
}

static void destroyOther(PyObject *object, int depth) {
  PyTypeObject *type = Py_TYPE(object);
  if (depth < DeepestNesting) {
    if (type == &PyTuple_Type) {
      dropItems(object, ((PyTupleObject *)object)->ob_item, depth);
      forgetHash(object);
      if (!keepSequence(spareTuples, Py_SIZE(object), object))
        type->tp_dealloc(object);
      return;
    }
    if (type == &PyList_Type) {
      dropItems(object, ((PyListObject *)object)->ob_item, depth);
      Py_SET_SIZE(object, 0);
      PyListObject *list = (PyListObject *)object;
      if ((list->allocated == 0 && list->ob_item) ||
          !keepSequence(spareLists, list->allocated, object))
        type->tp_dealloc(object);
      return;
    }
    PyTypeObject *base = type->tp_dealloc == plainDestructor && isSimpleToFree(object, type)
                             ? pvjitBuiltinBaseOf(type)
                             : NULL;
    if (base == &PyBaseObject_Type) {
      destroyInstance(object, depth);
      return;
    }
    if (base == &PyTuple_Type && !PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)) {
      dropItems(object, ((PyTupleObject *)object)->ob_item, depth);
      forgetHash(object);
      keepInstance(object);
      return;
    }
  }
  pvjitEnd(object);
}

void pvjitDestroy(PyObject *object) {
  if (Py_TYPE(object) != pvjitInNumPy.arrayType || !pvjitInNumPy.keepArray(object))
    destroy(object, 0);
}

PyDictKeysObject *pvjitSharedKeys(PyTypeObject *type) {
  return pvjitIsPlainClass(type) && usesSharedKeys(type)
             ? ((PyHeapTypeObject *)type)->ht_cached_keys
             : NULL;
}
