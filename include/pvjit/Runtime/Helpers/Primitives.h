// What the primitives and the rest of the runtime need of each other.
#pragma once

#include <Python.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// The NativeFrame and the site from which a primitive is called. The baseline tier has none.
#define SITE void *native, uint32_t site

#include "pvjit/ABI/PrimitivePrototypes.inc"

/// Goes up whenever Python code may run, so that native code knows when to check its assumptions.
extern uint64_t pvjitEpoch;
/// What ExhaustedId stands for.
extern PyObject *pvjitExhausted;
/// Set for each dict that a version assumes something about, and for a few others.
extern bool pvjitWatchedDicts[4096];
static inline bool *pvjitWatchOf(PyObject *dict) {
  return &pvjitWatchedDicts[((uintptr_t)dict >> 4) % sizeof pvjitWatchedDicts];
}

/// From 3.14 a dict has no version, so a watcher counts the changes to those that matter. It is -1
/// if CPython had none to spare. Dicts may share a count.
extern int pvjitDictWatcher;
extern uint64_t pvjitDictVersions[sizeof pvjitWatchedDicts];
static inline uint64_t *pvjitVersionOf(PyObject *dict) {
  return &pvjitDictVersions[pvjitWatchOf(dict) - pvjitWatchedDicts];
}
bool pvjitIsLazyImport(PyObject *object);

/// `tp_iternext` of a generator. Native code's own frames are shown only if the generator needs
/// them.
PyObject *pvjitNextFrom(void *native, uint32_t site, PyObject *generator);

void pvjitStartPrimitives(void);
/// Shows the frames of a site, and advances the epoch.
void pvjitEnterPython(void *native, uint32_t site);

/// An object whose end may run Python code waits until the frames have been shown.
extern uint64_t pvjitWaitingCount;
void pvjitFinaliseWaiting(void);
static inline void pvjitRunFinalisers(void) {
  if (pvjitWaitingCount != 0)
    pvjitFinaliseWaiting();
}
/// What becomes of NumPy's dead objects. All null until it is loaded.
struct PvjitInNumPy {
  PyTypeObject *arrayType;
  /// Keeps an array to be used again, if it is worth it.
  bool (*keepArray)(PyObject *array);
  /// Ends an object, if it is NumPy's and that runs no Python code.
  bool (*end)(PyObject *object);
};
extern struct PvjitInNumPy pvjitInNumPy;

/// CPython 3.11 collects cycles inside allocations. In native code it has to wait, as it does in
/// later versions, for the poll that this flag asks for.
void pvjitPostponeCollector(const uint8_t **interruptFlag);
void pvjitAllowCollector(void);
bool pvjitIsCollectionDue(void);
void pvjitAskForCollection(void);

PyObject *pvjitAllocateInt(int64_t value);
PyObject *pvjitAllocateFloat(double value);
/// For an object whose count has reached 0. One whose end may run Python code is left waiting.
void pvjitDestroy(PyObject *object);
/// `PyObject_GC_Track`, but quicker.
void pvjitTrack(PyObject *object);
/// Whether the caller may replace one of the dict's values by any other, which it then has to do.
bool pvjitBeginChange(PyObject *dict);
extern PyObject *pvjitCharacters[256];
/// Whether it and its bases were made by `class` statements, and so have no C code of their own.
bool pvjitIsPlainClass(PyTypeObject *type);

/// The first of its bases that was not.
PyTypeObject *pvjitBuiltinBaseOf(PyTypeObject *type);

/// A new instance of a class that has `object`'s `__new__`, if a dead one is at hand. Else null.
PyObject *pvjitSpareInstance(PyTypeObject *type);
extern int64_t pvjitSpareInstanceCount;
void pvjitFreeSpareInstances(void);
/// Only optimised code keeps many, and only while it runs.
static inline void pvjitTrimSpareInstances(void) {
  if (pvjitSpareInstanceCount > 1024)
    pvjitFreeSpareInstances();
}

/// Whether its instances keep their attributes under keys that they share, and those keys.
PyDictKeysObject *pvjitSharedKeys(PyTypeObject *type);
/// The index of a string's entry among such keys or those of a dict of strings, or -1.
int64_t pvjitIndexOfKey(PyDictKeysObject *keys, PyObject *name);
/// It changes when a key is added.
const Py_ssize_t *pvjitKeyCount(PyDictKeysObject *keys);
/// Where a dict keeps its value, if `name` is its only key. Else null.
PyObject **pvjitOnlyValueOf(PyObject *dict, PyObject *name);

PyObject *pvjitJoinAscii(PyObject *separator, PyObject *const *pieces, int64_t count);
/// For numbers and flat tuples of them. Else null, with no exception.
PyObject *pvjitComparePlainly(PyObject *a, PyObject *b, int comparison);
void pvjitSetIteratorIndex(PyObject *iterator, int64_t index);

/// Whether the generator is waiting to be resumed with this value.
bool pvjitIsResumable(PyObject *generator, PyObject *sent);
/// Marks it as running. Its slots are about to be taken.
void pvjitEnterGenerator(PyObject *generator);
bool pvjitHasBegun(PyObject *generator);
bool pvjitHasYielded(PyObject *generator);
/// Returns whether it has yielded since. If not, it is now finished.
bool pvjitLeaveGenerator(PyObject *generator);
/// The same two, for one that has an exception of its own to handle.
void pvjitBeginResume(PyThreadState *thread, PyObject *generator);

bool pvjitEndResume(PyThreadState *thread, PyObject *generator);
void pvjitFinishGenerator(PyObject *generator);
/// Marks it as running again, when it is CPython that has to do the `yield`.
void pvjitUndoSuspend(PyObject *generator);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
