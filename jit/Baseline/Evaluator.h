// Runs steps one by one, and notes what each meets. It begins all code that is not yet compiled,
// and carries on wherever native code has left off.
#pragma once

#include "Routine.h"

namespace pvjit::baseline {

/// Either where native code goes on, or else what the frame returned, yielded or raised.
struct Outcome {
  PyObject *result;
  const void *native;
};

/// Runs the innermost frame from before this step. A function's frame is ended and popped.
PyObject *runFrom(PyThreadState *thread, Frame *frame, Routine &routine, Step &step);

/// The same, but it stops as soon as there is native code for a step.
Outcome goOnAt(PyThreadState *thread, Frame *frame, Routine &routine, Step &step);

// Native code jumps to these.
Outcome leaveAtExit(PyThreadState *thread, Frame *frame, uint32_t index, uint64_t accumulator);
/// `after` follows the call that a patch point was overwritten with.
Outcome leaveAtPatch(PyThreadState *thread, Frame *frame, const uint8_t *after,
                     uint64_t accumulator);
/// For when the handler of the frame's step has given null.
Outcome recover(PyThreadState *thread, Frame *frame);

} // namespace pvjit::baseline
