// Loop headers, whose types must be chosen before the loop's body has been seen.
#pragma once

#include "Emitter.h"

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
  void jumpToHeader(ArrayRef<Value> values);

  Emitter &emitter;
  const bytecode::Block &source;
  SmallVector<Type> &types;
  mlir::Block *header = nullptr;
  SmallVector<Value> atHeader;
};

/// Before a loop, unboxes the objects that it uses if they have always been numbers or arrays.
void specialiseOnObjects(Emitter &emitter, const bytecode::Block &loop);

} // namespace pvjit::frontend
