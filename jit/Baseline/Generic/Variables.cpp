// Locals, cells and globals. A module's code runs here only if its globals are its namespace.
#include "Handlers.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline::handlers {
namespace {

PyObject *&contentsOf(PyThreadState *thread, const Step &step) {
  return as<PyCellObject>(objectIn(slotsOf(cpython::currentFrame(thread))[step.argument]))->ob_ref;
}

} // namespace

PyObject *copyFreeVariables(PyObject **, Step &step, PyThreadState *thread) {
  Frame *frame = cpython::currentFrame(thread);
  PyObject *closure = as<PyFunctionObject>(functionOf(frame))->func_closure;
  Slot *next = slotsOf(frame) + step.height - step.argument;
  for (PyObject *cell : llvm::ArrayRef(as<PyTupleObject>(closure)->ob_item, step.argument))
    *next++ = slotFor(retain(cell));
  return Py_None;
}

PyObject *makeCell(PyObject **, Step &step, PyThreadState *thread) {
  Frame *frame = cpython::currentFrame(thread);
  PyObject *cell = PyCell_New(objectIn(slotsOf(frame)[step.argument]));
  if (cell)
    storeLocal(frame, step.argument, cell);
  return cell;
}

PyObject *deleteLocal(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *old = takeSlot(cpython::currentFrame(thread), step.argument);
  if (!old)
    return runAlone(top, step, thread);
  release(old);
  return Py_None;
}

PyObject *loadDeref(PyObject **, Step &step, PyThreadState *thread) {
  return Py_XNewRef(contentsOf(thread, step));
}

PyObject *storeDeref(PyObject **top, Step &step, PyThreadState *thread) {
  releaseOptional(std::exchange(contentsOf(thread, step), top[-1]));
  return Py_None;
}

PyObject *deleteDeref(PyObject **, Step &step, PyThreadState *thread) {
  PyObject *old = std::exchange(contentsOf(thread, step), nullptr);
  releaseOptional(old);
  return old ? Py_None : nullptr;
}

PyObject *loadGlobal(PyObject **top, Step &step, PyThreadState *thread) {
  Frame *frame = cpython::currentFrame(thread);
  PyObject *value = PyDict_GetItemWithError(frame->f_globals, step.object);
  if (!value && !PyErr_Occurred())
    value = PyDict_GetItemWithError(frame->f_builtins, step.object);
  if (!value)
    return PyErr_Occurred() ? nullptr : runAlone(top, step, thread);
  if (cpython::hasLazyImports && pvjitIsLazyImport(value))
    return nullptr;
  return step.hasResult ? retain(value) : storeCallee(top, retain(value), nullptr);
}

PyObject *storeGlobal(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *globals = cpython::currentFrame(thread)->f_globals;
  return consume(top, step, outcomeOf(PyDict_SetItem(globals, step.object, top[-1])));
}

PyObject *deleteGlobal(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *globals = cpython::currentFrame(thread)->f_globals;
  return PyDict_GetItem(globals, step.object) ? outcomeOf(PyDict_DelItem(globals, step.object))
                                              : runAlone(top, step, thread);
}

} // namespace pvjit::baseline::handlers
