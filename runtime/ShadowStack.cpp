#include "pvjit/Runtime/ShadowStack.h"

#include "pvjit/Runtime/CPython.h"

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

void ShadowStack::push(PythonCode &code, unsigned instruction, Ref held) {
  Ref frame = held ? std::move(held) : takeFrame(code);
  cpython::pushShadowFrame(thread, frame.get());
  cpython::moveShadowFrame(frame.get(), code.code.instructions[instruction].workOffset);
  frames.push_back({&code, instruction, std::move(frame)});
}

void ShadowStack::move(size_t depth, PythonCode &code, unsigned instruction) {
  if (depth < frames.size() && frames[depth].code != &code)
    truncate(depth);
  if (depth == frames.size())
    return push(code, instruction, {});
  frames[depth].instruction = instruction;
  cpython::moveShadowFrame(frames[depth].frame.get(),
                           code.code.instructions[instruction].workOffset);
}

void ShadowStack::pop() {
  auto [code, instruction, frame] = frames.pop_back_val();
  if (cpython::popShadowFrame(thread, frame.get()) &&
      PyList_GET_SIZE(code->spareFrames) < mostSpareFrames)
    PyList_Append(code->spareFrames, frame.get());
}

Ref ShadowStack::takeHeld(size_t depth, const PythonCode &code) {
  if (!isHeldFrom(depth) || frames[depth].code != &code)
    return {};
  Ref held = frames[depth].frame;
  truncate(depth);
  return held;
}

} // namespace pvjit
