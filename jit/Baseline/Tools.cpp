#include "Tools.h"

#include "Dispatch/Driver.h"
#include "Frames.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

extern "C" {
const void *pvjitFindAllocator(void);
void pvjitFindMonitoringWords(PyThreadState *thread, const void **names, const void **events);
}

namespace pvjit::baseline {
namespace {

using Words = const volatile uintptr_t *;
constexpr size_t toolCount = 6, eventWords = 2;
const uintptr_t nothing[toolCount] = {};

/// While these are as they were found, there is no tool.
struct {
  Words toolNames = nothing, events = nothing, allocator = nothing, evaluator = nothing;
  uintptr_t usualAllocator = 0;
} signs;

[[gnu::noinline]] bool lookForTools(PyThreadState *thread) {
  return !isWanted() || hasOtherEvaluator(thread) || referenceRuns != 0 ||
         cpython::isTracing(thread) || cpython::tracesAllocations() ||
         (!pvjitMemoryReserve && pvjitRenewMemoryReserve() == 0);
}

} // namespace

bool hasOtherEvaluator(PyThreadState *thread) {
  _PyFrameEvalFunction evaluator = _PyInterpreterState_GetEvalFrameFunc(thread->interp);
  return evaluator != evaluateFrame && evaluator != _PyEval_EvalFrameDefault;
}

void findSigns(PyThreadState *thread) {
  const void *names = nothing, *events = nothing;
  pvjitFindMonitoringWords(thread, &names, &events);
  signs.toolNames = static_cast<Words>(names);
  signs.events = static_cast<Words>(events);
  if (const auto *allocator = static_cast<const PyMemAllocatorEx *>(pvjitFindAllocator());
      allocator && !cpython::tracesAllocations()) {
    signs.allocator = reinterpret_cast<Words>(&allocator->malloc);
    signs.usualAllocator = *signs.allocator;
  }
  // The place of the evaluator differs between patch releases.
  _PyFrameEvalFunction present = _PyInterpreterState_GetEvalFrameFunc(thread->interp);
  _PyInterpreterState_SetEvalFrameFunc(thread->interp, evaluateFrame);
  for (signs.evaluator = reinterpret_cast<Words>(thread->interp);
       *signs.evaluator != reinterpret_cast<uintptr_t>(evaluateFrame);)
    ++signs.evaluator;
  _PyInterpreterState_SetEvalFrameFunc(thread->interp, present);
}

bool mustInterpret(PyThreadState *thread) {
  uintptr_t changed = std::bit_cast<uintptr_t>(thread->c_tracefunc) |
                      std::bit_cast<uintptr_t>(thread->c_profilefunc) | referenceRuns |
                      (*signs.allocator ^ signs.usualAllocator) |
                      (*signs.evaluator ^ reinterpret_cast<uintptr_t>(evaluateFrame));
  for (size_t index = 0; cpython::hasMonitoring && index < toolCount; ++index)
    changed |= signs.toolNames[index] | (index < eventWords ? signs.events[index] : 0);
  return (changed != 0 || (!isStarted && thread != sessionThread) || !pvjitMemoryReserve ||
          (signs.allocator == nothing && cpython::tracesAllocations())) &&
         lookForTools(thread);
}

void hideFromTracer() {
  hasMetTools = true;
  if (*signs.evaluator != reinterpret_cast<uintptr_t>(evaluateFrame))
    return;
  showEvaluator(false);
  // `sys.monitoring` would report the call of a function that is not plain as a call into C.
  if (std::any_of(signs.toolNames, signs.toolNames + toolCount, std::identity()))
    cpython::visitObjects([](PyObject *object, void *) {
      if (PyFunction_Check(object) && as<PyFunctionObject>(object)->vectorcall == vectorcall)
        as<PyFunctionObject>(object)->vectorcall = plainVectorcall;
      return 1;
    });
}

void makeWayForTools() {
  hasMetTools = true;
  if (cpython::isTracing(PyThreadState_Get()))
    hideFromTracer();
  forEachRoutine([](Routine &routine) { routine.retire(); });
}

void traceException(PyThreadState *thread, bool endsFrame) {
  if (thread->tracing != 0 || (!thread->c_tracefunc && !thread->c_profilefunc))
    return;
  Ref exception = cpython::takeException();
  Ref traceback = Ref::steal(PyException_GetTraceback(exception.get()));
  Ref described = Ref::steal(PyTuple_Pack(3, Py_TYPE(exception.get()), exception.get(),
                                          traceback ? traceback.get() : Py_None));
  PyFrameObject *frame = PyEval_GetFrame();
  auto tell = [&](Py_tracefunc function, PyObject *tool, int event, PyObject *argument) {
    if (function && frame && !PyErr_Occurred())
      function(Ref::borrow(tool).get(), frame, event, argument);
  };
  PyThreadState_EnterTracing(thread);
  tell(thread->c_tracefunc, thread->c_traceobj, PyTrace_EXCEPTION, described.get());
  if (endsFrame) {
    tell(thread->c_tracefunc, thread->c_traceobj, PyTrace_RETURN, nullptr);
    tell(thread->c_profilefunc, thread->c_profileobj, PyTrace_RETURN, nullptr);
  }
  PyThreadState_LeaveTracing(thread);
  if (!PyErr_Occurred())
    cpython::raise(std::move(exception));
}

} // namespace pvjit::baseline
