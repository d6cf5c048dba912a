// Makes a routine's machine code, in one pass over the steps that have run.
#pragma once

#include "Baseline/Routine.h"

namespace pvjit::baseline {

/// It retires any code that the routine had. If it fails, the evaluator goes on running it.
void compile(Routine &routine);

} // namespace pvjit::baseline
