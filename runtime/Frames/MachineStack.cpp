#include "pvjit/Runtime/Frames/MachineStack.h"

#include "pvjit/Runtime/CPython/CPython.h"

#include <algorithm>
#include <utility>

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace pvjit {
namespace {

constexpr size_t segmentBytes = size_t(16) << 20;
/// Room for the compiler, and for callees that recurse in C.
constexpr size_t reserveBytes = size_t(2) << 20;
constexpr size_t smallStackBytes = size_t(256) << 10;
constexpr size_t guardBytes = size_t(64) << 10;

thread_local uintptr_t limit = 0;
/// Of the thread's own stack, once the limit has been found.
thread_local uintptr_t ownLowest = 0;
thread_local size_t ownBytes = 0;
/// Empty on the thread's own stack.
thread_local llvm::MutableArrayRef<char> segment;
thread_local llvm::function_ref<void()> *starting = nullptr;

uintptr_t findLimit() {
  pthread_attr_t attributes;
  void *lowest = nullptr;
  // If it cannot be found, every call gets a stack of its own.
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return UINTPTR_MAX;
  pthread_attr_getstack(&attributes, &lowest, &ownBytes);
  pthread_attr_destroy(&attributes);
  ownLowest = reinterpret_cast<uintptr_t>(lowest);
  return ownLowest + std::min(reserveBytes, ownBytes / 2);
}

} // namespace

uintptr_t stackLimit() { return limit != 0 ? limit : limit = findLimit(); }

bool hasSmallStack() {
  return stackLimit() != UINTPTR_MAX && segment.empty() && ownBytes < smallStackBytes;
}

bool isOutOfStack() {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) <= stackLimit() &&
         PyDict_GetItemString(PyImport_GetModuleDict(), "greenlet");
}

bool runWithAmpleStack(llvm::function_ref<void()> body) {
  uintptr_t needed = std::max(stackLimit(), segment.empty() ? ownLowest + reserveBytes : 0);
  if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) <= needed)
    return runOnNewStack(body);
  body();
  return true;
}

bool runOnNewStack(llvm::function_ref<void()> body) {
  void *memory = mmap(nullptr, segmentBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED)
    return false;
  mprotect(memory, guardBytes, PROT_NONE);
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = memory, .ss_size = segmentBytes};
  callee.uc_link = &caller;
  starting = &body;
  makecontext(&callee, [] { (*starting)(); }, 0);
  uintptr_t outerLimit = std::exchange(limit, reinterpret_cast<uintptr_t>(memory) + reserveBytes);
  llvm::MutableArrayRef<char> outer =
      std::exchange(segment, {static_cast<char *>(memory) + guardBytes, segmentBytes - guardBytes});
  cpython::announceStack(segment);
  limitedThread = 0;
  swapcontext(&caller, &callee);
  limitedThread = 0;
  cpython::announceStack(segment = outer);
  limit = outerLimit;
  starting = nullptr;
  munmap(memory, segmentBytes);
  return true;
}

} // namespace pvjit
