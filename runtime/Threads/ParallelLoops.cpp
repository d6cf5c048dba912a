// Runs a loop's kernel on threads, a chunk of iterations at a time. What a chunk may write is
// copied first, and kept until every earlier chunk has succeeded: if one fails, CPython would never
// have reached the rest, so they are put back.
#include "../Elements/Strided.h"

#include "pvjit/Runtime/Activation.h"
#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/Helpers.h"
#include "pvjit/Runtime/Values.h"

#include <mutex>

namespace pvjit {
namespace {

using Clock = std::chrono::steady_clock;

/// A chunk's copy should stay in the second cache, and be too small for malloc to map pages for it.
constexpr int64_t preferredCopyBytes = 100'000;
/// Chunks that cannot fail and are shorter than this need no copy, since Ctrl-C can wait for them.
constexpr std::chrono::milliseconds shortChunk(10);

struct Slab {
  Strided elements;
  int64_t perIteration = 1;
};

class ParallelLoop {
public:
  ParallelLoop(Activation &activation, llvm::ArrayRef<ValueType> types, ParallelKernel kernel,
               const Word *words, int64_t first, int64_t count, bool mayFail)
      : activation(activation), kernel(kernel), first(first), count(count), mayFail(mayFail) {
    for (const ValueType &type : types) {
      Slab &slab = slabs.emplace_back(
          Slab{{reinterpret_cast<char *>(objectIn(words[2])), infoOf(type.dtype).bytes()}});
      const auto *shape = reinterpret_cast<const int64_t *>(words + 3);
      for (unsigned axis = type.rank; axis-- > 0;) {
        slab.elements.addAxis(axis == 0 ? count : shape[axis], shape[type.rank + axis]);
        slab.perIteration *= axis == 0 ? 1 : shape[axis];
      }
      bytesPerIteration += slab.perIteration * slab.elements.elementSize;
      words += type.wordCount();
    }
    inputs = words;
  }

  /// Returns how many iterations stand.
  int64_t run(const Work &work, int64_t granule) {
    Activation::Unlocked unlocked(activation);
    shareChunks(work, count, granule,
                mayFail ? preferredCopyBytes / std::max<int64_t>(bytesPerIteration, 1) : count,
                [&](int64_t begin, int64_t end) { return runChunk(begin, end); });
    watch.reset();
    if (cpython::signalIsWaiting(activation.thread))
      activation.pollSoon();
    for (auto &[begin, chunk] : chunks)
      if (chunk.copy)
        transfer(begin, chunk, &Strided::copyIn);
    return succeeded;
  }

private:
  struct Chunk {
    int64_t end = 0;
    std::atomic<uint8_t> isCancelled = 0;
    bool isDone = false;
    std::unique_ptr<char[]> copy;
  };

  void transfer(int64_t begin, Chunk &chunk,
                void (Strided::*move)(int64_t, int64_t, char *) const) const {
    char *next = chunk.copy.get();
    for (const Slab &slab : slabs) {
      int64_t elements = (chunk.end - begin) * slab.perIteration;
      (slab.elements.*move)(begin * slab.perIteration, elements, next);
      next += llvm::alignTo(elements * slab.elements.elementSize, sizeof(Word));
    }
  }

  /// Under the lock.
  void cancelFrom(int64_t begin) {
    limit = std::min(limit, begin);
    for (auto &[itsBegin, chunk] : chunks)
      if (itsBegin >= limit && keepsCopies)
        chunk.isCancelled = 1;
  }

  Chunk *open(int64_t begin, int64_t end) {
    std::scoped_lock lock(mutex);
    // A chunk with no copy has to run, since a later one may already have.
    if (begin >= limit && keepsCopies)
      return nullptr;
    if (!watch)
      watch.emplace([this] {
        std::scoped_lock ticking(mutex);
        if (cpython::signalIsWaiting(activation.thread))
          cancelFrom(0);
      });
    Chunk &chunk = chunks[begin];
    chunk.end = end;
    return &chunk;
  }

  bool runChunk(int64_t begin, int64_t end) {
    Chunk *chunk = open(begin, end);
    if (!chunk)
      return false;
    auto started = Clock::now();
    if (keepsCopies) {
      chunk->copy.reset(new (
          std::nothrow) char[((end - begin) * bytesPerIteration) + (slabs.size() * sizeof(Word))]);
      if (chunk->copy)
        transfer(begin, *chunk, &Strided::copyOut);
    }
    auto copied = Clock::now();
    NativeContext context{.objects = activation.objects,
                          .interruptFlag = reinterpret_cast<const uint8_t *>(&chunk->isCancelled)};
    bool isDone =
        (chunk->copy || !keepsCopies) && kernel(&context, inputs, first + begin, first + end) != 0;
    auto running = Clock::now() - copied;

    std::scoped_lock lock(mutex);
    chunk->isDone = isDone;
    if (!isDone) {
      cancelFrom(begin);
    } else if (begin == 0 && chunks.size() == 1 && limit > 0) {
      keepsCopies = mayFail || running > shortChunk;
      if (keepsCopies && copied - started > running && !activation.sharing.eager)
        cancelFrom(end);
    }
    while (!chunks.empty() && chunks.begin()->first == succeeded && chunks.begin()->second.isDone) {
      succeeded = chunks.begin()->second.end;
      chunks.erase(chunks.begin());
    }
    return limit == INT64_MAX;
  }

  Activation &activation;
  ParallelKernel kernel;
  const Word *inputs = nullptr;
  int64_t first, count;
  bool mayFail;
  llvm::SmallVector<Slab, 2> slabs;
  int64_t bytesPerIteration = 0;

  std::mutex mutex;
  /// Those that have begun, and do not yet stand.
  std::map<int64_t, Chunk> chunks;
  int64_t succeeded = 0;
  int64_t limit = INT64_MAX;
  std::atomic<bool> keepsCopies = true;
  std::optional<Ticker> watch;
};

int64_t runParallel(NativeContext *context, uint32_t site, const Word *words, int64_t begin,
                    int64_t end, int64_t granule, double cycles, int32_t mayFail) {
  auto &activation = *static_cast<Activation *>(context);
  Work work{activation.sharing, &activation.tables.paces[site], cycles};
  granule = work.sharing.eager ? 1 : granule;
  ParallelKernel kernel =
      end - begin > granule && work.mayBeShared() ? activation.kernelAt(site) : nullptr;
  if (!kernel)
    return begin;
  return begin + ParallelLoop(activation, activation.tables.sites[site].values, kernel, words,
                              begin, end - begin, mayFail != 0)
                     .run(work, granule);
}

void attach(NativeContext *context) { static_cast<Activation *>(context)->attach(); }

} // namespace

llvm::ArrayRef<HelperSymbol> threadHelpers() {
  static const HelperSymbol symbols[] = {{"parallel", runParallel}, {"attach", attach}};
  return symbols;
}

} // namespace pvjit
