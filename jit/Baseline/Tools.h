// Keeps the baseline tier out of the way of debuggers, tracers and other evaluators.
#pragma once

#include "Step.h"

namespace pvjit::baseline {

/// For all threads.
extern bool isStarted;
/// The last thread to open a session, while it has one.
inline PyThreadState *sessionThread = nullptr;
/// Whether the baseline has been started, or this thread is in a session.
bool isWanted();
/// Removes the baseline's frame evaluator, or puts it back if it is wanted.
void showEvaluator(bool isShown);
bool hasOtherEvaluator(PyThreadState *thread);

/// Finds the words of CPython's state that change when a tool starts.
void findSigns(PyThreadState *thread);
/// Whether CPython has to run this thread's frames.
bool mustInterpret(PyThreadState *thread);
/// Set once any frame has had to leave for that reason, and from then on the evaluator asks.
inline bool hasMetTools = false;
/// With an evaluator CPython inlines less, and a tracer would be shown other events.
void hideFromTracer();
/// Retires all native code, since some may be waiting on this thread's stack.
void makeWayForTools();
/// Tells a tracer, which a callee has started, of the exception that reaches the innermost frame.
void traceException(PyThreadState *thread, bool endsFrame);

/// For after code that could have started a tool.
inline void noticeTools(PyThreadState *thread) {
  if (mustInterpret(thread))
    makeWayForTools();
}

} // namespace pvjit::baseline
