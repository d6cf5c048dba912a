// Joins paths, with a block argument for each slot in which they differ.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

void merge(Emitter &emitter, llvm::MutableArrayRef<Edge> edges);

/// The slots of all frames, with an unboxed iterator as its two fields.
SmallVector<Value> flatten(Emitter &emitter);
void unflatten(Emitter &emitter, ArrayRef<Value> values);
/// For each of those values, whether it is a variable's that nothing reads again.
llvm::BitVector deadSlots(Emitter &emitter);
/// Allocates what is held both by a slot that is about to become a block argument and by another.
void materializeShared(Emitter &emitter, llvm::function_ref<bool(size_t)> isArgument);

} // namespace pvjit::frontend
