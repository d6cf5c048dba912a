// CPython's own recursion needs no machine stack, so a recursion limit far beyond it is legal.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>

namespace pvjit {

/// The address below which this thread should start nothing new.
uintptr_t stackLimit();

/// What `stackLimitOf` last gave, and for which thread. The GIL guards them.
inline uint64_t limitedThread = 0;
inline uintptr_t lastStackLimit = 0;

/// The same, but quicker than a thread's own variable. `thread` is the id of its thread state.
inline uintptr_t stackLimitOf(uint64_t thread) {
  if (thread != limitedThread) [[unlikely]] {
    limitedThread = thread;
    lastStackLimit = stackLimit();
  }
  return lastStackLimit;
}

/// Runs `body` on a new stack. Returns false, having run nothing, if there is no memory for one.
bool runOnNewStack(llvm::function_ref<void()> body);

/// Whether the caller is past the limit, and may not run Python code on a new stack: greenlet
/// switches by copying parts of the thread's own.
bool isOutOfStack();

/// As runOnNewStack, but on this stack if that has room enough for the compiler.
bool runWithAmpleStack(llvm::function_ref<void()> body);

/// Whether this thread's stack is one that CPython fits in, but native code might not.
bool hasSmallStack();

} // namespace pvjit
