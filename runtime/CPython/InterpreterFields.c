// The interpreter's state is declared with C11 atomics, which a C++ compiler need not accept.
#define Py_BUILD_CORE_MODULE
#include <Python.h>

#include <internal/pycore_ceval.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>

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
  for (int tool = 0; tool < PY_MONITORING_SYS_PROFILE_ID; ++tool)
    if (thread->interp->monitoring_tool_names[tool] != NULL)
      return 1;
#endif
  return 0;
}

/// As `sys.monitoring.free_tool_id`, which from 3.14 would also undo what the tool has set.
void pvjitFreeMonitoringTool(PyThreadState *thread, int tool) {
#if PY_VERSION_HEX >= 0x030C0000
  Py_CLEAR(thread->interp->monitoring_tool_names[tool]);
#endif
}

const void *pvjitModules(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030C0000
  return thread->interp->imports.modules;
#else
  return thread->interp->modules;
#endif
}
