// Notes what a step meets, which is all that its machine code is made from.
#pragma once

#include "Routine.h"

namespace pvjit::baseline {

/// Bits of `Seen`.
unsigned kindOf(PyObject *object);

void noteFirstRun(Routine &routine, Step &step);
void noteOperands(Routine &routine, Step &step, PyObject **top);

/// For just before the step runs.
inline void observe(Routine &routine, Step &step, PyObject **top) {
  if (!step.hasRun)
    noteFirstRun(routine, step);
  if (step.guesses && !step.isGeneric)
    noteOperands(routine, step, top);
}

} // namespace pvjit::baseline
