// Decides whether loops may leave out NumPy's warnings. It is asked at every call, so the answer is
// kept for as long as the error state and the filters are the same objects.
#include "Api.h"

#include "pvjit/Runtime/CPython.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::numpy {
namespace {

bool isLenientAction(PyObject *action) {
  return action && llvm::is_contained({"default", "module", "once", "ignore"}, textOf(action));
}

bool errorStateIsLenient() {
  Ref state = importModule("numpy").attribute("geterr")();
  PyObject *name = nullptr, *mode = nullptr;
  for (Py_ssize_t at = 0; state && PyDict_Next(state.get(), &at, &name, &mode) != 0;)
    if (textOf(mode) != "ignore" && (textOf(mode) != "warn" || textOf(name) == "under"))
      return false;
  return bool(state);
}

bool filtersAreLenient(PyObject *filters, PyObject *defaultAction) {
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(filters); ++index) {
    PyObject *action = nullptr, *message = nullptr, *category = nullptr, *module = nullptr;
    Py_ssize_t line = 0;
    if (PyArg_ParseTuple(PyTuple_GET_ITEM(filters, index), "OOOOn", &action, &message, &category,
                         &module, &line) == 0)
      return false;
    if (PyObject_IsSubclass(PyExc_RuntimeWarning, category) == 0)
      continue;
    if (!isLenientAction(action))
      return false;
    if (message == Py_None && module == Py_None && line == 0)
      return true;
  }
  return isLenientAction(defaultAction);
}

/// Its references are never released, since it outlives the interpreter.
struct Verdict {
  PyObject *errorVariable =
      importModule("numpy._core.umath").attribute("_extobj_contextvar").release();
  PyObject *warnings = importModule("warnings").attribute("__dict__").release();
  uint64_t warningsVersion = 0;
  PyObject *filterList = nullptr;
  PyObject *filters = nullptr;
  PyObject *errorState = nullptr;
  bool isLenient = false;

  bool isCurrent(PyObject *state) const {
    return state == errorState && filters && cpython::dictVersion(warnings) == warningsVersion &&
           llvm::equal(
               llvm::ArrayRef(PySequence_Fast_ITEMS(filterList), PyList_GET_SIZE(filterList)),
               llvm::ArrayRef(PySequence_Fast_ITEMS(filters), PyTuple_GET_SIZE(filters)),
               std::equal_to());
  }

  bool renew(const Ref &state) {
    cpython::Headroom headroom;
    uint64_t version = cpython::dictVersion(warnings);
    Ref list = Ref::borrow(PyDict_GetItemString(warnings, "filters"));
    Ref copy = Ref::steal(list && PyList_Check(list.get()) ? PyList_AsTuple(list.get()) : nullptr);
    // This runs Python code, so another thread may get here too. Nothing is stored until it is
    // done.
    // With `-X context_aware_warnings` the filters in force may be elsewhere.
    PyObject *usesContext = PyDict_GetItemString(warnings, "_use_context");
    bool lenient = copy && (!usesContext || PyObject_Not(usesContext) == 1) &&
                   filtersAreLenient(copy.get(), PyDict_GetItemString(warnings, "defaultaction")) &&
                   errorStateIsLenient();
    PyErr_Clear();
    Ref replaced[] = {Ref::steal(std::exchange(filterList, list.release())),
                      Ref::steal(std::exchange(filters, copy.release())),
                      Ref::steal(std::exchange(errorState, Py_NewRef(state.get())))};
    warningsVersion = version;
    return isLenient = lenient;
  }
};

} // namespace

bool mayOmitWarnings() {
  // Not a guarded static: importing may hand the GIL to a thread that would then wait for the
  // guard.
  static Verdict *verdict = nullptr;
  if (!verdict)
    verdict = new Verdict;
  PyObject *value = nullptr;
  if (!verdict->errorVariable || !verdict->warnings ||
      PyContextVar_Get(verdict->errorVariable, Py_None, &value) < 0) {
    PyErr_Clear();
    return false;
  }
  Ref state = Ref::steal(value);
  return verdict->isCurrent(value) ? verdict->isLenient : verdict->renew(state);
}

} // namespace pvjit::numpy
