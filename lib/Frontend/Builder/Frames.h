// Python's frames at one point of one path, with an SSA value in each slot.
#pragma once

#include "Values.h"
#include "pvjit/Frontend/Host.h"

namespace pvjit::frontend {

struct Frame {
  ObjectId function;
  const FunctionInfo *info;
  unsigned instruction = 0;
  /// Locals, then the stack.
  SmallVector<Value, 16> slots;
  /// The marks of the variables whose cells are not allocated. Their slots hold the contents.
  SmallVector<std::pair<unsigned, Value>, 1> bareCells;
  /// If it is an inlined generator's, its mark and the call that made it.
  Value generator;
  SiteKey origin;

  const bytecode::Code &code() const { return *info->code; }
  unsigned localCount() const { return code().raw.localCount; }
};

/// It keeps the py.state that describes the frames for as long as they stay as they are.
class AbstractFrames {
public:
  /// Outermost first.
  ArrayRef<Frame> running() const { return runningFrames; }
  /// Those of inlined generators that are not running, in the order in which they were made.
  ArrayRef<Frame> waiting() const { return waitingFrames; }
  auto all() const { return llvm::concat<const Frame>(waitingFrames, runningFrames); }
  const Frame &current() const { return runningFrames.back(); }
  /// Null unless the generator is waiting.
  const Frame *findWaiting(Value generator) const;

  /// The current frame, for one change.
  Frame &edit() { return edit(current()); }
  Frame &edit(const Frame &own);
  void enter(Frame frame);
  Frame leave();
  /// Makes the current frame, which is a generator's, wait.
  void park();
  Frame takeWaiting(Value generator);

  // The current stack. An instruction's operands stay on it until nothing more can exit.
  Value peek(unsigned depth = 0) const { return current().slots.end()[-1 - int(depth)]; }
  SmallVector<Value> top(unsigned count) const {
    return SmallVector<Value>(ArrayRef<Value>(current().slots).take_back(count));
  }
  void push(Value value) { edit().slots.push_back(value); }
  Value pop() { return edit().slots.pop_back_val(); }
  /// Returns what the slot held.
  Value replaceSlot(size_t slot, Value value) { return replaceSlot(current(), slot, value); }
  Value replaceSlot(const Frame &own, size_t slot, Value value) {
    return std::exchange(edit(own).slots[slot], value);
  }
  /// Makes every slot that holds one value hold another.
  void replaceEverywhere(Value from, Value to);
  /// How many slots hold the value.
  size_t count(Value value) const;

  /// Whether nothing reads the variable again.
  bool isDead(const Frame &own, unsigned local) const;
  /// What is in the other slots.
  SmallVector<Value> liveValues() const;

  /// Null unless one has been kept since the last change.
  Value keptState() const { return state; }
  void keepState(Value made) { state = made; }
  /// For a change to what the values stand for.
  void forgetState() { state = nullptr; }

private:
  SmallVector<Frame, 2> runningFrames;
  SmallVector<Frame, 0> waitingFrames;
  Value state;
};

} // namespace pvjit::frontend
