// Forks a path.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

/// Goes on along the true side, and returns the false side.
Edge branch(Emitter &emitter, Value condition);
/// Runs one of the two, and merges their frames.
void choose(Emitter &emitter, Value condition, llvm::function_ref<void()> ifTrue,
            llvm::function_ref<void()> ifFalse);
/// Runs `body` for each combination of the alternatives of any unions among `values`, and merges
/// the results. Returns null if every path exited.
Value split(Emitter &emitter, ArrayRef<Value> values,
            llvm::function_ref<Value(ArrayRef<Value>)> body);
/// Runs `body` with the slot holding each of its alternatives, if it may be unbound.
void splitUnbound(Emitter &emitter, size_t slot, llvm::function_ref<void()> body);

} // namespace pvjit::frontend
