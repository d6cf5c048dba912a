// Loop headers, whose types must be chosen before the loop's body has been seen.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

class Loop {
public:
  /// Makes the header for the block at which the emitter stands, and moves into it.
  Loop(Emitter &emitter, const bytecode::Block &source);

  /// Jumps back to the header.
  void repeat();
  /// Passes what the loop defines through block arguments, so that the loop can be cloned.
  void leave();

private:
  void guessWhatVaries(ArrayRef<Value> values);
  void jumpToHeader(ArrayRef<Value> values, Value nextTurn);
  /// Adds a carrier for each origin that may change, as far as these values show.
  void widenOrigins(ArrayRef<Value> values, bool isEntering);
  /// Calls `visit` on each variable that the loop assigns and that is dead at its header.
  void forEachDeadLocal(llvm::function_ref<void(const Frame &, unsigned)> visit);

  Emitter &emitter;
  const bytecode::Block &source;
  LoopTypes &known;
  SmallVector<Type> &types = known.slots;
  size_t pinsOutside;
  llvm::BitVector dead;
  /// For each slot, the origins that it has at the header.
  std::vector<NumberOrigins> originsAtHeader;
  mlir::Block *header = nullptr;
  SmallVector<Value> atHeader;
  /// Counts its turns, if it has no position.
  Value turn;
};

/// Before a loop, unboxes the objects that it uses if they have always been numbers or arrays.
void specialiseOnObjects(Emitter &emitter, const bytecode::Block &loop);

} // namespace pvjit::frontend
