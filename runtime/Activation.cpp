#include "pvjit/Runtime/Activation.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/MachineStack.h"
#include "pvjit/Runtime/MemoryReserve.h"
#include "pvjit/Runtime/Primitives.h"

namespace pvjit {

bool Activation::begin() {
  thread = PyThreadState_Get();
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // The same place is on the same stack, and a thread's variables are slow to reach.
  if (std::exchange(lastBegunAt, here) != here)
    stackLimit = hasSmallStack() ? UINTPTR_MAX : pvjit::stackLimit();
  depthLeft = cpython::framesLeft(thread);
  interruptFlag = cpython::interruptFlag(thread);
  if (depthLeft <= 0 || here <= stackLimit || !pvjitMemoryReserve || cpython::isTracing(thread))
    return false;
  cpython::allowReentry(thread, 1);
  return true;
}

bool Activation::release() {
  if (detached || !cpython::hasOtherThreads(thread))
    return false;
  detached = PyEval_SaveThread();
  return true;
}

void Activation::detach() {
  if (!cpython::hasOtherThreads(thread))
    return;
  pollIsDue = 0;
  ticker = Ticker::start([this] { pollIsDue = 1; });
  if (ticker && release())
    interruptFlag = reinterpret_cast<const uint8_t *>(&pollIsDue);
  else
    ticker.reset();
}

void Activation::attach() {
  if (!std::exchange(detached, nullptr))
    return;
  ticker.reset();
  PyEval_RestoreThread(thread);
  ++pvjitDisturbanceCount;
  pollSoon();
}

void Activation::pollSoon() {
  pollIsDue = 1;
  interruptFlag = reinterpret_cast<const uint8_t *>(&pollIsDue);
}

size_t Activation::showFramesAbove(size_t depth, uint32_t site) {
  PythonCode *const *code = tables.siteCodes[site].data();
  for (const FrameLayout &frame : tables.sites[site].frames)
    shadows.show(depth++, **code++, frame.instruction);
  return depth;
}

void Activation::handFrameToGenerator() {
  auto *real = static_cast<PyObject *>(generator);
  if (!pvjitHasYielded(real))
    return;
  if (Ref held = shadows.takeHeld(0, *tables.codes.lookup(RootFunctionId)))
    cpython::handToGenerator(held.get(), real);
}

void Consumer::show() {
  if (activation)
    pvjitEnterPython(static_cast<NativeContext *>(std::exchange(activation, nullptr)), site);
}

void Activation::showFrames(uint32_t site) {
  consumer.show();
  llvm::SmallVector<CallRecord *, 8> unshown;
  CallRecord *record = callers;
  for (; record && record->shown == 0; record = record->previous)
    unshown.push_back(record);
  size_t depth = record ? record->shown : 0;
  for (CallRecord *caller : llvm::reverse(unshown))
    depth = caller->shown = showFramesAbove(depth, caller->site);
  shadows.truncate(showFramesAbove(depth, site));
}

} // namespace pvjit

void pvjitEnterPython(void *context, uint32_t site) {
  ++pvjitDisturbanceCount;
  static_cast<pvjit::Activation *>(static_cast<pvjit::NativeContext *>(context))->showFrames(site);
}
