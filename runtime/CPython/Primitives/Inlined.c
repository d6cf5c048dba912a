// The primitives that are a few instructions long.
#include "Primitives.h"

//--- References and numbers

void pvjitRetain(PyObject *object) { retained(object); }
void pvjitRetainOptional(PyObject *object) {
  if (object)
    retained(object);
}
void pvjitRelease(PyObject *object) { release(object); }
void pvjitReleaseOptional(PyObject *object) {
  if (object)
    release(object);
}
int64_t pvjitCurrentEpoch(void) { return (int64_t)pvjitEpoch; }

int64_t pvjitWaiting(void) { return (int64_t)pvjitWaitingCount; }

PyObject *pvjitObjectAt(int64_t address) {
  PyObject *object = (PyObject *)address; // NOLINT(performance-no-int-to-ptr)
  return object ? retained(object) : NULL;
}

bool pvjitIsSmallInt(PyObject *object) { return isSmallInt(object); }
int64_t pvjitIntValue(PyObject *integer) { return smallIntValue(integer); }
PyObject *pvjitBoxFloat(double value) { return pvjitAllocateFloat(value); }
PyObject *pvjitBoxInt(int64_t value) { return pvjitAllocateInt(value); }

/// A number that only its container has can be given the new value instead of being replaced.
static inline void storeFloat(PyObject **place, double value) {
  PyObject *old = *place;
  if (LIKELY(old && Py_REFCNT(old) == 1 && PyFloat_CheckExact(old)))
    ((PyFloatObject *)old)->ob_fval = value;
  else
    replace(place, pvjitAllocateFloat(value));
}

static inline void storeInt(PyObject **place, int64_t value) {
  PyObject *old = *place;
  if (old && Py_REFCNT(old) == 1 && PyLong_CheckExact(old) &&
      value >= CachedInts + SmallestCachedInt && value < PyLong_BASE) {
    digitsOf(old)[0] = (digit)value;
    setSize(old, 1, false);
  } else {
    replace(place, pvjitAllocateInt(value));
  }
}

//--- Classes and functions

bool pvjitExists(PyObject *object) { return object != NULL; }
bool pvjitHasClass(PyObject *object, PyObject *type) { return (PyObject *)Py_TYPE(object) == type; }
bool pvjitHasFlag(PyObject *object, int64_t flag) {
  return (Py_TYPE(object)->tp_flags & flag) != 0;
}
PyObject *pvjitClassOf(PyObject *object) { return (PyObject *)Py_TYPE(object); }

bool pvjitIsLike(PyObject *object, PyObject *prototype) {
  PyFunctionObject *a = (PyFunctionObject *)object, *b = (PyFunctionObject *)prototype;
  return PyFunction_Check(object) && a->func_code == b->func_code &&
         a->func_globals == b->func_globals && a->func_builtins == b->func_builtins;
}

bool pvjitIsBound(PyObject *object, PyObject *method) {
  if (PyMethod_Check(object))
    return PyMethod_GET_FUNCTION(object) == method;
  return PyCFunction_Check(object) && Py_IS_TYPE(method, &PyMethodDescr_Type) &&
         ((PyCFunctionObject *)object)->m_ml == ((PyMethodDescrObject *)method)->d_method;
}

PyObject *pvjitReceiver(PyObject *bound) {
  return PyMethod_Check(bound) ? PyMethod_GET_SELF(bound) : ((PyCFunctionObject *)bound)->m_self;
}

PyObject *pvjitCell(PyObject *function, int64_t index) {
  return ((PyTupleObject *)((PyFunctionObject *)function)->func_closure)->ob_item[index];
}
PyObject *pvjitNewCell(PyObject *value) {
  pvjitAskForCollection();
  return allocated(PyCell_New(value));
}
PyObject *pvjitCellValue(PyObject *cell) { return ((PyCellObject *)cell)->ob_ref; }

void pvjitSetCell(PyObject *cell, PyObject *value) {
  // Other code may have taken its value for a constant.
  ++pvjitEpoch;
  replace(&((PyCellObject *)cell)->ob_ref, value);
}

//--- Attributes and globals

bool pvjitHasSharedKeys(PyObject *instance) { return sharedValuesOf(instance) != NULL; }
bool pvjitHasNoDict(PyObject *instance) { return hasNoDict(instance); }

PyObject *pvjitAttribute(PyObject *instance, int64_t place) {
  return place >= 0 ? *(PyObject **)((char *)instance + place)
                    : sharedValuesOf(instance)->values[~place];
}

static inline PyObject **placeToStore(PyObject *instance, int64_t place) {
  if (place >= 0)
    return (PyObject **)((char *)instance + place);
  PyDictValues *values = sharedValuesOf(instance);
  __builtin_assume(values);
  if (!values->values[~place])
    _PyDictValues_AddToInsertionOrder(values, ~place);
  return &values->values[~place];
}

void pvjitSetAttribute(PyObject *instance, int64_t place, PyObject *value) {
  replace(placeToStore(instance, place), value);
}
void pvjitSetAttributeToFloat(PyObject *instance, int64_t place, double value) {
  storeFloat(placeToStore(instance, place), value);
}
void pvjitSetAttributeToInt(PyObject *instance, int64_t place, int64_t value) {
  storeInt(placeToStore(instance, place), value);
}
void pvjitFillAttribute(PyObject *instance, int64_t place, PyObject *value) {
  *placeToStore(instance, place) = value;
}

PyObject *pvjitClassAttribute(PyObject *type, PyObject *name) {
  PyObject *value = _PyType_Lookup((PyTypeObject *)type, name);
  return value && !Py_TYPE(value)->tp_descr_get ? value : NULL;
}

bool pvjitIsLazyImport(PyObject *object) {
#if PY_VERSION_HEX >= 0x030F0000
  return PyLazyImport_CheckExact(object);
#else
  return false;
#endif
}

PyObject *pvjitGlobal(PyObject *globals, int64_t index, PyObject *name) {
  PyDictKeysObject *keys = ((PyDictObject *)globals)->ma_keys;
  if (!LIKELY(keys->dk_kind == DICT_KEYS_UNICODE && index < keys->dk_nentries))
    return NULL;
  PyDictUnicodeEntry *entry = &DK_UNICODE_ENTRIES(keys)[index];
  return entry->me_key == name && !pvjitIsLazyImport(entry->me_value) ? entry->me_value : NULL;
}

//--- Sequences

int64_t pvjitSize(PyObject *object) { return ((PyVarObject *)object)->ob_size; }
int64_t pvjitDictSize(PyObject *dict) { return ((PyDictObject *)dict)->ma_used; }
int64_t pvjitSetSize(PyObject *set) { return ((PySetObject *)set)->used; }

PyObject *pvjitTupleItem(PyObject *tuple, int64_t index) {
  PyObject *item = ((PyTupleObject *)tuple)->ob_item[index];
  __builtin_assume(item);
  return item;
}

void pvjitFillTuple(PyObject *tuple, int64_t index, PyObject *item) {
  ((PyTupleObject *)tuple)->ob_item[index] = item;
}

/// The collector would itself let go of a tuple that cannot be part of a cycle.
void pvjitFinishTuple(PyObject *tuple, int64_t size) {
  for (int64_t index = 0; index < size; ++index)
    if (mayBeInCycle(((PyTupleObject *)tuple)->ob_item[index])) {
      pvjitTrack(tuple);
      return;
    }
}

static inline PyObject **itemAt(PyObject *list, int64_t index) {
  PyObject **place = &((PyListObject *)list)->ob_item[index];
  __builtin_assume(*place);
  return place;
}
PyObject *pvjitListItem(PyObject *list, int64_t index) { return *itemAt(list, index); }

void pvjitFillList(PyObject *list, int64_t index, PyObject *item) {
  ((PyListObject *)list)->ob_item[index] = item;
}
void pvjitSetListItem(PyObject *list, int64_t index, PyObject *item) {
  replace(itemAt(list, index), item);
}
void pvjitSetListItemToFloat(PyObject *list, int64_t index, double value) {
  storeFloat(itemAt(list, index), value);
}
void pvjitSetListItemToInt(PyObject *list, int64_t index, int64_t value) {
  storeInt(itemAt(list, index), value);
}

void pvjitAppendSlowly(PyObject *list, PyObject *item);
void pvjitAppend(PyObject *object, PyObject *item) {
  PyListObject *list = (PyListObject *)object;
  if (LIKELY(list->ob_base.ob_size < list->allocated))
    list->ob_item[list->ob_base.ob_size++] = item;
  else
    pvjitAppendSlowly(object, item);
}

PyObject *pvjitPopAndShrink(PyObject *list);
PyObject *pvjitPop(PyObject *object) {
  PyListObject *list = (PyListObject *)object;
  enum { ShortList = 64 };
  Py_ssize_t size = list->ob_base.ob_size - 1;
  if (size < list->allocated / 2) {
    if (list->allocated > ShortList)
      return pvjitPopAndShrink(object);
    // `sys.getsizeof` sees what CPython would have kept, but so little is not worth giving back.
    list->allocated =
        size == 0 ? 0 : Py_MIN((size + (size >> 3) + 6) & ~(Py_ssize_t)3, list->allocated);
  }
  list->ob_base.ob_size = size;
  return list->ob_item[size];
}

int64_t pvjitBytesItem(PyObject *bytes, int64_t index) {
  return (uint8_t)((PyBytesObject *)bytes)->ob_sval[index];
}
int64_t pvjitByteArrayItem(PyObject *bytes, int64_t index) {
  return (uint8_t)((PyByteArrayObject *)bytes)->ob_start[index];
}
void pvjitSetByte(PyObject *bytes, int64_t index, int64_t value) {
  ((PyByteArrayObject *)bytes)->ob_start[index] = (char)value;
}

PyObject *pvjitDequeItem(PyObject *deque, PyObject *type, int64_t index) {
  return ((PyTypeObject *)type)->tp_as_sequence->sq_item(deque, index);
}

PyObject *pvjitNext(SITE, PyObject *object) {
  SequenceIterator *iterator = (SequenceIterator *)object;
  if (Py_IS_TYPE(object, &PyListIter_Type) && iterator->sequence &&
      (size_t)iterator->index < (size_t)Py_SIZE(iterator->sequence))
    return retained(*itemAt(iterator->sequence, iterator->index++));
  return pvjitNextSlowlyEntry(native, site, object);
}

int64_t pvjitTruth(SITE, PyObject *object) {
  return object == Py_True    ? 1
         : object == Py_False ? 0
                              : pvjitTruthSlowlyEntry(native, site, object);
}

//--- Strings

int64_t pvjitStrLength(PyObject *text) {
  return PyUnicode_IS_READY(text) ? PyUnicode_GET_LENGTH(text) : PyUnicode_GetLength(text);
}
bool pvjitStrEquals(PyObject *a, PyObject *b) { return strEquals(a, b); }
int64_t pvjitOrdinal(PyObject *text) { return PyUnicode_READ_CHAR(text, 0); }

PyObject *pvjitStrItem(PyObject *text, int64_t index) {
  if (LIKELY(PyUnicode_IS_COMPACT_ASCII(text)))
    return retained(pvjitCharacters[asciiOf(text)[index]]);
  return allocated(PyUnicode_Substring(text, index, index + 1));
}

static inline bool isOneAscii(PyObject *text) {
  return PyUnicode_IS_COMPACT_ASCII(text) && PyUnicode_GET_LENGTH(text) == 1;
}

static inline bool allCharactersAre(PyObject *text, int kind) {
  return isOneAscii(text) ? asciiIs(*asciiOf(text), kind) : pvjitAllCharactersAre(text, kind);
}

bool pvjitStrIsAlpha(PyObject *text) { return allCharactersAre(text, IsAlpha); }
bool pvjitStrIsDigit(PyObject *text) { return allCharactersAre(text, IsDigit); }
bool pvjitStrIsAlnum(PyObject *text) { return allCharactersAre(text, IsAlnum); }
bool pvjitStrIsSpace(PyObject *text) { return allCharactersAre(text, IsSpace); }

//--- Generators

/// Of one that has been entered.
int64_t pvjitResumeOffset(PyObject *generator) {
  return (*positionOf(frameOf(generator)) - bytecodeOf(frameOf(generator))) *
         (int64_t)sizeof(_Py_CODEUNIT);
}

PyObject *pvjitTakeSlot(PyObject *generator, int64_t slot) {
  return takeSlot(frameOf(generator), slot);
}

PyObject *pvjitTakeBoundSlot(PyObject *generator, int64_t slot) {
  return takeSlot(frameOf(generator), slot);
}

void pvjitPutSlot(PyObject *generator, int64_t slot, PyObject *value) {
  slotsOf(frameOf(generator))[slot] = slotFor(value);
}

void pvjitSuspend(PyObject *generator, int64_t offset, int64_t slotCount, int64_t isDelegating) {
  _PyInterpreterFrame *frame = frameOf(generator);
  *positionOf(frame) = bytecodeOf(frame) + (offset / sizeof(_Py_CODEUNIT)) - UnitsBeforeNext;
  setSlotCount(frame, (int)slotCount);
  ((PyGenObject *)generator)->gi_frame_state = FRAME_SUSPENDED;
#if PY_VERSION_HEX >= 0x030D0000
  if (isDelegating)
    ((PyGenObject *)generator)->gi_frame_state = FRAME_SUSPENDED_YIELD_FROM;
#endif
}
