// Keeps the compiler's failures from ending the process.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace pvjit {

/// Gives an error if `work` crashed or ran out of memory. What it had allocated is then lost.
llvm::Error survive(llvm::function_ref<void()> work);

} // namespace pvjit
