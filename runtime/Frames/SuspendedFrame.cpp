#include "pvjit/Runtime/Frames/SuspendedFrame.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit {

using cpython::InterpreterFrame;

OwnedFrame::~OwnedFrame() {
  if (!frame)
    return;
  frame.clear();
  Py_DECREF(frame.free());
}

OwnedFrame OwnedFrame::allocate(PyObject *function, PyObject *code) {
  InterpreterFrame frame = InterpreterFrame::allocate(function, code);
  frame.forgetLocals(reinterpret_cast<PyCodeObject *>(code)->co_nlocalsplus);
  return OwnedFrame(frame);
}

InterpreterFrame SuspendedFrame::real() const {
  return generator ? InterpreterFrame::of(generator.get()) : held.get();
}

unsigned SuspendedFrame::movingLocals() const {
  return generator ? code->info.firstFreeVariable : code->code.raw.localCount;
}

void SuspendedFrame::link(PyThreadState *thread) {
  if (std::exchange(isLinked, true))
    return;
  restoreIterator();
  if (!generator && !held)
    held = OwnedFrame::allocate(function.get(), code->object);
  for (unsigned local = 0; local < movingLocals(); ++local)
    real().setSlot(local, slots[local].release());
  real().link(thread, next().workOffset);
}

void SuspendedFrame::unlink(PyThreadState *thread) {
  if (!std::exchange(isLinked, false))
    return;
  real().unlink(thread);
  for (unsigned local = 0; local < movingLocals(); ++local)
    slots[local] = real().take(local);
  real().forgetLocals(movingLocals());
  if (held && !held.get().isHeld())
    held = {};
}

bool SuspendedFrame::raise(PyThreadState *thread, Ref exception, bool hasTracebackEntry) {
  const bytecode::Instruction &raising = next();
  link(thread);
  cpython::raise(std::move(exception));
  if (!hasTracebackEntry)
    real().addToTraceback();
  exception = cpython::takeException();
  while (slots.size() >
         code->code.raw.localCount + (raising.handler < 0 ? 0 : raising.handlerDepth))
    slots.pop_back();
  if (raising.handler < 0) {
    slots.clear();
    real().end(thread);
    isLinked = false;
    cpython::raise(std::move(exception));
    return false;
  }
  unlink(thread);
  if (raising.handlerTakesOffset)
    slots.push_back(code->code.behaviour.tagsHandlerOffsets
                        ? Ref()
                        : Ref::steal(PyLong_FromLong(raising.workOffset / 2)));
  slots.push_back(std::move(exception));
  instruction = raising.handler;
  return true;
}

void SuspendedFrame::restoreIterator() {
  const FunctionInfo &info = code->info;
  size_t stacked = code->code.raw.localCount + info.iteratorDepth();
  if (info.isComprehension() && !slots[0] && stacked < slots.size())
    slots[0] = slots[stacked];
}

void SuspendedFrame::addClosure() {
  unsigned first = code->info.firstFreeVariable, count = code->code.raw.localCount - first;
  if (PyObject *closure = PyFunction_GET_CLOSURE(function.get())) {
    for (unsigned index = 0; index < count; ++index)
      slots[first + index] = Ref::borrow(PyTuple_GET_ITEM(closure, index));
    return;
  }
  function = cpython::lastingFunction(function.get());
  Ref cells = Ref::steal(PyTuple_New(count));
  if (!cells || !function)
    Py_FatalError("pvjit: no memory to rebuild a frame");
  for (unsigned index = 0; index < count; ++index) {
    Ref &cell = slots[first + index];
    cell = cell ? cell : Ref::steal(PyCell_New(nullptr));
    PyTuple_SET_ITEM(cells.get(), index, Ref(cell).release());
  }
  if (count > 0)
    PyFunction_SetClosure(function.get(), cells.get());
}

} // namespace pvjit
