#include "Tools.h"

#include "Dispatch/Driver.h"
#include "Frames.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

namespace pvjit::baseline {

bool hasMetTools = false;

bool hasOtherEvaluator(PyThreadState *thread) {
  _PyFrameEvalFunction evaluator = _PyInterpreterState_GetEvalFrameFunc(thread->interp);
  return evaluator != evaluateFrame && evaluator != _PyEval_EvalFrameDefault;
}

bool mustInterpret(PyThreadState *thread) {
  return !isWanted() || hasOtherEvaluator(thread) || referenceRuns != 0 ||
         cpython::isTracing(thread) || cpython::tracesAllocations() ||
         (!pvjitMemoryReserve && pvjitRenewMemoryReserve() == 0);
}

void makeWayForTools() {
  hasMetTools = true;
  forEachRoutine([](Routine &routine) { routine.retire(); });
}

} // namespace pvjit::baseline
