// A routine whose countdown has run out is offered to the next tier, which sets it again.
#pragma once

#include "Routine.h"

namespace pvjit::baseline {

/// For a frame that has been pushed and has not begun. If the next tier takes the call, this ends
/// and pops the frame, and gives the result.
std::optional<PyObject *> offerCall(PyThreadState *thread, Frame *frame, Routine &routine);

/// The step at which the frame goes on, or else what it returned or raised.
struct Promotion {
  Step *next;
  PyObject *result;
};
/// For the innermost frame, which stands before the header of a loop.
Promotion offerLoop(PyThreadState *thread, Frame *frame, Routine &routine, Step &header);

} // namespace pvjit::baseline
