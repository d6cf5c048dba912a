// `raise`, `except`, `with`, `import`, `match` and `await`.
#include "Handlers.h"

#include "Baseline/Access.h"
#include "Calls.h"
#include "Helpers/Operations.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline::handlers {
namespace {

/// Borrowed.
PyObject *builtinOf(PyThreadState *thread, PyObject *name) {
  return PyDict_GetItem(cpython::currentFrame(thread)->f_builtins, name);
}

/// What asyncio's own classes give to `await` is sure to pass its checks.
bool isFuture(PyTypeObject *type) {
  return PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) &&
         llvm::is_contained({"_asyncio.Future", "_asyncio.Task"}, llvm::StringRef(type->tp_name));
}

} // namespace

PyObject *raise(PyObject **top, Step &step, PyThreadState *) {
  if (step.inputs > 0)
    raiseNew({top - step.inputs, top});
  else if (Ref handled = Ref::steal(PyErr_GetHandledException()))
    cpython::raise(std::move(handled));
  return consume(top, step, nullptr);
}

PyObject *reraise(PyObject **top, Step &, PyThreadState *) {
  cpython::raise(Ref::steal(top[-1]));
  return nullptr;
}

PyObject *pushException(PyObject **top, Step &, PyThreadState *) {
  PyObject *exception = top[-1];
  top[-1] = pvjitSwapException(retain(exception));
  return exception;
}

PyObject *popException(PyObject **top, Step &, PyThreadState *) {
  release(pvjitSwapException(top[-1]));
  return Py_None;
}

PyObject *matchException(PyObject **top, Step &step, PyThreadState *) {
  int64_t matches = pvjitMatchException(nullptr, 0, top[-2], top[-1]);
  return matches < 0 ? nullptr : consume(top, step, boolFor(matches != 0));
}

PyObject *enterWith(PyObject **top, Step &step, PyThreadState *thread) {
  PyTypeObject *type = Py_TYPE(top[-1]);
  if (!findSpecial(type, SpecialName::Enter) || !findSpecial(type, SpecialName::Exit))
    return runAlone(top, step, thread);
  Ref enter = Ref::steal(pvjitGetSpecial(nullptr, 0, int(SpecialName::Enter), top[-1]));
  Ref exit =
      Ref::steal(enter ? pvjitGetSpecial(nullptr, 0, int(SpecialName::Exit), top[-1]) : nullptr);
  release(top[-1]);
  PyObject *entered = exit ? callObject(top, 0, enter.release(), thread, nullptr) : nullptr;
  if (entered)
    top[-1] = exit.release();
  return entered;
}

PyObject *getSpecial(PyObject **top, Step &step, PyThreadState *) {
  PyObject *method = consume(top, step, pvjitGetSpecial(nullptr, 0, step.argument, top[-1]));
  return method ? storeCallee(top - 1, method, nullptr) : nullptr;
}

PyObject *getAsyncIterator(PyObject **top, Step &step, PyThreadState *thread) {
  const PyAsyncMethods *methods = Py_TYPE(top[-1])->tp_as_async;
  if (!methods || !methods->am_aiter)
    return runAlone(top, step, thread);
  Ref iterator = Ref::steal(methods->am_aiter(top[-1]));
  if (!iterator || PyAIter_Check(iterator.get()) != 0)
    return consume(top, step, iterator.release());
  return PyErr_Format(PyExc_TypeError,
                      "'async for' received an object from __aiter__ "
                      "that does not implement __anext__: %.100s",
                      Py_TYPE(iterator.get())->tp_name);
}

PyObject *endAsyncFor(PyObject **top, Step &step, PyThreadState *) {
  if (PyErr_GivenExceptionMatches(top[-1], PyExc_StopAsyncIteration) != 0)
    return consume(top, step, Py_None);
  cpython::raise(Ref::borrow(top[-1]));
  return nullptr;
}

PyObject *importName(PyObject **top, Step &step, PyThreadState *thread) {
  static PyObject *const name = PyUnicode_InternFromString("__import__");
  Ref import = Ref::borrow(builtinOf(thread, name));
  if (!import)
    return nullptr;
  Frame *frame = cpython::currentFrame(thread);
  PyObject *arguments[] = {step.object, frame->f_globals,
                           frame->f_locals ? frame->f_locals : Py_None, top[-1], top[-2]};
  return consume(top, step,
                 PyObject_Vectorcall(import.get(), arguments, std::size(arguments), nullptr));
}

PyObject *importFrom(PyObject **top, Step &step, PyThreadState *thread) {
  Peeked peeked = peek(top[-1], step.object);
  return peeked.found == Plain ? retain(peeked.object) : runAlone(top, step, thread);
}

PyObject *loadBuiltin(PyObject **, Step &step, PyThreadState *thread) {
  static PyObject *const name = PyUnicode_InternFromString("__build_class__");
  return Py_XNewRef(step.opcode == LOAD_BUILD_CLASS ? builtinOf(thread, name)
                                                    : PyExc_AssertionError);
}

PyObject *getLength(PyObject **top, Step &, PyThreadState *) {
  Py_ssize_t length = PyObject_Length(top[-1]);
  return length < 0 ? nullptr : pvjitAllocateInt(length);
}

PyObject *matchFlag(PyObject **top, Step &step, PyThreadState *) {
  return boolFor(PyType_HasFeature(Py_TYPE(top[-1]), step.argument));
}

PyObject *matchClass(PyObject **top, Step &step, PyThreadState *thread) {
  std::optional<PyObject *> matched = matchPlainClass(step.argument, {top - 3, top});
  return matched ? consume(top, step, *matched) : runAlone(top, step, thread);
}

PyObject *takeShortcut(PyObject **top, Step &step, PyThreadState *thread) {
  if (isOwnDelegate(step.shortcut, top[-1]))
    return top[-1];
  PyTypeObject *type = Py_TYPE(top[-1]);
  if (step.shortcut == bytecode::Shortcut::AsyncNext && type == &PyAsyncGen_Type)
    return type->tp_as_async->am_anext(top[-1]);
  if (step.shortcut == bytecode::Shortcut::AsyncItem)
    return consume(top, step, cpython::markAsItem(top[-1]).release());
  if (step.shortcut == bytecode::Shortcut::Awaitable && isFuture(type))
    return consume(top, step, type->tp_as_async->am_await(top[-1]));
  PyObject **first = top - step.inputs;
  Ref outputs = Ref::steal(pvjit::takeShortcut(step.shortcut, {first, top}));
  if (!outputs)
    return PyErr_Occurred() ? nullptr : runAlone(top, step, thread);
  drop(top, step.inputs);
  for (unsigned index = 0; index < step.outputs; ++index)
    first[index] = retain(PyTuple_GET_ITEM(outputs.get(), index));
  return first[step.outputs - 1];
}

} // namespace pvjit::baseline::handlers
