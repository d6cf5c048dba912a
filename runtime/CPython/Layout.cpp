#include "Layout.h"

#include "pvjit/Runtime/CPython/CPython.h"

// NOLINTBEGIN(readability-identifier-naming,readability-redundant-declaration)
extern "C" {
#if PY_MINOR_VERSION >= 13
PyObject *_Py_MakeCoro(PyFunctionObject *function);
int _Py_HandlePending(PyThreadState *thread);
#endif
extern int pvjitConstantsWatcher;
}
// NOLINTEND(readability-identifier-naming,readability-redundant-declaration)

namespace pvjit::cpython {

PyObject *newGenerator([[maybe_unused]] PyThreadState *thread, Frame *frame) {
  auto *function = reinterpret_cast<PyFunctionObject *>(functionOf(frame));
  PyCodeObject *code = codeOf(frame);
  if (function->func_code != reinterpret_cast<PyObject *>(code))
    return nullptr;
#if PY_MINOR_VERSION >= 13
  return _Py_MakeCoro(function);
#else
  if (thread->coroutine_origin_tracking_depth != 0)
    return nullptr;
  PyTypeObject *type = (code->co_flags & CO_COROUTINE) != 0         ? &PyCoro_Type
                       : (code->co_flags & CO_ASYNC_GENERATOR) != 0 ? &PyAsyncGen_Type
                                                                    : &PyGen_Type;
  PyGenObject *made =
      PyObject_GC_NewVar(PyGenObject, type, code->co_nlocalsplus + code->co_stacksize);
  if (!made)
    return nullptr;
  std::memset(&made->ob_base + 1, 0, offsetof(PyGenObject, gi_iframe) - sizeof(PyObject));
  made->gi_frame_state = FRAME_CLEARED;
  made->gi_name = Py_NewRef(function->func_name);
  made->gi_qualname = Py_NewRef(function->func_qualname);
#if PY_MINOR_VERSION == 11
  made->gi_code = reinterpret_cast<PyCodeObject *>(Py_NewRef(code));
#endif
  PyObject_GC_Track(made);
  return &made->ob_base;
#endif
}

bool attendToInterrupts([[maybe_unused]] PyThreadState *thread) {
#if PY_MINOR_VERSION >= 13
  return _Py_HandlePending(thread) == 0;
#else
  return handleInterrupts();
#endif
}

void visitObjects([[maybe_unused]] int (*visit)(PyObject *, void *)) {
#if PY_MINOR_VERSION >= 12
  PyUnstable_GC_VisitObjects(visit, nullptr);
#endif
}

bool startWatchingDicts([[maybe_unused]] void (*changed)(PyObject *, PyObject *)) {
#if PY_MINOR_VERSION >= 12
  static void (*const tell)(PyObject *, PyObject *) = changed;
  pvjitConstantsWatcher =
      PyDict_AddWatcher([](PyDict_WatchEvent event, PyObject *dict, PyObject *key, PyObject *) {
        tell(dict, event <= PyDict_EVENT_DELETED ? key : nullptr);
        return 0;
      });
  PyErr_Clear();
  return pvjitConstantsWatcher >= 0;
#else
  return true;
#endif
}

void watchDict([[maybe_unused]] PyObject *dict) {
#if PY_MINOR_VERSION >= 12
  PyDict_Watch(pvjitConstantsWatcher, dict);
#endif
}

} // namespace pvjit::cpython
