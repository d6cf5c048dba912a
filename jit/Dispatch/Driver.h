// Runs one call to its end. After an exit the call is a stack of suspended frames, and the
// innermost runs in CPython or in another version until it returns or stops. Nothing calls back in,
// so the machine stack does not grow with each exit.
#pragma once

#include "VersionActivation.h"

namespace pvjit {

/// Reference runs under way on all threads. The GIL guards it.
extern unsigned referenceRuns;

/// Calls that go through pvjit nest in C, where CPython's own would not.
PyObject *withRoomToNest(PyThreadState *thread, llvm::function_ref<PyObject *()> body);

class Driver {
public:
  /// `generator` is the one whose frame is the outermost.
  Driver(Program &program, PyThreadState *thread, PyObject *generator = nullptr)
      : program(program), thread(thread), generator(generator) {}

  PyObject *run(Version &version, PyObject *function, Admission &admission,
                llvm::function_ref<void()> releaseArguments, Program::TakeBack takeBack = nullptr);
  /// For a call that began without a driver, and has exited.
  PyObject *carryOn(VersionActivation &activation, Program::TakeBack takeBack = nullptr);

  /// For a call that began in the baseline, and enters native code by OSR.
  PyObject *finish(SuspendedFrame frame, Program::TakeBack takeBack);

private:
  /// Returns null after an exit, having added its frames.
  Ref enter(Version &version, PyObject *function, Admission &admission,
            llvm::function_ref<void()> releaseArguments, SuspendedFrame *continued = nullptr);
  void takeFrames(VersionActivation &activation, std::chrono::steady_clock::duration duration);
  Ref finishFrames(Program::TakeBack takeBack = nullptr);
  /// If the innermost frame ends, these pop it and set `outcome`, to null if it raised.
  /// `continueNatively` is false if there is no version to run.
  bool continueNatively(std::optional<Ref> &outcome);
  void continueInCPython(std::optional<Ref> &outcome, bool mayStop);
  bool continueInBaseline(std::optional<Ref> &outcome);
  /// Hands a callee's result to the frame that is waiting for it.
  void deliver(Ref result);
  /// The same for what an inlined generator has yielded or returned.
  void deliverFrom(PyObject *inlined, Ref result);
  /// Sends the exception to the innermost frame's handler. False if that frame has ended instead.
  bool raise();
  /// Whether CPython should go on for now, because compiling this entry would cost more than
  /// CPython has lost from it so far.
  bool isWorthWaiting(Entry &entry) const;
  void countExit(Version &version, const Activation &activation);
  void recordExitFeedback();
  void noteFeedbackChange(SiteHistory &history);

  Program &program;
  PyThreadState *thread;
  PyObject *generator;
  /// Outermost first.
  std::vector<SuspendedFrame> frames;
  /// How many of the frames are linked into the thread's stack.
  size_t linked = 0;
  /// For the innermost frame to raise.
  Ref exception;
  bool isReraising = false;
  /// Whether the innermost frame should go on in native code.
  bool goesOnNatively = false;
  /// Whether CPython has run any part of the call.
  bool hasLeftNative = false;
  /// If the last exit was one of those that speculation has to allow for, its version's weight.
  unsigned rareExitWeight = 0;

  /// An exit that would not have been needed by a more general form of its instruction.
  struct Avoidable {
    Version *version;
    SiteHistory *history;
    ExitReason reason;
  };
  std::optional<Avoidable> avoidable;
};

} // namespace pvjit
