// The state of a thread and its interpreter.
#include "Internals.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/SuspendedFrame.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

#include <bit>

extern "C" {
const void *pvjitEvalBreaker(PyThreadState *thread);
int pvjitHasMonitoringTool(PyThreadState *thread);
int pvjitSignalIsWaiting(PyThreadState *thread);
int pvjitFindInterpreterFields(PyThreadState *thread);
}

#if PY_MINOR_VERSION == 14
// 3.14.0 lacks these.
// NOLINTBEGIN(readability-identifier-naming,readability-redundant-declaration)
extern "C" [[gnu::weak]] int PyUnstable_ThreadState_SetStackProtection(PyThreadState *, void *,
                                                                       size_t);
extern "C" [[gnu::weak]] void PyUnstable_ThreadState_ResetStackProtection(PyThreadState *);
// NOLINTEND(readability-identifier-naming,readability-redundant-declaration)
#endif

namespace pvjit::cpython {
namespace {

#if PY_MINOR_VERSION == 14
/// Sets `c_stack_top` and the two limits after it, at their place in that one release.
void announceStackTo3140(llvm::MutableArrayRef<char> stack) {
  struct Bounds {
    char *top, *softLimit, *hardLimit;
  };
  constexpr size_t offset = 832, margin = size_t(32) << 10;
  auto &bounds =
      *reinterpret_cast<Bounds *>(reinterpret_cast<char *>(PyThreadState_Get()) + offset);
  thread_local std::optional<Bounds> own;
  if (!own)
    own = bounds;
  bounds = stack.empty() ? *std::exchange(own, std::nullopt)
                         : Bounds{stack.end(), stack.data() + (2 * margin), stack.data() + margin};
}
#endif

const char *runSelfTest() {
  PyThreadState *thread = PyThreadState_Get();
  if (pvjitFindInterpreterFields(thread) == 0)
    return "this CPython's interpreter state is not laid out as the one that pvjit was built for";
  pvjitStartPrimitives();
  if (pvjitDictWatcher < 0)
    return "other extensions have taken all of CPython's dict watchers";
  Ref code = Ref::steal(PyCode_NewEmpty("<pvjit>", "self test", 1));
  Ref globals = Ref::steal(PyDict_New());
  Ref function = Ref::steal(PyFunction_New(code.get(), globals.get()));
  OwnedFrame frame = OwnedFrame::allocate(function.get(), code.get());
  frame.get().link(thread, 0);
  Ref seen = Ref::steal(PyEval_GetFrame() ? PyFrame_GetCode(PyEval_GetFrame()) : nullptr);
  bool isVisible = PyEval_GetGlobals() == globals.get() && seen.get() == code.get();
  frame.get().unlink(thread);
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
  // In 3.11 this starts the cycle collector, if it is due.
  Ref::steal(PyCell_New(nullptr));
  // Only the interpreter itself attends to everything else and clears the flag.
  // Not a guarded static: making it hands the GIL to a thread that would then wait for the guard.
  static PyObject *doNothing = nullptr;
  // Nor is it made by running code, which would come here again.
  if (Ref code =
          Ref::steal(doNothing ? nullptr : Py_CompileString("None", "<pvjit>", Py_eval_input)))
    if (Ref globals = Ref::steal(PyDict_New()))
      doNothing = PyFunction_New(code.get(), globals.get());
  if (Ref::steal(PyErr_Occurred() ? nullptr
                                  : evaluate(doNothing, PyFunction_GET_CODE(doNothing), 0, {})))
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
#if PY_MINOR_VERSION == 14
  if (!PyUnstable_ThreadState_SetStackProtection)
    return announceStackTo3140(stack);
#endif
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
