// One run of native code.
#pragma once

#include "pvjit/Runtime/PythonCode.h"
#include "pvjit/Runtime/ShadowStack.h"
#include "pvjit/Runtime/Workers.h"

#include "llvm/ADT/DenseMap.h"

#include <atomic>

namespace pvjit {

/// What a version's code refers to by number. A Keeper owns the objects.
struct Tables {
  std::vector<PyObject *> objects;
  llvm::DenseMap<ObjectId, PythonCode *> codes;
  std::vector<Site> sites;
  /// For each site, the code of each of its frames.
  std::vector<llvm::SmallVector<PythonCode *, 2>> siteCodes;
  /// One of each for each site. A kernel is null until it has been compiled.
  std::unique_ptr<Pace[]> paces;
  std::unique_ptr<std::atomic<ParallelKernel>[]> kernels;
};

/// A frame that is running neither natively nor in CPython.
struct SuspendedFrame {
  Ref function;
  PythonCode *code;
  unsigned instruction;
  /// Locals, then the stack.
  std::vector<Ref> slots;
  /// If it is a generator's, the generator, whose own frame is empty meanwhile.
  Ref generator;
  /// Its shadow frame, if Python code holds that. The variables must live as long as it does.
  Ref held;
};

struct Activation;

/// Native code that is waiting for a generator, and has not shown its frames yet.
struct Consumer {
  Activation *activation = nullptr;
  uint32_t site = 0;

  /// To be called before any Python code runs.
  void show();
};

struct Activation : NativeContext {
  Activation(PyThreadState *thread, const Tables &tables, PyObject *function)
      : NativeContext{.running = function}, thread(thread), tables(tables), shadows(this->thread) {}
  Activation(const Activation &) = delete;
  Activation &operator=(const Activation &) = delete;
  virtual ~Activation() = default;

  /// A vectorcall that may compile its callee.
  virtual PyObject *call(PyObject *callee, PyObject *const *arguments, size_t count,
                         PyObject *names) = 0;

  /// What resumes a real generator of this code natively.
  virtual Ref wrap(Ref generator, PythonCode &code) = 0;
  virtual bool assumptionsHold() = 0;
  /// Whether better code is waiting to be compiled, which the loop should move on to.
  virtual bool isOutgrown(bool atOutermostLoop) = 0;
  /// Notes what a probe has met. A miss is followed by an exit.
  virtual void observe(const Site &site, llvm::ArrayRef<PyObject *> objects, bool isMiss) = 0;
  /// Notes that an exception has come from the site.
  virtual void noteRaise(const Site &site) = 0;
  virtual bool mayContinue() = 0;
  /// Compiles it the first time. Null if that cannot be done now.
  virtual ParallelKernel kernelAt(uint32_t site) = 0;

  PyObject *functionOf(const FrameLayout &frame) const {
    return frame.function == RootFunctionId ? function() : tables.objects[frame.function];
  }
  PyObject *function() const { return static_cast<PyObject *>(running); }
  /// With those of the direct calls that are under way.
  void showFrames(uint32_t site);
  /// Where the shadow frames of the native function that is running begin, if they can be there.
  size_t firstShadow() const {
    return !callers ? 0 : callers->shown != 0 ? callers->shown : shadows.size();
  }
  /// Takes its frames off CPython's stack, once native code has returned.
  void hideFrames() {
    if (generator && shadows.isHeldFrom(0))
      handFrameToGenerator();
    shadows.truncate(0);
  }

  /// Readies it for another run, on this thread, and allows one reentry. False, having done
  /// neither,
  /// if there is no room for the run or a tool has to see it.
  bool begin();

  /// Goes on without the GIL, if another thread may want it. The next poll is then in a moment.
  void detach();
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
  ShadowStack shadows;
  Sharing sharing;
  Consumer consumer;
  /// How many consumers were waiting unshown when it began.
  int64_t unshownConsumers = 0;
  /// For an entry in mid-function, the slots that native code is about to take over.
  std::vector<Ref> *adopted = nullptr;

  /// After an exit: the frames, innermost first, why it left, and what the innermost is raising.
  std::vector<SuspendedFrame> exited;
  ExitReason reason = ExitReason::Error;
  decltype(Site::blame) blame;
  Ref exception;
  /// The exception's traceback already has the innermost frame.
  bool isReraising = false;
  /// What the last Helper::Send that ended was given back.
  Ref returned;
  /// The count of disturbances when the assumptions last held.
  uint64_t checkedAt = 0;

private:
  void handFrameToGenerator();
  bool release();
  /// Returns how many frames are then shown.
  size_t showFramesAbove(size_t depth, uint32_t site);

  /// Stands in for CPython's interrupt flag from when the GIL is given up until the next poll.
  std::atomic<uint8_t> pollIsDue = 0;
  std::unique_ptr<Ticker> ticker;
  uintptr_t lastBegunAt = 0;
};

} // namespace pvjit
