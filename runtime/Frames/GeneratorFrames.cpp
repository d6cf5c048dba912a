#include "pvjit/Runtime/Frames/GeneratorFrames.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/Resume.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit {
namespace {

using bytecode::Op;

/// Items that bring a builtin to where it was.
Ref replayOf(const Ref &gathered, PyObject *error) {
  if (!gathered || PyList_CheckExact(gathered.get()))
    return gathered ? gathered : Ref::steal(PyList_New(0));
  // Adding and then subtracting a huge number moves `error` whole into the compensation term of
  // `sum`.
  constexpr double huge = 0x1p1023;
  static_assert(huge + largestSumError == huge);
  bool hasError = PyFloat_CheckExact(gathered.get()) && error != Py_None;
  return Ref::steal(hasError ? Py_BuildValue("[OddO]", error, huge, -huge, gathered.get())
                             : Py_BuildValue("[O]", gathered.get()));
}

} // namespace

Ref emptyGenerator(const SuspendedFrame &frame) {
  cpython::Headroom headroom;
  const FunctionInfo &info = frame.code->info;
  // The function may have been given other code since.
  Ref function = cpython::functionLike(frame.function.get(), frame.code->object);
  if (PyObject *closure = PyFunction_GET_CLOSURE(frame.function.get()); function && closure)
    PyFunction_SetClosure(function.get(), closure);
  // From 3.15 a generator expression starts by iterating its argument. This leaves nothing to free.
  Ref nothing = Ref::steal(PyTuple_New(0));
  llvm::SmallVector<PyObject *> placeholders(info.positionalCount, nothing.get());
  Ref generator = Ref::steal(function ? PyObject_Vectorcall(function.get(), placeholders.data(),
                                                            placeholders.size(), nullptr)
                                      : nullptr);
  if (!generator)
    Py_FatalError("pvjit: no memory to rebuild a generator");
  for (unsigned local = 0; local < info.firstFreeVariable; ++local)
    Py_XDECREF(pvjitTakeSlot(generator.get(), local));
  return generator;
}

void putSlotsBack(SuspendedFrame &frame) {
  frame.restoreIterator();
  // The free variables never left.
  for (auto [index, slot] : llvm::enumerate(frame.slots))
    if (index < frame.code->info.firstFreeVariable || index >= frame.code->code.raw.localCount)
      pvjitPutSlot(frame.generator.get(), int64_t(index), slot.release());
}

void putBack(SuspendedFrame &frame) {
  const bytecode::Code &code = frame.code->code;
  putSlotsBack(frame);
  if (code.instructions[frame.instruction].op == Op::Yield)
    pvjitSuspend(frame.generator.get(), code.instructions[frame.instruction + 1].offset,
                 int64_t(frame.slots.size()),
                 int64_t(code.instructions[frame.instruction - 1].op == Op::Send));
}

void replaceStopIteration(PyObject *generator) {
  bool isAsync = generator && PyAsyncGen_CheckExact(generator);
  bool isPlain = PyErr_ExceptionMatches(PyExc_StopIteration) != 0;
  if (!isPlain && (!isAsync || PyErr_ExceptionMatches(PyExc_StopAsyncIteration) == 0))
    return;
  Ref cause = cpython::takeException();
  PyErr_Format(PyExc_RuntimeError, "%s raised %s",
               isAsync     ? "async generator"
               : generator ? Py_TYPE(generator)->tp_name
                           : "generator",
               isPlain ? "StopIteration" : "StopAsyncIteration");
  Ref error = cpython::takeException();
  PyException_SetContext(error.get(), Ref(cause).release());
  PyException_SetCause(error.get(), cause.release());
  cpython::raise(std::move(error));
}

void restartConsumer(SuspendedFrame &frame, const Ref &item) {
  cpython::Headroom headroom;
  Ref items = replayOf(frame.slots.end()[-2], frame.slots.back().get());
  frame.slots.resize(frame.slots.size() - 2);
  if (items && item)
    PyList_Append(items.get(), item.get());
  // It is the first argument, after any receiver.
  Ref &generator = frame.slots.end()[-frame.code->code.instructions[frame.instruction].argument];
  generator = importModule("itertools").attribute("chain")(items, generator);
  if (!generator)
    Py_FatalError("pvjit: no memory to rebuild a call");
}

} // namespace pvjit
