// How this CPython lays out its objects and runs its frames, for code that works on them directly.
// It must be the first include of a file that uses it.
#pragma once

#include "Internals.h"

#include <internal/pycore_dict.h>
#include <internal/pycore_moduleobject.h>
#include <opcode.h>

extern "C" const int pvjitCachedIntsEnd;
extern "C" void pvjitSayIfYielded(PyThreadState *thread, int hasYielded);

namespace pvjit::cpython {

using Frame = _PyInterpreterFrame;

constexpr bool hasImmortals = PY_MINOR_VERSION >= 12;
constexpr bool hasMonitoring = PY_MINOR_VERSION >= 12;
constexpr bool hasDictWatchers = PY_MINOR_VERSION >= 12;
/// Whoever runs a frame also clears and pops it. Before that, its caller does.
constexpr bool runnerEndsFrame = PY_MINOR_VERSION >= 12;
/// A call has the callee and then self or null. Before that, a method and self, or null and a
/// callee.
constexpr bool selfFollowsCallee = PY_MINOR_VERSION >= 13;
/// The lowest bit of a local says that it holds no reference, and a null local has only that bit.
constexpr bool tagsLocals = PY_MINOR_VERSION >= 14;
/// The upper half of a reference count holds flags.
constexpr bool hasHalfCounts = PY_MINOR_VERSION >= 14;
/// An int has its sign and its count of digits in one tag. Before that it has a signed size.
constexpr bool tagsInts = PY_MINOR_VERSION >= 12;
/// The values under shared keys follow the instance. Before that it points to them.
constexpr bool embedsValues = PY_MINOR_VERSION >= 13;
/// That pointer shares a word with the instance's dict, and is one less than the address.
constexpr bool tagsValues = PY_MINOR_VERSION == 12;
/// A range's iterator counts down what is left. Before that it has an index.
constexpr bool rangesCountDown = PY_MINOR_VERSION >= 12;
/// An error from a property may lack the `name` and `obj` of the lookup, once the code is warm.
constexpr bool callsPropertiesDirectly = PY_MINOR_VERSION >= 12;
/// A call with `*` lets go of its tuple and dict before a Python function runs.
constexpr bool dropsUnpackedEarly = PY_MINOR_VERSION >= 12;
/// A conditional jump, and `not`, are only ever given a bool.
constexpr bool jumpsOnBools = PY_MINOR_VERSION >= 13;
/// A call that is not inlined lets go of self through a copy of its slot.
constexpr bool copiesSelf = PY_MINOR_VERSION >= 14;
/// See pvjitSayIfYielded, whose field may move in another patch release.
constexpr bool saysIfYielded = PY_MINOR_VERSION >= 15;
/// A generator's state says whether it waits in `yield from`, and its delegate is on top of its
/// stack.
constexpr bool marksDelegation = PY_MINOR_VERSION == 13 || PY_MINOR_VERSION == 14;
constexpr bool hasLazyImports = PY_MINOR_VERSION >= 15;
/// As in bytecode::Behaviour.
constexpr bool dropsInReverse = PY_MINOR_VERSION >= 14;
constexpr bool operatorsDropInReverse = PY_MINOR_VERSION >= 15;
constexpr bool tagsHandlerOffsets = PY_MINOR_VERSION >= 14;
constexpr unsigned iteratorSlots = PY_MINOR_VERSION >= 15 ? 2 : 1;

/// Where fields are, in bytes.
namespace at {
#if PY_MINOR_VERSION >= 13
constexpr int frameCode = offsetof(Frame, f_executable), framePosition = offsetof(Frame, instr_ptr);
/// In the thread's state.
constexpr int currentFrame = offsetof(PyThreadState, current_frame), frameHolder = -1;
constexpr int interruptFlag = offsetof(PyThreadState, eval_breaker);
constexpr int valuesAreValid = offsetof(PyDictValues, valid),
              valuesSize = offsetof(PyDictValues, size),
              valuesCapacity = offsetof(PyDictValues, capacity);
#else
constexpr int frameCode = offsetof(Frame, f_code), framePosition = offsetof(Frame, prev_instr);
/// In what the thread's state points to at `frameHolder`.
constexpr int currentFrame = offsetof(_PyCFrame, current_frame),
              frameHolder = offsetof(PyThreadState, cframe);
/// The interpreter has it, and not each thread.
constexpr int interruptFlag = -1;
constexpr int valuesAreValid = 0, valuesSize = -2, valuesCapacity = 0;
#endif
#if PY_MINOR_VERSION >= 12
constexpr int frameFunction = offsetof(Frame, f_funcobj);
constexpr int framesLeft = offsetof(PyThreadState, py_recursion_remaining);
constexpr int valuesPointer = -24;
#else
constexpr int frameFunction = offsetof(Frame, f_func);
constexpr int framesLeft = offsetof(PyThreadState, recursion_remaining);
constexpr int valuesPointer = -32;
#endif
#if PY_MINOR_VERSION >= 14
constexpr int frameHeight = offsetof(Frame, stackpointer), dictVersion = 0;
#else
constexpr int frameHeight = offsetof(Frame, stacktop),
              dictVersion = offsetof(PyDictObject, ma_version_tag);
#endif
constexpr int frameSlots = offsetof(Frame, localsplus);
constexpr int keysShape = offsetof(PyDictKeysObject, dk_log2_index_bytes);
static_assert(offsetof(PyDictKeysObject, dk_kind) == keysShape + 1);
constexpr int managedDict = -24, objectFlags = 6;
constexpr int intSize = 16, intDigits = 24;
} // namespace at

/// What `co_extra` points to.
struct CodeExtras {
  Py_ssize_t count;
  void *items[1];
};

/// The list and tuple iterators, which differ only in their class.
struct SequenceIterator {
  PyObject base;
  Py_ssize_t index;
  PyObject *sequence;
};

struct RangeIterator {
  PyObject base;
#if PY_MINOR_VERSION < 12
  long index;
#endif
  long start, step, length;
};

inline Py_ssize_t requestCodeExtra(freefunc release) {
#if PY_MINOR_VERSION >= 12
  return PyUnstable_Eval_RequestCodeExtraIndex(release);
#else
  return _PyEval_RequestCodeExtraIndex(release);
#endif
}

inline bool setCodeExtra(PyCodeObject *code, Py_ssize_t index, void *extra) {
#if PY_MINOR_VERSION >= 12
  return PyUnstable_Code_SetExtra(reinterpret_cast<PyObject *>(code), index, extra) == 0;
#else
  return _PyCode_SetExtra(reinterpret_cast<PyObject *>(code), index, extra) == 0;
#endif
}

/// CPython writes half of a count and then reads all of it, which stalls the processor. These do
/// the reverse.
inline uint32_t changeCount(PyObject *object, int change) {
  if constexpr (!hasImmortals)
    return uint32_t((object->ob_refcnt += change) != 0);
  uint32_t count = 0;
  std::memcpy(&count, object, sizeof count);
  if (int32_t(count) < 0)
    return 1;
  return object->ob_refcnt = count + change;
}

/// Changes whenever the class or one of its bases does. 0 if it has none.
inline uint32_t versionOf(PyTypeObject *type) {
#if PY_MINOR_VERSION < 13
  if (!PyType_HasFeature(type, Py_TPFLAGS_VALID_VERSION_TAG))
    return 0;
#endif
  return type->tp_version_tag;
}

inline PyObject *ownMember(PyTypeObject *type, PyObject *name) {
#if PY_MINOR_VERSION >= 12
  PyObject *dict = PyType_GetDict(type);
  Py_DECREF(dict);
#else
  PyObject *dict = type->tp_dict;
#endif
  return PyDict_GetItem(dict, name);
}

/// The keys under which the class's instances may keep their values, or null.
inline PyDictKeysObject *sharedKeysOf(PyTypeObject *type) {
#if PY_MINOR_VERSION >= 13
  bool shares = PyType_HasFeature(type, Py_TPFLAGS_INLINE_VALUES);
#else
  bool shares = PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
#endif
  return shares && PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)
             ? reinterpret_cast<PyHeapTypeObject *>(type)->ht_cached_keys
             : nullptr;
}

template <typename Field = PyObject *>
Field &fieldAt(void *object, int offset) {
  return *reinterpret_cast<Field *>(static_cast<char *>(object) + offset);
}

/// For an instance of such a class. Null if they have been moved to a dict.
inline PyDictValues *sharedValuesOf(PyObject *instance) {
  if constexpr (embedsValues) {
    auto *values = &fieldAt<PyDictValues>(instance, int(Py_TYPE(instance)->tp_basicsize));
    return fieldAt<uint8_t>(values, at::valuesAreValid) != 0 ? values : nullptr;
  }
  char *word = fieldAt<char *>(instance, at::valuesPointer);
  if constexpr (tagsValues)
    word = (reinterpret_cast<uintptr_t>(word) & 1) != 0 ? word + 1 : nullptr;
  return reinterpret_cast<PyDictValues *>(word);
}

inline void addToOrder(PyDictValues *values, int index) {
  _PyDictValues_AddToInsertionOrder(values, index);
}

/// The value of an int of at most so many digits, which may be 1 or 2.
template <size_t Digits>
bool readInt(PyObject *integer, int64_t &value) {
  auto word = fieldAt<int64_t>(integer, at::intSize);
  size_t count = tagsInts ? word >> 3 : std::abs(word);
  if (count > Digits)
    return false;
  const digit *digits = &fieldAt<digit>(integer, at::intDigits);
  int64_t magnitude = count < 2 ? digits[0] : digits[0] | (int64_t(digits[1]) << PyLong_SHIFT);
  value = magnitude * (tagsInts ? 1 - (word & 3) : (word > 0) - (word < 0));
  return true;
}

/// The value of an int of at most three digits.
inline bool readWideInt(PyObject *integer, __int128 &value) {
  auto word = fieldAt<int64_t>(integer, at::intSize);
  size_t count = tagsInts ? word >> 3 : std::abs(word);
  if (count > 3)
    return false;
  const digit *digits = &fieldAt<digit>(integer, at::intDigits);
  value = (count > 0 ? digits[0] : 0) | (count > 1 ? uint64_t(digits[1]) << PyLong_SHIFT : 0);
  value |= count > 2 ? __int128(digits[2]) << (2 * PyLong_SHIFT) : 0;
  value = (tagsInts ? (word & 3) == 2 : word < 0) ? -value : value;
  return true;
}

/// Gives an int that nothing else has another value, if that has one digit and is not a cached one.
inline bool overwriteInt(PyObject *old, int64_t value) {
  if (!old || !PyLong_CheckExact(old) || Py_REFCNT(old) != 1 || value < pvjitCachedIntsEnd ||
      value >= int64_t(PyLong_BASE))
    return false;
  fieldAt<int64_t>(old, at::intSize) = tagsInts ? 8 : 1;
  fieldAt<digit>(old, at::intDigits) = digit(value);
  return true;
}

/// What an entry to the interpreter takes of the limit on recursion in C.
constexpr int unitsPerEntry = 2;

/// Counts so many such entries.
inline void nestInC([[maybe_unused]] PyThreadState *thread, [[maybe_unused]] int entries) {
#if PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
  thread->c_recursion_remaining -= entries * unitsPerEntry;
#endif
}

/// Whether the interpreter could be entered from C once more.
inline bool hasRoomInC([[maybe_unused]] PyThreadState *thread) {
#if PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
  return thread->c_recursion_remaining > unitsPerEntry;
#else
  return true;
#endif
}

constexpr bool loadsAssertionError([[maybe_unused]] uint8_t opcode) {
#ifdef LOAD_ASSERTION_ERROR
  return opcode == LOAD_ASSERTION_ERROR;
#else
  return false;
#endif
}

/// For an instruction that has no neutral form.
constexpr bool importsStar(uint8_t opcode) {
#ifdef IMPORT_STAR
  return opcode == IMPORT_STAR;
#else
  return opcode == CALL_INTRINSIC_1;
#endif
}

/// What `gi_frame_state` is at a `yield`, whose argument is given.
constexpr int8_t suspendedState([[maybe_unused]] int argument) {
  return int8_t(FRAME_SUSPENDED + (PY_MINOR_VERSION >= 13 ? argument : 0));
}

/// Whether the instruction may find its local unbound.
constexpr bool checksLocal([[maybe_unused]] uint8_t opcode) {
#if PY_MINOR_VERSION >= 12
  return opcode == LOAD_FAST_CHECK;
#else
  return true;
#endif
}

/// A generator or coroutine for the running function, whose frame is still to be filled. Null with
/// no exception if CPython has to make it.
PyObject *newGenerator(PyThreadState *thread, Frame *frame);
/// Runs what the interrupt flag asks for. False if that raised.
bool attendToInterrupts(PyThreadState *thread);

/// All that the collector tracks, where CPython has a way to list them.
void visitObjects(int (*visit)(PyObject *, void *));

/// `changed` is told before each change to a watched dict, with no key if any may change. False if
/// there is no watcher to be had.
bool startWatchingDicts(void (*changed)(PyObject *dict, PyObject *key));
void watchDict(PyObject *dict);

} // namespace pvjit::cpython
