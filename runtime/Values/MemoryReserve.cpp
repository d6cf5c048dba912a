#include "pvjit/Runtime/Values/MemoryReserve.h"

#include "RuntimeTuning.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

#include <atomic>
#include <new>

#include <sys/mman.h>

void *pvjitMemoryReserve = nullptr;

namespace {

/// Any thread may call it.
bool release() {
  void *reserve = std::atomic_ref(pvjitMemoryReserve).exchange(nullptr);
  return reserve && munmap(reserve, pvjit::tuning::reserveBytes) == 0;
}

/// An exception could not pass through generated code.
void onFailedNew() {
  if (!release())
    throw std::bad_alloc();
}

} // namespace

int pvjitRenewMemoryReserve() {
  void *memory = mmap(nullptr, pvjit::tuning::reserveBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return 0;
  std::atomic_ref(pvjitMemoryReserve).store(memory);
  // The shared library has a C++ runtime of its own. A host that links statically keeps its
  // handler.
  if (!std::get_new_handler())
    std::set_new_handler(onFailedNew);
  return 1;
}

void pvjitSpendMemoryReserve() {
  if (!release())
    Py_FatalError("pvjit: out of memory");
  PyErr_Clear();
  PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), PyExc_MemoryError);
}
