// Has threads compute the terms of a loop that must combine them in order, such as a sum of floats.
// They run its kernel for lanes on a batch of blocks, and the loop then takes one block at a time.
#include "ParallelLoops.h"
#include "RuntimeTuning.h"

#include <cstring>

namespace pvjit {
namespace {

/// No Python code runs on the thread between two blocks of a batch, so it needs only one.
struct Batch {
  std::unique_ptr<char[]> buffers;
  int64_t taken = 0, done = 0;
};

thread_local Batch batch;

/// The kernel's last argument is its buffer.
using BlockKernel = int32_t (*)(NativeContext *, const Word *, int64_t, char *);

} // namespace

int64_t runAhead(NativeContext *context, uint32_t site, const Word *inputs, int64_t position,
                 int64_t end, int64_t lastOutcome, char *buffer, int64_t bytes, int64_t lanes,
                 int32_t keepsGil) {
  Batch &own = batch;
  if (lastOutcome >= 0 || own.taken == own.done) {
    Activation &activation = Activation::of(context);
    int64_t blocks =
        std::min((end - position) / lanes, tuning::aheadBytes / std::max<int64_t>(bytes, 1));
    int64_t afterBatch = position + (std::max<int64_t>(blocks, 1) * lanes);
    // The loop has to poll first.
    if (*activation.interruptFlag != 0)
      return position + 1;
    Work work{activation.sharing, &activation.tables.paces[site], double(blocks)};
    auto kernel = reinterpret_cast<BlockKernel>(reinterpret_cast<void *>(
        blocks > 1 && work.mayBeShared() ? activation.kernelAt(site) : nullptr));
    if (kernel && !own.buffers)
      own.buffers.reset(new (std::nothrow) char[tuning::aheadBytes]);
    if (!kernel || !own.buffers)
      return afterBatch;
    auto runBlocks = [&](NativeContext *its, const Word *words, int64_t first, int64_t last) {
      while (first < last && kernel(its, words, position + (first * lanes),
                                    own.buffers.get() + (first * bytes)) != 0)
        ++first;
      return int32_t(first == last);
    };
    own.done = runOnThreads(activation, work, runBlocks, inputs, blocks, keepsGil != 0);
    own.taken = 0;
    if (own.done == 0)
      return afterBatch;
  }
  std::memcpy(buffer, own.buffers.get() + (own.taken++ * bytes), bytes);
  return -1;
}

} // namespace pvjit
