#include "pvjit/Runtime/MachineStack.h"

#include "pvjit/Runtime/CPython.h"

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

thread_local uintptr_t limit = 0;
/// Empty on the thread's own stack.
thread_local llvm::MutableArrayRef<char> segment;
thread_local llvm::function_ref<void()> *starting = nullptr;

uintptr_t findLimit() {
  pthread_attr_t attributes;
  void *lowest = nullptr;
  size_t size = 0;
  // If it cannot be found, every call gets a stack of its own.
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return UINTPTR_MAX;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest) + std::min(reserveBytes, size / 2);
}

} // namespace

uintptr_t stackLimit() { return limit != 0 ? limit : limit = findLimit(); }

bool runOnNewStack(llvm::function_ref<void()> body) {
  void *memory = mmap(nullptr, segmentBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED)
    return false;
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = memory, .ss_size = segmentBytes};
  callee.uc_link = &caller;
  starting = &body;
  makecontext(&callee, [] { (*starting)(); }, 0);
  uintptr_t outerLimit = std::exchange(limit, reinterpret_cast<uintptr_t>(memory) + reserveBytes);
  llvm::MutableArrayRef<char> outer =
      std::exchange(segment, {static_cast<char *>(memory), segmentBytes});
  cpython::announceStack(segment);
  swapcontext(&caller, &callee);
  cpython::announceStack(segment = outer);
  limit = outerLimit;
  starting = nullptr;
  munmap(memory, segmentBytes);
  return true;
}

} // namespace pvjit
