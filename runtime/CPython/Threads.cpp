// The state of a thread and its interpreter.
#include "Internals.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/Primitives.h"

#include <bit>

extern "C" {
const void *pvjitEvalBreaker(PyThreadState *thread);
int pvjitHasMonitoringTool(PyThreadState *thread);
int pvjitSignalIsWaiting(PyThreadState *thread);
const void *pvjitModules(PyThreadState *thread);
}

namespace pvjit::cpython {
namespace {

const char *runSelfTest() {
  PyThreadState *thread = PyThreadState_Get();
  if (pvjitModules(thread) != PyImport_GetModuleDict())
    return "this CPython's interpreter state is not laid out as the one that pvjit was built for";
  pvjitStartPrimitives();
  if (pvjitDictWatcher < 0)
    return "other extensions have taken all of CPython's dict watchers";
  Ref code = Ref::steal(PyCode_NewEmpty("<pvjit>", "self test", 1));
  Ref globals = Ref::steal(PyDict_New());
  Ref frame = newShadowFrame(code.get(), globals.get());
  pushShadowFrame(thread, frame.get());
  moveShadowFrame(frame.get(), 0);
  bool isVisible = PyEval_GetGlobals() == globals.get() &&
                   reinterpret_cast<PyObject *>(PyEval_GetFrame()) == frame.get();
  popShadowFrame(thread, frame.get());
  return isVisible ? nullptr
                   : "this CPython's frames are not laid out as those that pvjit was built for";
}

} // namespace

const char *selfTestFailure() {
  static const char *failure = runSelfTest();
  return failure;
}

const uint8_t *interruptFlag(PyThreadState *thread) {
  static_assert(std::endian::native == std::endian::little, "the events are in the lowest byte");
  return static_cast<const uint8_t *>(pvjitEvalBreaker(thread));
}

bool hasOtherThreads(PyThreadState *thread) { return thread->prev || thread->next; }

bool signalIsWaiting(PyThreadState *thread) { return pvjitSignalIsWaiting(thread) != 0; }

bool handleInterrupts() {
  // First, so that a signal handler is given the frame that it interrupted.
  if (Py_MakePendingCalls() < 0)
    return false;
  // Only the interpreter itself attends to everything else and clears the flag.
  // Not a guarded static: making it hands the GIL to a thread that would then wait for the guard.
  static PyObject *doNothing = nullptr;
  if (Ref globals = Ref::steal(doNothing ? nullptr : PyDict_New()))
    if (PyObject *made = PyRun_String("lambda: None", Py_eval_input, globals.get(), globals.get()))
      doNothing = made;
  if (Ref::steal(PyErr_Occurred() ? nullptr : PyObject_CallNoArgs(doNothing)))
    return true;
  Ref exception = takeException();
  if (!exception)
    return true;
  Ref traceback = Ref::steal(PyException_GetTraceback(exception.get()));
  Ref rest = traceback.attribute("tb_next");
  PyException_SetTraceback(exception.get(), rest ? rest.get() : Py_None);
  raise(std::move(exception));
  return false;
}

int &framesLeft(PyThreadState *thread) {
#if PY_VERSION_HEX >= 0x030C0000
  return thread->py_recursion_remaining;
#else
  return thread->recursion_remaining;
#endif
}

void allowReentry([[maybe_unused]] PyThreadState *thread, [[maybe_unused]] int times) {
#if PY_VERSION_HEX >= 0x030C0000 && PY_VERSION_HEX < 0x030E0000
  constexpr int unitsPerEntry = 3;
  thread->c_recursion_remaining += times * unitsPerEntry;
#endif
}

void announceStack([[maybe_unused]] llvm::MutableArrayRef<char> stack) {
#if PY_VERSION_HEX >= 0x030E0000
  if (stack.empty())
    PyUnstable_ThreadState_ResetStackProtection(PyThreadState_Get());
  else
    PyUnstable_ThreadState_SetStackProtection(PyThreadState_Get(), stack.data(), stack.size());
#endif
}

bool isTracing(PyThreadState *thread) {
  return thread->c_tracefunc != nullptr || thread->c_profilefunc != nullptr ||
         pvjitHasMonitoringTool(thread) != 0;
}

} // namespace pvjit::cpython
