// The machine code that all routines share.
//
// A routine runs with one word pushed after its return address: its caller's frame. It returns its
// result, or null if it raised.
#pragma once

#include "Baseline/BaselineTuning.h"
#include "Baseline/Step.h"

#include "pvjit/Runtime/Frames/MachineStack.h"

namespace pvjit::baseline {

struct Stubs {
  const void *enter;
  /// By the count of arguments, which are at rdi. The callee is in rdx.
  const void *calls[tuning::callStubs];
  /// Ways to the evaluator. The first has the index of an exit in edx, and the second is called.
  const void *exit, *patched, *failed;
  /// For a frame whose result is in the accumulator. The first is for when its locals have been
  /// released, and the second for when it has been seen.
  const void *pop, *end;
};

extern Stubs stubs;
/// Where threads have no flag each, the interpreter's.
extern const uint8_t *sharedInterruptFlag;

/// False if there is no memory for them.
bool writeStubs(PyThreadState *thread);
/// Runs native code in a frame that has been linked.
inline PyObject *enter(PyThreadState *thread, Frame *frame, const void *native) {
  using Enter = PyObject *(*)(PyThreadState *, Frame *, const void *, uintptr_t);
  return reinterpret_cast<Enter>(const_cast<void *>(stubs.enter))(thread, frame, native,
                                                                  stackLimitOf(thread->id));
}

/// Whether signals or other threads are waiting.
inline bool isInterrupted(PyThreadState *thread) {
  const volatile uint8_t *flag =
      cpython::at::interruptFlag < 0
          ? sharedInterruptFlag
          : &cpython::fieldAt<uint8_t>(thread, cpython::at::interruptFlag);
  return *flag != 0;
}

constexpr uint8_t callOpcode = 0xE8;
constexpr size_t callBytes = 5;

inline void writeCall(uint8_t *place, const void *target) {
  auto gap = int32_t(static_cast<const uint8_t *>(target) - (place + callBytes));
  *place = callOpcode;
  std::memcpy(place + 1, &gap, sizeof gap);
}

} // namespace pvjit::baseline
