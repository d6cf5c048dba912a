// Frames on CPython's stack that stand for native ones. One is *held* if a traceback, a callee's
// frame or a variable refers to it. It then stays with its call, and gets the variables at the end.
#pragma once

#include "pvjit/Runtime/PythonCode.h"

namespace pvjit {

class ShadowStack {
public:
  explicit ShadowStack(PyThreadState *const &thread) : thread(thread) {}
  ShadowStack(const ShadowStack &) = delete;
  ShadowStack &operator=(const ShadowStack &) = delete;
  ~ShadowStack() { truncate(0); }

  size_t size() const { return frames.size(); }
  /// Makes the frame at `depth`, which is at most the size, stand at that instruction.
  void show(size_t depth, PythonCode &code, unsigned instruction) {
    if (depth >= frames.size() || frames[depth].code != &code ||
        frames[depth].instruction != instruction)
      move(depth, code, instruction);
  }
  /// Adds a frame: `held` if there is one.
  void push(PythonCode &code, unsigned instruction, Ref held);
  void truncate(size_t depth) {
    while (frames.size() > depth)
      pop();
  }

  /// Holding a frame also holds its callers.
  bool isHeldFrom(size_t depth) const {
    for (; depth < frames.size(); ++depth)
      if (Py_REFCNT(frames[depth].frame.get()) > ownReferences)
        return true;
    return false;
  }
  /// If the frame at `depth` is that code's and is held, truncates the stack there and returns it.
  Ref takeHeld(size_t depth, const PythonCode &code);

private:
  struct Shown {
    PythonCode *code;
    unsigned instruction;
    Ref frame;
  };
  /// This stack's and CPython's.
  static constexpr Py_ssize_t ownReferences = 2;

  void move(size_t depth, PythonCode &code, unsigned instruction);
  void pop();

  PyThreadState *const &thread;
  llvm::SmallVector<Shown, 2> frames;
};

} // namespace pvjit
