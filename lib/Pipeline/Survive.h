// Keeps the compiler's failures from ending the process.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <array>
#include <csignal>

namespace pvjit {

/// The signals that it handles.
constexpr std::array crashes{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

/// Gives an error if `work` crashed or ran out of memory. What it had allocated is then lost.
llvm::Error survive(llvm::function_ref<void()> work);

} // namespace pvjit
