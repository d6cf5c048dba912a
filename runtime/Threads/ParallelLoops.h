#pragma once

#include "pvjit/Runtime/Frames/Activation.h"

namespace pvjit {

/// Does the items from one number up to another. Returns 0 if it gave up.
using ChunkRunner = llvm::function_ref<int32_t(NativeContext *, const Word *, int64_t, int64_t)>;

/// For work that writes nothing that Python code can see. Returns how many of the first items are
/// done, which is fewer than all if one gave up or someone is waiting for a turn.
int64_t runOnThreads(Activation &activation, Work work, ChunkRunner runner, const Word *inputs,
                     int64_t count, bool keepsGil);

/// See py.ahead.
int64_t runAhead(NativeContext *context, uint32_t site, const Word *inputs, int64_t position,
                 int64_t end, int64_t lastOutcome, char *buffer, int64_t bytes, int64_t lanes,
                 int32_t keepsGil);

} // namespace pvjit
