// Looks at code that CPython is running, and steps in at its calls and loops.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include <chrono>
#include <vector>

namespace pvjit::cpython {

/// A frame on a thread's stack, or none. Only comparing it is safe once the frame has ended.
class LiveFrame {
public:
  LiveFrame() = default;
  static LiveFrame innermost(PyThreadState *thread);
  LiveFrame caller() const;
  explicit operator bool() const { return frame != nullptr; }
  bool operator==(const LiveFrame &) const = default;

  PyObject *code() const;
  PyObject *function() const;
  /// Of the instruction that it is running, in bytes.
  unsigned offset() const;
  /// Whether it stands for native code, or is the rest of a native call that has exited.
  bool belongsToNativeCall(PyThreadState *thread) const;
  /// Whether it is a plain function's or a module's, and nothing else could watch its variables.
  bool canBeTakenOver() const;

  // Only a loop handler may use these, and only on the frame that it was given.
  /// Locals, cells and free variables, and then the stack.
  std::vector<PyObject *> slots() const;
  /// Takes the slots and hides the frame. One of the next two must follow.
  std::vector<Ref> suspend() const;
  void resumeAt(unsigned offset, std::vector<Ref> slots) const;
  /// Makes it return, or with no result pass on the exception that is set, past all its handlers.
  void finish(PyObject *ending, Ref result) const;

private:
  explicit LiveFrame(void *frame);

  void *frame = nullptr;
};

/// What LiveFrame::finish needs for frames of this code. Null with an exception set if it fails.
Ref endingFor(PyObject *code);

/// Called when the frame has jumped back to the instruction at this offset.
using LoopHandler = void (*)(LiveFrame frame, unsigned offset);
/// Must be called before the program starts, because it would call the program's audit hooks.
void prepareToWatchLoops();
/// Watches one frame at a time, which slows it. False if that cannot be done now.
bool watchLoops(PyThreadState *thread, LiveFrame frame, LoopHandler handler);
void stopWatchingLoops();

/// Sends the function's calls to `hook`, as long as the hooks are paid for.
void hookCalls(PyObject *function, vectorcallfunc hook);
void unhookCalls(PyObject *function);
/// Whether the function has any hook, not only pvjit's.
bool isHooked(PyObject *function);
/// Whether a debugger or the like has replaced the interpreter's loop.
bool hasOtherEvaluator(PyThreadState *thread);
/// CPython 3.11 heeds hooks only in a mode that slows every other call. This allows that mode to
/// cost so much more.
void payForHooks(std::chrono::nanoseconds time);
/// Leaves that mode until the next payment.
void restHooks();

/// Has the main thread call this soon. It needs no GIL.
void callOnMainThread(PyThreadState *mainThread, int (*function)(void *));
bool isFinalising();

} // namespace pvjit::cpython
