// The tools and settings under which calls have to go to CPython.
#include "Internals.h"
#include "pvjit/Runtime/CPython/CPython.h"

#include <cfenv>
#include <emmintrin.h>

extern "C" const void *pvjitFindAllocator(void);
extern "C" int pvjitTracesAllocations(void);

namespace pvjit::cpython {
namespace {

/// Rounding to nearest, with subnormal numbers. Constants are folded in it. One addition tells, and
/// takes a fraction of the time that reading the control register does.
bool hasUsualFloatMode() {
  constexpr float ulp = 0x1p-23F, tiny = 0x1p-149F;
  __m128 sums = _mm_set_ps(1, -1, tiny, 0);
  asm volatile("addps %1, %0" : "+x"(sums) : "x"(_mm_set_ps(0.75F * ulp, -0.75F * ulp, tiny, 0)));
  __m128 usual = _mm_set_ps(1 + ulp, -1 - ulp, 2 * tiny, 0);
  return _mm_movemask_epi8(_mm_cmpeq_epi32(_mm_castps_si128(sums), _mm_castps_si128(usual))) ==
         0xFFFF;
}

/// Vector lanes may compute what CPython would have skipped, which must not raise SIGFPE.
/// `feenableexcept` sets both control words, and the x87's is much the quicker to read.
bool trapsFloatExceptions() {
  uint16_t control = 0;
  asm volatile("fnstcw %0" : "=m"(control));
  return (~control & FE_ALL_EXCEPT) != 0;
}

} // namespace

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
