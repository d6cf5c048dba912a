// The interpreter's state is declared with C11 atomics, which a C++ compiler need not accept.
//
// Internal fields move between patch releases, and one wheel has to serve them all. These are at
// the same place in each release of 3.11 to 3.15 that has them: the fields of PyThreadState,
// `ceval` and `gc.generation0`, and the runtime's `main_thread` and `ceval`. These move: `imports`,
// the runtime's `tracemalloc`, `ref_tracer` and `static_objects`, and _PyThreadStateImpl.
#define Py_BUILD_CORE_MODULE
#include <Python.h>

#include <internal/pycore_ceval.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>

#if PY_VERSION_HEX >= 0x030C0000
/// By how many bytes the fields of sys.monitoring have moved since the release that was built for.
static ptrdiff_t monitoringShift;

/// Valid for those fields alone.
static PyInterpreterState *monitoringFieldsOf(PyThreadState *thread) {
  return (PyInterpreterState *)((char *)thread->interp + monitoringShift);
}

/// Looks for the names of the tools, having lent one to a free id so that they are not all null.
static int findMonitoringFields(PyThreadState *thread) {
  enum { Tools = PY_MONITORING_SYS_PROFILE_ID, Farthest = 256 };
  _Static_assert(offsetof(PyInterpreterState, monitoring_tool_names[Tools]) + Farthest <=
                     sizeof(PyInterpreterState),
                 "the search stays inside");
  PyObject *monitoring = PySys_GetObject("monitoring"), *names[Tools];
  int lent = -1;
  for (int tool = 0; monitoring && tool < Tools; ++tool) {
    PyObject *name = PyObject_CallMethod(monitoring, "get_tool", "i", tool);
    if (name == Py_None && lent < 0) {
      Py_XDECREF(PyObject_CallMethod(monitoring, "use_tool_id", "is", lent = tool, "pvjit"));
      name = PyErr_Occurred() ? NULL : PyObject_CallMethod(monitoring, "get_tool", "i", tool);
    }
    PyErr_Clear();
    names[tool] = name == Py_None ? NULL : name;
    Py_XDECREF(name);
  }
  if (!monitoring || (lent < 0 ? !names[0] : !names[lent]))
    return 0;
  for (monitoringShift = -Farthest; monitoringShift <= Farthest;
       monitoringShift += sizeof(void *)) {
    PyObject **found = monitoringFieldsOf(thread)->monitoring_tool_names;
    if (memcmp((void *)found, (void *)names, sizeof names) != 0)
      continue;
    if (lent >= 0)
      Py_CLEAR(found[lent]);
    return 1;
  }
  monitoringShift = 0;
  Py_XDECREF(lent < 0 ? NULL : PyObject_CallMethod(monitoring, "free_tool_id", "i", lent));
  PyErr_Clear();
  return 0;
}
#endif

const void *pvjitEvalBreaker(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030D0000
  return &thread->eval_breaker;
#else
  return &thread->interp->ceval.eval_breaker;
#endif
}

int pvjitSignalIsWaiting(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030D0000
  return _Py_eval_breaker_bit_is_set(thread, _PY_SIGNALS_PENDING_BIT);
#else
  return thread->thread_id == _PyRuntime.main_thread &&
         _Py_atomic_load_relaxed(&_PyRuntime.ceval.signals_pending);
#endif
}

int pvjitHasMonitoringTool(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030C0000
  PyInterpreterState *fields = monitoringFieldsOf(thread);
  uintptr_t found = 0;
  for (int tool = 0; tool < PY_MONITORING_SYS_PROFILE_ID; ++tool)
    found |= (uintptr_t)fields->monitoring_tool_names[tool];
  // Before 3.14 a tool's events stay on when its id is freed.
  static const uint8_t none[sizeof fields->monitors.tools];
  return found != 0 || memcmp(fields->monitors.tools, none, sizeof none) != 0;
#else
  return 0;
#endif
}

/// Where the names of the tools are, and at least two words of which events are on.
void pvjitFindMonitoringWords(PyThreadState *thread, const void **names, const void **events) {
#if PY_VERSION_HEX >= 0x030C0000
  *names = (const void *)monitoringFieldsOf(thread)->monitoring_tool_names;
  *events = monitoringFieldsOf(thread)->monitors.tools;
#endif
}

/// `modules` follows the fields that are used at their built offsets. From 3.14 there are none.
int pvjitFindInterpreterFields(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030E0000
  return findMonitoringFields(thread);
#elif PY_VERSION_HEX >= 0x030C0000
  return thread->interp->imports.modules == PyImport_GetModuleDict() &&
         findMonitoringFields(thread);
#else
  return thread->interp->modules == PyImport_GetModuleDict();
#endif
}

/// From 3.15 whoever has run a generator's frame says whether it yielded.
void pvjitSayIfYielded(PyThreadState *thread, int hasYielded) {
#if PY_VERSION_HEX >= 0x030F0000
  ((_PyThreadStateImpl *)thread)->generator_return_kind =
      hasYielded ? GENERATOR_YIELD : GENERATOR_RETURN;
#endif
}
