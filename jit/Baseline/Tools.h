// Keeps the baseline tier out of the way of debuggers, tracers and other evaluators.
#pragma once

#include "Step.h"

namespace pvjit::baseline {

/// Whether the baseline has been started, or this thread is in a session.
bool isWanted();
bool hasOtherEvaluator(PyThreadState *thread);
/// Whether CPython has to run this thread's frames.
bool mustInterpret(PyThreadState *thread);
/// Set once any frame has had to leave for that reason, and from then on the evaluator asks.
extern bool hasMetTools;
/// Retires all native code, since some may be waiting on this thread's stack.
void makeWayForTools();

/// For after code that could have started a tool.
inline void noticeTools(PyThreadState *thread) {
  if (mustInterpret(thread))
    makeWayForTools();
}

} // namespace pvjit::baseline
