// Everything that differs between CPython versions, or needs their internal headers.
#pragma once

#include "pvjit/Bytecode/Rewrite.h"
#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/ArrayRef.h"

namespace pvjit::cpython {

/// Null if the internal layouts are as they were at build time, else what is wrong.
const char *selfTestFailure();

/// "python3.12" or the like.
std::string executableName();
/// Whether a function's annotations are evaluated only when they are asked for.
bool hasLazyAnnotations();
/// Whether the interpreter may report that error a line early, once it has warmed a function up.
bool mayMisplaceUnboundLocalError();

/// Runs a little Python code to find the answers of `unwindsOnClose` and
/// `endedGeneratorKeepsResumer`. False if that raised.
bool probeGeneratorClosing();
/// See `bytecode::Behaviour`.
bool unwindsOnClose();
/// Whether the frame of a generator that has run to its end has an `f_back`.
bool endedGeneratorKeepsResumer();

const uint8_t *interruptFlag(PyThreadState *thread);
bool hasOtherThreads(PyThreadState *thread);
/// Whether this thread has a signal handler to run. It may be asked from any thread, without the
/// GIL.
bool signalIsWaiting(PyThreadState *thread);
/// Runs signal handlers and hands over the GIL, as the interpreter would. False if that raised.
bool handleInterrupts();
int &framesLeft(PyThreadState *thread);

/// While it lives, pvjit's own calls do not count against the program's recursion limit.
class Headroom {
public:
  Headroom() { framesLeft(thread) += frames; }
  Headroom(const Headroom &) = delete;
  Headroom &operator=(const Headroom &) = delete;
  ~Headroom() { framesLeft(thread) -= frames; }

private:
  static constexpr int frames = 64;
  PyThreadState *thread = PyThreadState_Get();
};

/// While it lives no allocation starts the cycle collector, and so none runs Python code.
class NoCollection {
public:
  NoCollection() = default;
  NoCollection(const NoCollection &) = delete;
  NoCollection &operator=(const NoCollection &) = delete;
  ~NoCollection() {
    if (wasOn)
      PyGC_Enable();
  }

private:
  bool wasOn = PyGC_Disable() != 0;
};

/// Lets the interpreter be entered from C once more than usual, or once less. Python calling Python
/// does not count against that limit, so going through pvjit must not either.
void allowReentry(PyThreadState *thread, int times);
/// Tells the interpreter which machine stack the thread is on. An empty one is its own.
void announceStack(llvm::MutableArrayRef<char> stack);
/// Whether a debugger, profiler or coverage tool is active.
bool isTracing(PyThreadState *thread);
/// Whether `tracemalloc` is on.
bool tracesAllocations();
/// Null unless native code would now go wrong, or hide something from a tool.
const char *whyNotNative(PyThreadState *thread);
/// Whether `sys.monitoring` has events for this code alone, and words that change with that.
bool isMonitored(PyObject *code);
llvm::SmallVector<const void *, 2> monitoringWordsOf(PyObject *code);

/// Changes whenever the dict does, and is never 0.
const uint64_t *dictVersionAddress(PyObject *dict);
inline uint64_t dictVersion(PyObject *dict) { return *dictVersionAddress(dict); }
/// Takes the exception that is being raised, if any.
Ref takeException();
void raise(Ref exception);
/// Sets the exception that is being raised aside, for as long as it lives.
class SavedException {
public:
  SavedException() = default;
  SavedException(const SavedException &) = delete;
  SavedException &operator=(const SavedException &) = delete;
  ~SavedException() {
    if (exception)
      raise(std::move(exception));
  }

private:
  Ref exception = takeException();
};
/// Raises as a generator that returns does. Versions differ in the arguments and the context.
void stopIterationWith(PyObject *value);

/// The value of an int, and no subclass, that has a single digit.
std::optional<int64_t> smallInt(PyObject *object);
Ref toLong(const llvm::APInt &value, bool isSigned);
/// Nothing if it needs more than so many bits as a signed number.
std::optional<llvm::APInt> fromLong(PyObject *integer, unsigned bits);

bytecode::RawCode readCode(PyObject *code);
std::vector<std::string> localNames(PyObject *code);
/// A copy with other instructions, whose constants are followed by these.
Ref replaceCode(PyObject *code, const bytecode::Rewritten &rewritten, llvm::ArrayRef<Ref> added);
/// Borrowed, or null if it has none.
PyObject *lastConstant(PyObject *code);
/// Whether it is resume code or a trampoline.
bool hasHook(PyObject *code);
/// A function with this code that has the other's globals and builtins.
Ref functionLike(PyObject *function, PyObject *code);
/// Does what the instruction that gives a new function its `__annotate__` does.
void setAnnotate(PyObject *function, PyObject *annotate);
/// The function itself, or for a Prototype one that may be kept.
Ref lastingFunction(PyObject *function);
/// The function that a property, static method or class method calls. Null for anything else.
PyObject *wrappedBy(PyObject *descriptor, bool isStore);
/// Borrowed. What 3.14's LOAD_COMMON_CONSTANT gives.
PyObject *commonConstant(int index);
/// Whether it is a frame's `f_locals` that, from 3.13, writes straight to the variables.
bool isFrameLocals(PyObject *object);
/// Whether it stands in a module for what 3.15's `lazy import` has not loaded yet.
bool isLazyImport(PyObject *object);

/// What an asynchronous generator's `yield` makes of a value, or null if CPython has to make it.
Ref markAsItem(PyObject *value);
/// The generator of what `__anext__` or `asend` gave, or null for any other object.
PyObject *generatorOfRequest(PyObject *object);
/// `PyIter_Send` for what `__anext__` or `asend` gave. `resume` sends into the generator's own
/// frame, and sets the result.
PySendResult serveRequest(PyObject *object, PyObject *sent, PyObject **result,
                          llvm::function_ref<PySendResult(PyObject *)> resume);

} // namespace pvjit::cpython
