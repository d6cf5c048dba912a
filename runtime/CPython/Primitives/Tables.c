// Dicts and sets. CPython's lookup may call `__hash__` and `__eq__`, so a key is first looked for
// here, by a search that gives up where they might matter.
#include "Primitives.h"

bool pvjitWatchedDicts[4096];
int pvjitDictWatcher;
/// The baseline tier's, or -1.
int pvjitConstantsWatcher = -1;

#if PY_VERSION_HEX >= 0x030E0000
uint64_t pvjitDictVersions[sizeof pvjitWatchedDicts];

static int countChange(PyDict_WatchEvent event, PyObject *dict, PyObject *key, PyObject *value) {
  ++*pvjitVersionOf(dict);
  return 0;
}

void pvjitWatchDicts(void) {
  for (size_t index = 0; index < sizeof pvjitWatchedDicts; ++index)
    pvjitDictVersions[index] = 1;
  pvjitDictWatcher = PyDict_AddWatcher(countChange);
  PyErr_Clear();
}
#endif

enum { Different = 0, Equal = 1, Unsure = -1, DeepestTuple = 3 };

static Py_hash_t plainHashSlowly(PyObject *key, int depth);

/// -1 if hashing or comparing it might run Python code.
static inline __attribute__((always_inline)) Py_hash_t plainHash(PyObject *key, int depth) {
  if (PyUnicode_CheckExact(key) && LIKELY(((PyASCIIObject *)key)->hash != -1))
    return ((PyASCIIObject *)key)->hash;
  if (isSmallInt(key))
    return smallIntValue(key) == -1 ? -2 : smallIntValue(key);
  return plainHashSlowly(key, depth);
}

static __attribute__((noinline)) Py_hash_t plainHashSlowly(PyObject *key, int depth) {
  PyTypeObject *type = Py_TYPE(key);
  if (type == &PyTuple_Type) {
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(key); ++index)
      if (depth == DeepestTuple || plainHash(PyTuple_GET_ITEM(key, index), depth + 1) == -1)
        return -1;
  } else if (type != &PyUnicode_Type && type != &PyLong_Type && type != &PyFloat_Type &&
             type != &PyBool_Type && key != Py_None &&
             (type->tp_hash != PyBaseObject_Type.tp_hash ||
              type->tp_richcompare != PyBaseObject_Type.tp_richcompare)) {
    return -1;
  }
  return depth > 0 ? 0 : type->tp_hash(key);
}

static int compareTuples(PyObject *stored, PyObject *key);

static inline int compareKeys(PyObject *stored, PyObject *key) {
  if (stored == key)
    return Equal;
  if (Py_TYPE(stored) != Py_TYPE(key))
    return Unsure;
  if (isSmallInt(key) && isSmallInt(stored))
    return smallIntValue(key) == smallIntValue(stored);
  if (PyUnicode_CheckExact(key))
    return pvjitStrEqualsSlowly(stored, key);
  if (PyLong_CheckExact(key) || PyFloat_CheckExact(key))
    return PyObject_RichCompareBool(stored, key, Py_EQ);
  return PyTuple_CheckExact(key) ? compareTuples(stored, key) : Unsure;
}

static int compareTuples(PyObject *stored, PyObject *key) {
  int result = PyTuple_GET_SIZE(stored) == PyTuple_GET_SIZE(key) ? Equal : Unsure;
  for (Py_ssize_t index = 0; result == Equal && index < PyTuple_GET_SIZE(key); ++index)
    result = compareKeys(PyTuple_GET_ITEM(stored, index), PyTuple_GET_ITEM(key, index));
  return result;
}

static inline Py_ssize_t indexAt(const PyDictKeysObject *keys, size_t bucket) {
  const void *indices = keys->dk_indices;
  int size = keys->dk_log2_size;
  return size < 8    ? ((const int8_t *)indices)[bucket]
         : size < 16 ? ((const int16_t *)indices)[bucket]
         : size < 32 ? ((const int32_t *)indices)[bucket]
                     : ((const int64_t *)indices)[bucket];
}

typedef struct {
  /// Equal, Different if it is not there, or Unsure.
  int outcome;
  Py_hash_t hash;
  PyObject **value;
} Found;

/// It visits the buckets in CPython's order.
static inline __attribute__((always_inline)) Found find(PyObject *dict, PyObject *key) {
  PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
  Py_hash_t hash = plainHash(key, 0);
  if (hash == -1 || keys->dk_kind == DICT_KEYS_SPLIT)
    return (Found){Unsure};
  size_t mask = ((size_t)1 << keys->dk_log2_size) - 1, bucket = hash & mask;
  for (size_t perturbation = hash;;
       perturbation >>= 5, bucket = ((bucket * 5) + perturbation + 1) & mask) {
    Py_ssize_t index = indexAt(keys, bucket);
    if (index == DKIX_EMPTY)
      return (Found){Different, hash};
    if (index < 0)
      continue;
    bool isGeneral = keys->dk_kind == DICT_KEYS_GENERAL;
    PyObject **entry =
        isGeneral ? &DK_ENTRIES(keys)[index].me_key : &DK_UNICODE_ENTRIES(keys)[index].me_key;
    int outcome =
        entry[0] == key ? Equal
        : (isGeneral ? DK_ENTRIES(keys)[index].me_hash : ((PyASCIIObject *)entry[0])->hash) != hash
            ? Different
            : compareKeys(entry[0], key);
    if (outcome != Different)
      return (Found){outcome, hash, &entry[1]};
  }
}

/// As bits, without the one that only counts changes.
static inline uint64_t watchersOf(PyObject *dict) {
#if PY_VERSION_HEX >= 0x030E0000
  return ((PyDictObject *)dict)->_ma_watcher_tag & DICT_WATCHER_MASK & ~(1 << pvjitDictWatcher);
#elif PY_VERSION_HEX >= 0x030C0000
  return ((PyDictObject *)dict)->ma_version_tag & (DICT_VERSION_INCREMENT - 1);
#else
  return 0;
#endif
}

/// Whether a value can be replaced with no more ado: no watcher has to be told, and the collector
/// already follows the dict if it has to.
static inline bool isSimpleToChange(PyObject *dict, PyObject *value) {
  if (watchersOf(dict) != 0)
    return false;
  return !value || _PyObject_GC_IS_TRACKED(dict) || !PyType_IS_GC(Py_TYPE(value));
}

static inline void countOneChange(PyObject *dict) {
#if PY_VERSION_HEX >= 0x030E0000
  if (((PyDictObject *)dict)->_ma_watcher_tag)
    ++*pvjitVersionOf(dict);
#else
  // CPython's counter of versions is out of reach, so these count down from the top instead. The
  // lower bits are for watchers.
  static uint64_t version = 0;
  ((PyDictObject *)dict)->ma_version_tag = (version -= 1 << 12) | watchersOf(dict);
#endif
}

static inline void change(PyObject *dict, PyObject **place, PyObject *value) {
  countOneChange(dict);
  replace(place, value);
}

bool pvjitBeginChange(PyObject *dict) {
  if (watchersOf(dict) != 0 || !_PyObject_GC_IS_TRACKED(dict))
    return false;
  countOneChange(dict);
  return true;
}

static PyObject *callMethod(SITE, PyObject *method, PyObject *table, PyObject *key,
                            PyObject *last) {
  pvjitEnterPython(native, site);
  PyObject *arguments[] = {table, key, last};
  return PyObject_Vectorcall(method, arguments, last == pvjitExhausted ? 2 : 3, NULL);
}

/// Borrowed. The marker if it is not there, and null if looking might run Python code.
PyObject *pvjitLookUp(PyObject *dict, PyObject *key) {
  Found found = find(dict, key);
  return found.outcome == Equal ? *found.value : found.outcome == Different ? pvjitExhausted : NULL;
}

/// Borrowed. Null in both those cases.
PyObject *pvjitFindItem(PyObject *dict, PyObject *key) {
  Found found = find(dict, key);
  return found.outcome == Equal ? *found.value : NULL;
}

PyObject **pvjitOnlyValueOf(PyObject *dict, PyObject *name) {
  PyDictObject *table = (PyDictObject *)dict;
  if (table->ma_used != 1 || !DK_IS_UNICODE(table->ma_keys) ||
      DK_UNICODE_ENTRIES(table->ma_keys)->me_key != name)
    return NULL;
  PyObject **value =
      table->ma_values ? table->ma_values->values : &DK_UNICODE_ENTRIES(table->ma_keys)->me_value;
  return *value ? value : NULL;
}

PyObject *pvjitDictItem(SITE, PyObject *dict, PyObject *key) {
  Found found = find(dict, key);
  if (LIKELY(found.outcome == Equal))
    return retained(*found.value);
  pvjitEnterPython(native, site);
  return PyDict_Type.tp_as_mapping->mp_subscript(dict, key);
}

PyObject *pvjitDictGet(SITE, PyObject *method, PyObject *dict, PyObject *key, PyObject *otherwise) {
  Found found = find(dict, key);
  if (!LIKELY(found.outcome != Unsure))
    return callMethod(native, site, method, dict, key, otherwise);
  return retained(found.outcome == Equal        ? *found.value
                  : otherwise == pvjitExhausted ? Py_None
                                                : otherwise);
}

int64_t pvjitDictContains(SITE, PyObject *dict, PyObject *key) {
  int outcome = find(dict, key).outcome;
  if (LIKELY(outcome != Unsure))
    return outcome;
  pvjitEnterPython(native, site);
  return PyDict_Contains(dict, key);
}

int64_t pvjitSetDictItem(SITE, PyObject *dict, PyObject *key, PyObject *value) {
  Found found = find(dict, key);
  pvjitEpoch += *pvjitWatchOf(dict);
  if (found.outcome == Equal && isSimpleToChange(dict, value)) {
    change(dict, found.value, retained(value));
    return 0;
  }
  if (found.outcome == Different && isSimpleToChange(dict, NULL))
    return _PyDict_SetItem_KnownHash(dict, key, value, found.hash);
  pvjitEnterPython(native, site);
  return PyDict_SetItem(dict, key, value);
}

PyObject *pvjitDictSetDefault(SITE, PyObject *method, PyObject *dict, PyObject *key,
                              PyObject *otherwise) {
  Found found = find(dict, key);
  return found.outcome == Equal ? retained(*found.value)
                                : callMethod(native, site, method, dict, key, otherwise);
}

PyObject *pvjitDictPop(SITE, PyObject *method, PyObject *dict, PyObject *key, PyObject *otherwise) {
  Found found = find(dict, key);
  if (found.outcome != Equal || !isSimpleToChange(dict, NULL) || *pvjitWatchOf(dict))
    return callMethod(native, site, method, dict, key, otherwise);
  PyObject *value = retained(*found.value);
  // It has been found, so this cannot fail.
  (void)PyDict_DelItem(dict, key);
  return value;
}

int64_t pvjitDeleteDictItem(SITE, PyObject *dict, PyObject *key) {
  Found found = find(dict, key);
  if (found.outcome != Equal || !isSimpleToChange(dict, NULL) || *pvjitWatchOf(dict)) {
    pvjitEnterPython(native, site);
    return PyDict_DelItem(dict, key);
  }
  PyObject *storedKey = retained(found.value[-1]), *value = retained(*found.value);
  (void)PyDict_DelItem(dict, key);
  release(storedKey);
  release(value);
  return 0;
}

/// The baseline tier must have given the variable up.
bool pvjitCanReplaceGlobal(PyObject *globals, int64_t index, PyObject *name) {
  return pvjitGlobal(globals, index, name) && _PyObject_GC_IS_TRACKED(globals) &&
         (watchersOf(globals) & ~(pvjitConstantsWatcher < 0 ? 0 : 1 << pvjitConstantsWatcher)) == 0;
}

void pvjitReplaceGlobal(PyObject *globals, int64_t index, PyObject *value) {
  change(globals, &DK_UNICODE_ENTRIES(((PyDictObject *)globals)->ma_keys)[index].me_value, value);
}

/// As `find`, for a set.
static inline int findInSet(PySetObject *set, PyObject *key) {
  enum { Neighbours = 9 };
  Py_hash_t hash = plainHash(key, 0);
  size_t mask = set->mask, bucket = hash & mask;
  for (size_t perturbation = hash; hash != -1;
       perturbation >>= 5, bucket = ((bucket * 5) + perturbation + 1) & mask)
    for (size_t next = bucket, last = bucket + Neighbours <= mask ? bucket + Neighbours : bucket;
         next <= last; ++next) {
      setentry *entry = &set->table[next];
      if (!entry->key)
        return Different;
      int outcome = entry->hash == hash ? compareKeys(entry->key, key) : Different;
      if (outcome != Different)
        return outcome;
    }
  return Unsure;
}

int64_t pvjitFindInSet(PyObject *set, PyObject *key) { return findInSet((PySetObject *)set, key); }

PyObject *pvjitNewSet(void) { return allocated(PySet_New(NULL)); }

/// `outcome` is what pvjitFindInSet has just given, so no Python code runs.
int64_t pvjitAddIfNew(PyObject *set, PyObject *list, int64_t outcome, PyObject *key) {
  // After an exit the builtin is given the list and this key, so a key too many does no harm.
  bool isDone = outcome != Different || (PyList_Append(list, key) == 0 && PySet_Add(set, key) == 0);
  return unlessOutOfMemory(isDone ? set : NULL) ? 0 : -1;
}

int64_t pvjitSetContains(SITE, PyObject *set, PyObject *key) {
  int outcome = findInSet((PySetObject *)set, key);
  if (LIKELY(outcome != Unsure))
    return outcome;
  pvjitEnterPython(native, site);
  return PySet_Type.tp_as_sequence->sq_contains(set, key);
}

PyObject *pvjitAddToSet(SITE, PyObject *method, PyObject *set, PyObject *key) {
  int outcome = findInSet((PySetObject *)set, key);
  if (outcome == Unsure)
    pvjitEnterPython(native, site);
  return outcome == Equal || PySet_Add(set, key) == 0 ? retained(Py_None) : NULL;
}

int64_t pvjitIndexOfKey(PyDictKeysObject *keys, PyObject *name) {
  for (Py_ssize_t index = 0; keys->dk_kind != DICT_KEYS_GENERAL && index < keys->dk_nentries;
       ++index) {
    PyObject *key = DK_UNICODE_ENTRIES(keys)[index].me_key;
    if (key && strEquals(key, name))
      return index;
  }
  return -1;
}

const Py_ssize_t *pvjitKeyCount(PyDictKeysObject *keys) { return &keys->dk_nentries; }
