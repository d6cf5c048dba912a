// Decides whether loops may leave out NumPy's warnings about scalars, and which warnings could be
// shown. It is asked at every call, so the answer is kept for as long as the error state and the
// filters are the same objects.
#include "Api.h"
#include "Elements/Flags.h"

#include "pvjit/Runtime/CPython/CPython.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace pvjit::numpy {
namespace {

/// What the filters may do with a warning, from the least to the most.
enum class Action : uint8_t { Ignore, ShowOnce, Other };

Action actionNamed(PyObject *name) {
  return llvm::StringSwitch<Action>(name ? textOf(name) : "")
      .Case("ignore", Action::Ignore)
      .Cases({"default", "module", "once"}, Action::ShowOnce)
      .Default(Action::Other);
}

/// Nothing if the error state does more than warn, or heeds underflow.
std::optional<int> flagsThatWarn() {
  Ref state = importModule("numpy").attribute("geterr")();
  int flags = 0;
  PyObject *name = nullptr, *mode = nullptr;
  for (Py_ssize_t at = 0; state && PyDict_Next(state.get(), &at, &name, &mode) != 0;) {
    if (textOf(mode) == "ignore")
      continue;
    int flag = llvm::StringSwitch<int>(textOf(name))
                   .Case("divide", FE_DIVBYZERO)
                   .Case("over", FE_OVERFLOW)
                   .Case("invalid", FE_INVALID)
                   .Default(0);
    if (flag == 0 || textOf(mode) != "warn")
      return std::nullopt;
    flags |= flag;
  }
  return state ? std::optional(flags) : std::nullopt;
}

Action strongestAction(PyObject *filters, PyObject *defaultAction) {
  Action strongest = Action::Ignore;
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(filters); ++index) {
    PyObject *action = nullptr, *message = nullptr, *category = nullptr, *module = nullptr;
    Py_ssize_t line = 0;
    if (PyArg_ParseTuple(PyTuple_GET_ITEM(filters, index), "OOOOn", &action, &message, &category,
                         &module, &line) == 0)
      return Action::Other;
    if (PyObject_IsSubclass(PyExc_RuntimeWarning, category) == 0)
      continue;
    strongest = std::max(strongest, actionNamed(action));
    if (message == Py_None && module == Py_None && line == 0)
      return strongest;
  }
  return std::max(strongest, actionNamed(defaultAction));
}

bool hasHook(PyObject *warnings) {
  auto isReplaced = [&](const char *name, const char *original) {
    return PyDict_GetItemString(warnings, name) != PyDict_GetItemString(warnings, original);
  };
  return isReplaced("showwarning", "_showwarning_orig") ||
         isReplaced("formatwarning", "_formatwarning_orig");
}

constexpr Heeded everything{warningFlags, /*runsHook=*/true};
thread_local Heeded heededHere = everything;

/// Its references are never released, since it outlives the interpreter.
struct Verdict {
  PyObject *errorVariable =
      importModule("numpy._core.umath").attribute("_extobj_contextvar").release();
  PyObject *warnings = importModule("warnings").attribute("__dict__").release();
  PyObject *promotionState = promotionStateReader().release();
  uint64_t warningsVersion = 0;
  PyObject *filterList = nullptr;
  PyObject *filters = nullptr;
  PyObject *errorState = nullptr;
  /// Nothing unless warnings may be omitted.
  std::optional<Heeded> heeded;

  /// The promotion rules can change with no other sign, and in NumPy 2.1 for one thread alone.
  bool promotesAsNumPy2() const {
    Ref state = Ref::steal(promotionState ? PyObject_CallNoArgs(promotionState) : nullptr);
    return !promotionState || (state && PyUnicode_CompareWithASCIIString(state.get(), "weak") == 0);
  }

  bool isCurrent(PyObject *state) const {
    return state == errorState && filters && cpython::dictVersion(warnings) == warningsVersion &&
           llvm::equal(
               llvm::ArrayRef(PySequence_Fast_ITEMS(filterList), PyList_GET_SIZE(filterList)),
               llvm::ArrayRef(PySequence_Fast_ITEMS(filters), PyTuple_GET_SIZE(filters)),
               std::equal_to());
  }

  std::optional<Heeded> renew(const Ref &state) {
    cpython::Headroom headroom;
    uint64_t version = cpython::dictVersion(warnings);
    Ref list = Ref::borrow(PyDict_GetItemString(warnings, "filters"));
    Ref copy = Ref::steal(list && PyList_Check(list.get()) ? PyList_AsTuple(list.get()) : nullptr);
    // This runs Python code, so another thread may get here too. Nothing is stored until it is
    // done.
    // With `-X context_aware_warnings` the filters in force may be elsewhere.
    PyObject *usesContext = PyDict_GetItemString(warnings, "_use_context");
    Action action =
        copy && (!usesContext || PyObject_Not(usesContext) == 1)
            ? strongestAction(copy.get(), PyDict_GetItemString(warnings, "defaultaction"))
            : Action::Other;
    std::optional<Heeded> found;
    if (std::optional<int> flags = action == Action::Other ? std::nullopt : flagsThatWarn())
      found = Heeded{action == Action::Ignore ? 0 : *flags, hasHook(warnings)};
    PyErr_Clear();
    Ref replaced[] = {Ref::steal(std::exchange(filterList, list.release())),
                      Ref::steal(std::exchange(filters, copy.release())),
                      Ref::steal(std::exchange(errorState, Py_NewRef(state.get())))};
    warningsVersion = version;
    return heeded = found;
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
  std::optional<Heeded> found = verdict->isCurrent(value) ? verdict->heeded : verdict->renew(state);
  heededHere = found.value_or(everything);
  return found && verdict->promotesAsNumPy2();
}

Heeded heeded() { return heededHere; }

} // namespace pvjit::numpy
