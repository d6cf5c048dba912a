#include "Frames.h"

namespace pvjit::frontend {

const Frame *AbstractFrames::findWaiting(Value generator) const {
  const Frame *found = llvm::find_if(
      waitingFrames, [&](const Frame &frame) { return frame.generator == generator; });
  return found == waitingFrames.end() ? nullptr : found;
}

Frame &AbstractFrames::edit(const Frame &own) {
  forgetState();
  return const_cast<Frame &>(own);
}

void AbstractFrames::enter(Frame frame) {
  forgetState();
  runningFrames.push_back(std::move(frame));
}

Frame AbstractFrames::leave() {
  forgetState();
  return runningFrames.pop_back_val();
}

void AbstractFrames::park() {
  Frame frame = leave();
  Frame *later = llvm::partition_point(waitingFrames, [&](const Frame &other) {
    return detailOf(other.generator) < detailOf(frame.generator);
  });
  waitingFrames.insert(later, std::move(frame));
}

Frame AbstractFrames::takeWaiting(Value generator) {
  const Frame *found = findWaiting(generator);
  Frame frame = std::move(edit(*found));
  waitingFrames.erase(found);
  return frame;
}

void AbstractFrames::replaceEverywhere(Value from, Value to) {
  for (const Frame &frame : all())
    std::ranges::replace(edit(frame).slots, from, to);
}

size_t AbstractFrames::count(Value value) const {
  size_t total = 0;
  for (const Frame &frame : all())
    total += llvm::count(frame.slots, value);
  return total;
}

bool AbstractFrames::isDead(const Frame &own, unsigned local) const {
  if (local >= own.info->firstFreeVariable || own.code().liveLocals[own.instruction][local])
    return false;
  // A cell variable is live while any slot holds its unallocated cell, as a nested function does.
  for (auto [variable, cell] : own.bareCells)
    for (const Frame &frame : all())
      if (variable == local &&
          llvm::any_of(frame.slots, [&](Value slot) { return holdsMark(slot, cell); }))
        return false;
  // super() finds the first argument in the frame.
  return !own.info->classCell || local != 0;
}

SmallVector<Value> AbstractFrames::liveValues() const {
  SmallVector<Value> values;
  for (const Frame &frame : all())
    for (auto [index, slot] : llvm::enumerate(frame.slots))
      if (!isa<py::UnboundType>(slot.getType()) && !isDead(frame, index))
        values.push_back(slot);
  return values;
}

} // namespace pvjit::frontend
