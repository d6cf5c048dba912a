// The tools and settings under which calls have to go to CPython.
#include "Internals.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/FloatMode.h"

extern "C" const void *pvjitFindAllocator(void);
extern "C" int pvjitTracesAllocations(void);

namespace pvjit::cpython {

/// From 3.12 asking takes a lock, so that is done only when the allocator has been replaced.
bool tracesAllocations() {
  static const auto *allocator = static_cast<const PyMemAllocatorEx *>(pvjitFindAllocator());
  static decltype(allocator->malloc) untraced = nullptr;
  if (allocator && allocator->malloc == untraced)
    return false;
  if (pvjitTracesAllocations() != 0)
    return true;
  untraced = allocator ? allocator->malloc : nullptr;
  return false;
}

const char *whyNotNative(PyThreadState *thread) {
  return isTracing(thread)        ? "a debugger, tracer or coverage tool is active"
         : tracesAllocations()    ? "tracemalloc is active"
         : trapsFloatExceptions() ? "the thread traps floating-point exceptions"
         : !hasUsualFloatMode()   ? "the thread's rounding mode or flush-to-zero is set"
                                  : nullptr;
}

/// Only before 3.14 do events outlast their tool's id, which is otherwise enough to go by.
bool isMonitored([[maybe_unused]] PyObject *code) {
#if PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
  const auto *data = reinterpret_cast<PyCodeObject *>(code)->_co_monitoring;
  // The higher tools are `sys.setprofile` and `sys.settrace`.
  constexpr uint8_t publicTools = (1 << 6) - 1;
  return data && std::ranges::any_of(data->local_monitors.tools,
                                     [](uint8_t tools) { return (tools & publicTools) != 0; });
#else
  return false;
#endif
}

llvm::SmallVector<const void *, 2> monitoringWordsOf([[maybe_unused]] PyObject *code) {
#if PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
  auto *const &data = reinterpret_cast<PyCodeObject *>(code)->_co_monitoring;
  if (!data)
    return {static_cast<const void *>(&data)};
  return {data->local_monitors.tools, std::end(data->local_monitors.tools) - sizeof(uint64_t)};
#else
  return {};
#endif
}

} // namespace pvjit::cpython
