// Finds the hot code, from samples of each running thread's stack.
#pragma once

#include "HotFunction.h"

namespace pvjit::hot {

void startProfiling();
/// Afterwards all calls that begin run in CPython.
void stopProfiling();
/// In the order in which they were found.
llvm::ArrayRef<std::unique_ptr<HotFunction>> allHotFunctions();
/// Lets go of the program's objects, so that they are finalised when they would have been.
void releaseHotFunctions();

} // namespace pvjit::hot
