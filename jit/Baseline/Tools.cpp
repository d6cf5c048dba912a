#include "Tools.h"

#include "Frames.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

namespace pvjit::baseline {

bool hasMetTools = false;

bool mustInterpret(PyThreadState *thread) {
  return _PyInterpreterState_GetEvalFrameFunc(thread->interp) != evaluateFrame ||
         cpython::isTracing(thread) || cpython::tracesAllocations() ||
         (!pvjitMemoryReserve && pvjitRenewMemoryReserve() == 0);
}

void makeWayForTools() {
  hasMetTools = true;
  forEachRoutine([](Routine &routine) { routine.retire(); });
}

} // namespace pvjit::baseline
