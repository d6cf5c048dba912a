// A call that is running neither natively nor in CPython.
#pragma once

#include "pvjit/Runtime/CPython/InterpreterFrame.h"
#include "pvjit/Runtime/Frames/PythonCode.h"

namespace pvjit {

/// Owns a frame that pvjit has allocated, or none.
class OwnedFrame {
public:
  OwnedFrame() = default;
  explicit OwnedFrame(cpython::InterpreterFrame frame) : frame(frame) {}
  OwnedFrame(OwnedFrame &&other) noexcept : frame(other.release()) {}
  OwnedFrame &operator=(OwnedFrame other) noexcept {
    std::swap(frame, other.frame);
    return *this;
  }
  /// If its object is still held, that is left with no variables.
  ~OwnedFrame();
  /// One with no locals.
  static OwnedFrame allocate(PyObject *function, PyObject *code);

  cpython::InterpreterFrame get() const { return frame; }
  cpython::InterpreterFrame release() { return std::exchange(frame, {}); }
  explicit operator bool() const { return bool(frame); }

private:
  cpython::InterpreterFrame frame;
};

struct SuspendedFrame {
  Ref function;
  PythonCode *code;
  unsigned instruction;
  /// Locals, then the stack.
  std::vector<Ref> slots;
  /// If it is a generator's, the generator, whose own frame has only the free variables meanwhile.
  Ref generator;
  /// Otherwise the frame that Python code holds or can see, if there is one.
  OwnedFrame held;
  /// While it is, its locals are in that frame.
  bool isLinked = false;

  const bytecode::Instruction &next() const { return code->code.instructions[instruction]; }
  /// Makes it the thread's innermost frame, for a callee to find.
  void link(PyThreadState *thread);
  void unlink(PyThreadState *thread);
  /// Raises the exception at its instruction. If it has a handler it goes there, and this returns
  /// true. If not its call ends, and the exception stays set.
  bool raise(PyThreadState *thread, Ref exception, bool hasTracebackEntry);
  /// Native code finds a function's cells through the function, and has them in slots only if the
  /// function is a prototype. This gives the frame both.
  void addClosure();
  /// Native code moves a comprehension's iterator from its variable to the stack. CPython has it
  /// in both.
  void restoreIterator();

private:
  cpython::InterpreterFrame real() const;
  /// Those that move to the real frame and back.
  unsigned movingLocals() const;
};

} // namespace pvjit
