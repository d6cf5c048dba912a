#include "pvjit/Runtime/Activation.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/MachineStack.h"

namespace pvjit {
namespace {

/// Enough for ordinary recursion, without keeping a deep one's frames for ever.
constexpr Py_ssize_t mostSpareFrames = 64;

Ref takeFrame(PythonCode &code) {
  Py_ssize_t count = PyList_GET_SIZE(code.spareFrames);
  if (count == 0)
    return cpython::newShadowFrame(code.object, code.globals);
  Py_SET_SIZE(code.spareFrames, count - 1);
  return Ref::steal(PyList_GET_ITEM(code.spareFrames, count - 1));
}

} // namespace

void ShadowStack::show(size_t depth, PythonCode &code, unsigned instruction) {
  if (depth < frames.size() && frames[depth].first != &code)
    truncate(depth);
  if (depth == frames.size()) {
    Ref frame = takeFrame(code);
    if (!frame)
      Py_FatalError("pvjit: no memory for a frame");
    cpython::pushShadowFrame(thread, frame.get());
    frames.emplace_back(&code, std::move(frame));
  }
  cpython::moveShadowFrame(frames[depth].second.get(),
                           code.code.instructions[instruction].workOffset);
}

void ShadowStack::pop() {
  auto [code, frame] = frames.pop_back_val();
  if (cpython::popShadowFrame(thread, frame.get()) &&
      PyList_GET_SIZE(code->spareFrames) < mostSpareFrames)
    PyList_Append(code->spareFrames, frame.get());
}

bool Activation::begin() {
  thread = PyThreadState_Get();
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // The same place is on the same stack, and a thread's variables are slow to reach.
  if (std::exchange(lastBegunAt, here) != here)
    stackLimit = pvjit::stackLimit();
  depthLeft = cpython::framesLeft(thread);
  interruptFlag = cpython::interruptFlag(thread);
  if (depthLeft <= 0 || here <= stackLimit || cpython::isTracing(thread))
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
  if (!release())
    return;
  pollIsDue = 0;
  interruptFlag = reinterpret_cast<const uint8_t *>(&pollIsDue);
  ticker = std::make_unique<Ticker>([this] { pollIsDue = 1; });
}

void Activation::attach() {
  if (!std::exchange(detached, nullptr))
    return;
  ticker.reset();
  PyEval_RestoreThread(thread);
  pollSoon();
}

void Activation::pollSoon() {
  pollIsDue = 1;
  interruptFlag = reinterpret_cast<const uint8_t *>(&pollIsDue);
}

void Activation::showFrames(const Site &site) {
  shadows.truncate(site.frames.size());
  for (auto [depth, frame] : llvm::enumerate(site.frames))
    shadows.show(depth, *tables.codes.lookup(frame.function), frame.instruction);
}

} // namespace pvjit
