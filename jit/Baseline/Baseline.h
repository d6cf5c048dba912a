// The baseline tier: machine code for any function, made in microseconds from what its
// instructions have met. It runs on CPython's own frames, so it can stop at any instruction.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"

namespace pvjit::baseline {

/// Has all frames of the main interpreter come here, if that can be done.
void start();
/// For tests: code is compiled as soon as it has run, so that its guesses often fail.
inline bool isEager = false;
/// Afterwards all code runs in CPython, as soon as it goes on.
void stop();

/// The same for this thread alone, and for as long as it lives.
class Session {
public:
  Session();
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session();

  /// False if CPython has to run this thread's frames.
  explicit operator bool() const { return isUsable; }

private:
  bool isOpen = false, isUsable = false;
};

/// Whether the code has ever had machine code here.
bool hasCompiled(PyObject *code);
/// Whether something else has asked to see the function's calls, as a debugger may.
bool isIntercepted(PyObject *function, PyThreadState *thread);

/// Nothing takes the global for a constant from now on, so it may be stored to unannounced.
void forgetConstant(PyObject *globals, PyObject *name);

// These need a session.

/// Takes the references of the function and the arguments, of which the last have these names.
PyObject *callFunction(PyObject **arguments, size_t count, PyObject *function,
                       PyThreadState *thread, PyObject *names);
/// `PyIter_Send`, for any receiver.
PySendResult send(PyThreadState *thread, PyObject *receiver, PyObject *sent, PyObject **result);
/// Whether `resume` can run the code for this function.
bool accepts(PyObject *function, PyObject *code);
/// Runs code from an instruction in a new frame, which takes the slots. Locals beyond them are
/// unbound.
PyObject *resume(PyObject *function, PyObject *code, unsigned instruction,
                 llvm::MutableArrayRef<Ref> slots);

} // namespace pvjit::baseline
