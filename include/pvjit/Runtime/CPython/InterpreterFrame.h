// CPython's own frames, as native code shows them and hands them over.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <vector>

struct _PyInterpreterFrame;

namespace pvjit::cpython {

/// A pointer to a frame, or null. Its owner is a generator, a thread, or whoever allocated it.
class InterpreterFrame {
public:
  InterpreterFrame() = default;
  /// The caller sets every local, and frees it. It has a reference to the function and the code.
  static InterpreterFrame allocate(PyObject *function, PyObject *code);
  static InterpreterFrame of(PyObject *generator);
  /// The innermost one, even if Python code could not see it.
  static InterpreterFrame running(PyThreadState *thread);
  /// It must have no locals and no object. Returns the reference to its function.
  PyObject *free() const;

  explicit operator bool() const { return frame != nullptr; }
  PyObject *code() const;
  PyObject *function() const;
  /// The generator that it is part of, or null.
  PyObject *generator() const;
  /// Its caller, if CPython called it without leaving the interpreter's loop.
  InterpreterFrame inlinedInto() const;
  /// Of the instruction that it is running, in bytes.
  unsigned offset() const;

  // `slot` and `setSlot` change no reference count.
  PyObject *slot(unsigned index) const;
  void setSlot(unsigned index, PyObject *object) const;
  Ref take(unsigned index) const;
  /// Makes the first so many locals unbound, without releasing them.
  void forgetLocals(unsigned count) const;

  /// Makes it the thread's innermost frame, standing at the instruction with this offset.
  void link(PyThreadState *thread, unsigned offset) const;
  void unlink(PyThreadState *thread) const;

  /// Whether Python code has asked for its object or its variables.
  bool wasSeen() const;
  /// Whether Python code still holds the frame's object or variables. If not, this drops its
  /// object.
  bool isHeld() const;
  /// Gives its object, and the dict of its variables, to the frame that carries its call on.
  void handOverTo(InterpreterFrame successor) const;
  /// Adds it to the traceback of the exception that is being raised. It must be the innermost.
  void addToTraceback() const;
  /// Unlinks it as its call ends. It owns its locals, which die unless its object is held.
  void end(PyThreadState *thread) const;
  /// The same for one that is not linked.
  void clear() const;

  /// For a frame that is waiting in the interpreter's loop: how many slots it has, and where it
  /// goes on. For a generator that has been entered, the second is where it resumes.
  unsigned slotCount() const;
  unsigned nextOffset() const;
  void setNext(unsigned offset, unsigned slotCount) const;
  /// Runs `body` with this frame, and the one that it has called, off the thread's stack.
  void setAside(PyThreadState *thread, llvm::function_ref<void()> body) const;
  /// The slots of the running frame, up to this object on its stack.
  std::vector<Ref> takeSlotsBelow(PyObject *marker) const;

private:
  explicit InterpreterFrame(_PyInterpreterFrame *frame) : frame(frame) {}

  friend PyObject *evaluate(PyObject *, PyObject *, unsigned, llvm::MutableArrayRef<Ref>,
                            InterpreterFrame);

  _PyInterpreterFrame *frame = nullptr;
};

/// Runs code from an offset in a new frame, which takes the slots, and the object of `predecessor`.
/// Locals beyond the slots are unbound.
PyObject *evaluate(PyObject *function, PyObject *code, unsigned offset,
                   llvm::MutableArrayRef<Ref> slots, InterpreterFrame predecessor = {});
/// The same for a generator that has been entered and has its slots, until it yields or ends.
PyObject *evaluateGenerator(PyObject *generator, unsigned offset, unsigned slotCount);

} // namespace pvjit::cpython
