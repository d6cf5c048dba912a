// One run of native code.
#pragma once

#include "pvjit/Runtime/Frames/ShownFrames.h"

#include "pvjit/Runtime/Frames/CapturedArrays.h"
#include "pvjit/Runtime/Values/Tokens.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace pvjit {

/// Native code that is waiting for a generator, and has not shown its frames yet.
struct Consumer {
  NativeFrame *native = nullptr;
  uint32_t site = 0;

  /// To be called before any Python code runs.
  void show();
};

struct Activation : NativeContext {
  Activation(PyThreadState *thread, const Tables &tables, PyObject *function)
      : NativeContext{.running = function}, thread(thread), tables(tables), frames(*this) {}
  Activation(const Activation &) = delete;
  Activation &operator=(const Activation &) = delete;
  virtual ~Activation() = default;

  /// Calls the first operand with the others, and may compile it. It may take any of their
  /// references, as CPython's own calls do, and leaves null in its place.
  virtual PyObject *call(llvm::MutableArrayRef<PyObject *> operands, PyObject *names) = 0;
  /// `PyIter_Send` for a generator, coroutine or asynchronous generator, which may be compiled.
  virtual PySendResult resume(PyObject *generator, PyObject *sent, PyObject **result,
                              Consumer consumer) = 0;
  virtual bool assumptionsHold() = 0;
  /// Whether better code is waiting to be compiled, which the loop should move on to.
  virtual bool isOutgrown(bool atOutermostLoop) = 0;
  /// Notes what a probe has met. A miss is followed by an exit.
  virtual void observe(const Site &site, llvm::ArrayRef<PyObject *> objects, bool isMiss) = 0;
  /// Notes that an exception has come from the site.
  virtual void noteRaise(const Site &site) = 0;
  virtual bool mayContinue() = 0;
  /// Runs `show`, which shows the frames, and may time it.
  virtual void sampleShowing(llvm::function_ref<void()> show) = 0;
  /// Compiles it the first time. Null if that cannot be done now.
  virtual ParallelKernel kernelAt(uint32_t site) = 0;

  PyObject *functionOf(const FrameLayout &frame) const {
    return frame.function == RootFunctionId ? function() : tables.objects[frame.function];
  }
  PyObject *function() const { return static_cast<PyObject *>(running); }
  static Activation &of(NativeContext *context) { return *static_cast<Activation *>(context); }

  /// To be called before any Python code runs. It shows the frames of the site, and those of the
  /// direct calls that are under way. A loop that goes on meanwhile `keepsArrays`.
  void enterPython(NativeFrame *native, uint32_t site, Word *words, bool keepsArrays = false);
  /// The same with only the latter.
  void showCallers();
  /// To be called before native code goes on. False if it has to exit, for an amendment.
  bool leavePython(NativeFrame *native);
  /// The same after something that may have shown the site or left finalisers. If native code has
  /// to exit, what `result` gives is kept for the frame that was waiting for it.
  bool finishCall(NativeFrame *native, uint32_t site, bool hasSucceeded,
                  llvm::function_ref<Ref()> result);
  /// The object of a LazyKind::Remembered or a LazyKind::Argument.
  Ref recall(NativeFrame *native, const ValueType &mark);
  Ref box(NativeFrame *native, const ValueType &type, const Word *words);
  Tokens &tokens() { return *(madeTokens ? madeTokens : madeTokens = std::make_unique<Tokens>()); }
  bool generatorIsHeld() const {
    return generator && cpython::InterpreterFrame::of(static_cast<PyObject *>(generator)).isHeld();
  }
  void countHeld(size_t others) { heldCount = others + (generatorIsHeld() ? 1 : 0); }

  /// Runs the code, and tidies up after it.
  PyObject *run(NativeEntry entry, const Word *arguments);
  /// Readies it for another run, on this thread, and allows one reentry. False, having done
  /// neither,
  /// if there is no room for the run or a tool has to see it.
  bool begin();

  /// Goes on without the GIL, if another thread may want it. The next poll is then in a moment.
  /// Other threads can see the frames of that poll's site meanwhile.
  void detach(NativeFrame *native, uint32_t site);
  /// Takes it back if it was given up. Anything may have changed, so the next poll looks.
  void attach();
  void pollSoon();

  /// Gives up the GIL for a while that has no polls.
  class Unlocked {
  public:
    Unlocked(Activation &activation, bool isAllowed)
        : activation(activation), released(isAllowed && activation.release()) {}
    Unlocked(const Unlocked &) = delete;
    Unlocked &operator=(const Unlocked &) = delete;
    ~Unlocked() {
      if (released)
        activation.attach();
    }

  private:
    Activation &activation;
    bool released;
  };

  PyThreadState *thread;
  const Tables &tables;
  ShownFrames frames;
  CapturedArrays capturedArrays;
  Sharing sharing;
  Consumer consumer;
  /// How many consumers were waiting unshown when it began.
  int64_t unshownConsumers = 0;
  /// Drops the caller's references to the arguments, once native code has its own.
  llvm::function_ref<void()> releaseArguments;
  /// The words of the last poll, whose frames stay shown while the GIL is given up.
  std::vector<Word> polled;
  /// After an exit: the frames, innermost first, why it left, and what the innermost is raising.
  std::vector<SuspendedFrame> exited;
  ExitReason reason = ExitReason::Error;
  decltype(Site::blame) blame;
  Ref exception;
  /// The exception's traceback already has the innermost frame.
  bool isReraising = false;
  /// What the last Primitive::Send that ended was given back, or the call that an exit follows.
  Ref returned;
  bool followsCall = false;
  /// The epoch in which the assumptions last held.
  uint64_t checkedAt = 0;

private:
  bool release();
  void stopTiming();
  /// Stands in for CPython's interrupt flag from when the GIL is given up until the next poll.
  std::atomic<uint8_t> pollIsDue = 0;
  std::unique_ptr<Ticker> ticker;
  std::unique_ptr<Tokens> madeTokens;
  NativeFrame *shownWhileDetached = nullptr;
  uintptr_t lastBegunAt = 0;
  /// The site whose run of Python code is being timed, if any.
  Tally *timed = nullptr;
  std::chrono::steady_clock::time_point timedSince;
};

} // namespace pvjit
