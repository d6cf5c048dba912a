// Runs a loop's kernel on threads, a chunk of iterations at a time. What a chunk may write is
// copied first, and kept until every earlier chunk has succeeded: if one fails, CPython would never
// have reached the rest, so they are put back.
//
// When a signal, or a thread that wants the GIL, is waiting, no further chunk is begun. The loop is
// then between two iterations, where generated code polls before it calls again for the rest.
#include "ParallelLoops.h"

#include "Elements/Strided.h"
#include "Mappings.h"
#include "RuntimeTuning.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Helpers.h"
#include "pvjit/Runtime/NumPy/Ownership.h"
#include "pvjit/Runtime/Values/Values.h"

#include <mutex>

namespace pvjit {
namespace {

using Clock = std::chrono::steady_clock;

struct Slab {
  Strided elements;
  int64_t perIteration = 1;
};

class ParallelLoop {
public:
  ParallelLoop(Activation &activation, const Site &site, Word *remembered, ChunkRunner kernel,
               const Word *words, int64_t begin, int64_t first, int64_t end, bool mayFail)
      : activation(activation), variables(site.remembered), remembered(remembered), kernel(kernel),
        first(first), count(end - first), mayFail(mayFail), isResumed(first != begin) {
    for (const ValueType &type : site.values) {
      const auto *shape = reinterpret_cast<const int64_t *>(words + 3);
      char *data =
          reinterpret_cast<char *>(objectIn(words[2])) + ((first - begin) * shape[type.rank]);
      Slab &slab = slabs.emplace_back(Slab{{data, infoOf(type.dtype).bytes()}});
      isPrivate = isPrivate && !activation.detached && numpy::isPrivate(type, objectIn(words[0]));
      for (unsigned axis = type.rank; axis-- > 0;) {
        slab.elements.addAxis(axis == 0 ? count : shape[axis], shape[type.rank + axis]);
        slab.perIteration *= axis == 0 ? 1 : shape[axis];
      }
      bytesPerIteration += slab.perIteration * slab.elements.elementSize;
      words += type.wordCount();
    }
    inputs = words;
  }

  /// Returns how many iterations are done and will not be undone.
  int64_t run(Work work, int64_t granule) {
    Activation::Unlocked unlocked(activation, isPrivate || activation.sharing.nogil);
    std::unique_ptr<Ticker> watch = Ticker::start([this] { tick(); });
    if (!watch) {
      work.rest();
      return 0;
    }
    if (mayBlockOthers())
      work.chunkSeconds = tuning::chunkSecondsWithGil;
    if (work.chunkSeconds != 0 && work.firstChunk == 0)
      work.firstChunk =
          1 + int64_t(double(count) *
                      std::min(work.chunkSeconds * tuning::cyclesPerSecond / work.size, 1.0));
    shareChunks(work, count, granule,
                mayFail ? tuning::preferredCopyBytes / std::max<int64_t>(bytesPerIteration, 1)
                        : count,
                [&](int64_t begin, int64_t end) { return runChunk(begin, end); });
    watch.reset();
    if (cpython::signalIsWaiting(activation.thread))
      activation.pollSoon();
    for (auto &[begin, chunk] : chunks)
      if (chunk.copy)
        transfer(begin, chunk, &Strided::copyIn);
    return succeeded;
  }

  void keepGil() { isPrivate = false; }
  /// Whether it stopped short only to give someone else a turn.
  bool isPaused() const { return wasAskedToPause && !hasGivenUp && succeeded < count; }

private:
  struct Chunk {
    int64_t end = 0;
    std::atomic<uint8_t> isCancelled = 0;
    bool isDone = false;
    std::unique_ptr<char[]> copy;
    llvm::SmallVector<Word, 32> remembered;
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

  bool mayBlockOthers() const {
    return !activation.detached && cpython::hasOtherThreads(activation.thread);
  }

  bool isGilWanted() const {
    const volatile uint8_t *flag = cpython::interruptFlag(activation.thread);
    return mayBlockOthers() && *flag != 0 && Clock::now() - began > tuning::shortestTurn;
  }

  void tick() {
    std::scoped_lock lock(mutex);
    if (cpython::signalIsWaiting(activation.thread) ||
        (isGilWanted() && ++ticksWaited >= tuning::ticksBeforeCancelling)) {
      wasAskedToPause = true;
      cancelFrom(0);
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
    if (!variables.empty())
      chunk->remembered.assign(variables.back().first + variables.back().second, notRemembered);
    NativeContext context{.objects = activation.objects,
                          .interruptFlag = reinterpret_cast<const uint8_t *>(&chunk->isCancelled)};
    context.remembered = chunk->remembered.data();
    bool isDone =
        (chunk->copy || !keepsCopies) && kernel(&context, inputs, first + begin, first + end) != 0;
    auto running = Clock::now() - copied;

    std::scoped_lock lock(mutex);
    chunk->isDone = isDone;
    if (!isDone) {
      hasGivenUp |= chunk->isCancelled == 0;
      cancelFrom(begin);
    } else if (begin == 0 && chunks.size() == 1 && limit > 0) {
      keepsCopies = mayFail || running > tuning::shortChunk;
      if (keepsCopies && copied - started > running && !activation.sharing.eager && !isResumed) {
        hasGivenUp = true;
        cancelFrom(end);
      }
    }
    while (!chunks.empty() && chunks.begin()->first == succeeded && chunks.begin()->second.isDone) {
      const Chunk &standing = chunks.begin()->second;
      succeeded = standing.end;
      for (auto [word, size] : variables)
        if (standing.remembered[word] != notRemembered)
          std::copy_n(&standing.remembered[word], size, remembered + word);
      chunks.erase(chunks.begin());
    }
    wasAskedToPause =
        wasAskedToPause || cpython::signalIsWaiting(activation.thread) || isGilWanted();
    return limit == INT64_MAX && !wasAskedToPause;
  }

  Activation &activation;
  llvm::ArrayRef<std::pair<unsigned, unsigned>> variables;
  Word *remembered;
  ChunkRunner kernel;
  const Word *inputs = nullptr;
  int64_t first, count;
  bool mayFail, isResumed;
  /// Whether no other thread can reach what it writes.
  bool isPrivate = true;
  llvm::SmallVector<Slab, 2> slabs;
  int64_t bytesPerIteration = 0;
  Clock::time_point began = Clock::now();

  std::mutex mutex;
  /// The chunks that have begun, and may yet be undone.
  std::map<int64_t, Chunk> chunks;
  int64_t succeeded = 0;
  int64_t limit = INT64_MAX;
  std::atomic<bool> keepsCopies = true;
  unsigned ticksWaited = 0;
  bool wasAskedToPause = false, hasGivenUp = false;
};

/// See py.parallel.
int64_t runParallel(NativeContext *context, uint32_t site, Word *remembered, const Word *words,
                    int64_t begin, int64_t end, int64_t granule, double cycles, int32_t mayFail,
                    int64_t paused) {
  auto &activation = *static_cast<Activation *>(context);
  int64_t first = paused < 0 ? ~paused : begin;
  Work work{.sharing = activation.sharing,
            .pace = &activation.tables.paces[site],
            .size = cycles * double(end - first) / double(end - begin)};
  // The chunks may have been cancelled for their length.
  if (paused < 0) {
    work.chunkSeconds = tuning::chunkSecondsWithGil;
    work.firstChunk = 1;
  }
  granule = work.sharing.eager ? 1 : granule;
  ParallelKernel kernel = end - first > granule && (paused < 0 || work.mayBeShared())
                              ? activation.kernelAt(site)
                              : nullptr;
  if (!kernel)
    return first;
  ParallelLoop loop(activation, activation.tables.sites[site], remembered, kernel, words, begin,
                    first, end, mayFail != 0);
  int64_t next = first + loop.run(work, granule);
  // An iteration that keeps being cancelled is left to the checked loop, which polls within it.
  if (!loop.isPaused() || ~next == paused)
    return next;
  // The pause says nothing of how the work gains from threads.
  work.pace->expiry = 0;
  return ~next;
}

int32_t mappedApart(uintptr_t begin, uintptr_t end, uintptr_t otherBegin, uintptr_t otherEnd) {
  // The extent of an empty array may be reversed.
  return int32_t(begin <= end && otherBegin <= otherEnd &&
                 areMappedApart({begin, end}, {otherBegin, otherEnd}));
}

void attach(NativeContext *context) { static_cast<Activation *>(context)->attach(); }

} // namespace

int64_t runOnThreads(Activation &activation, Work work, ChunkRunner runner, const Word *inputs,
                     int64_t count, bool keepsGil) {
  ParallelLoop loop(activation, {}, nullptr, runner, inputs, 0, 0, count, /*mayFail=*/true);
  if (keepsGil)
    loop.keepGil();
  int64_t done = loop.run(work, 1);
  if (loop.isPaused())
    work.pace->expiry = 0;
  return done;
}

llvm::ArrayRef<HelperSymbol> threadHelpers() {
  static const HelperSymbol symbols[] = {{"parallel", runParallel},
                                         {"ahead", runAhead},
                                         {"mappedApart", mappedApart},
                                         {"attach", attach}};
  return symbols;
}

} // namespace pvjit
