// One run of native code.
#pragma once

#include "pvjit/Runtime/PythonCode.h"

#include "llvm/ADT/DenseMap.h"

namespace pvjit {

/// What a version's code refers to by number. A Keeper owns the objects.
struct Tables {
  std::vector<PyObject *> objects;
  llvm::DenseMap<ObjectId, PythonCode *> codes;
  std::vector<Site> sites;
};

/// Frames on CPython's stack that stand for native ones.
class ShadowStack {
public:
  explicit ShadowStack(PyThreadState *thread) : thread(thread) {}
  ShadowStack(const ShadowStack &) = delete;
  ShadowStack &operator=(const ShadowStack &) = delete;
  ~ShadowStack() { truncate(0); }

  size_t size() const { return frames.size(); }
  /// Makes the frame at `depth`, which is at most the size, stand at that instruction.
  void show(size_t depth, PythonCode &code, unsigned instruction);
  void truncate(size_t depth) {
    while (frames.size() > depth)
      pop();
  }

private:
  void pop();

  PyThreadState *thread;
  llvm::SmallVector<std::pair<PythonCode *, Ref>, 2> frames;
};

/// A frame that is running neither natively nor in CPython.
struct SuspendedFrame {
  Ref function;
  PythonCode *code;
  unsigned instruction;
  /// Locals, then the stack.
  std::vector<Ref> slots;
};

struct Activation : NativeContext {
  Activation(PyThreadState *thread, const Tables &tables, PyObject *function)
      : NativeContext{}, tables(tables), function(function), shadows(thread) {}
  Activation(const Activation &) = delete;
  Activation &operator=(const Activation &) = delete;
  virtual ~Activation() = default;

  /// A vectorcall that may compile its callee.
  virtual PyObject *call(PyObject *callee, PyObject *const *arguments, size_t count,
                         PyObject *names) = 0;
  virtual bool assumptionsHold() = 0;
  virtual bool mayContinue() = 0;

  PyObject *functionOf(const FrameLayout &frame) const {
    return frame.function == RootFunctionId ? function : tables.objects[frame.function];
  }
  void showFrames(const Site &site);

  const Tables &tables;
  PyObject *function;
  ShadowStack shadows;
  /// For an entry in mid-function, the slots that native code is about to take over.
  std::vector<Ref> *adopted = nullptr;

  /// After an exit: the frames, innermost first, why it left, and what the innermost is raising.
  std::vector<SuspendedFrame> exited;
  ExitReason reason = ExitReason::Error;
  Ref exception;
};

} // namespace pvjit
