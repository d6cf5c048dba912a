// The runtime's sizes and thresholds, chosen by measurement. None affects a result.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;

// Whole arrays.

/// The blocks that pass between an expression's stages should stay in the L1 cache.
constexpr int64_t blockBytes = 4096;
/// Keeps the same element of two blocks out of the same cache set.
constexpr int64_t blockPadding = 192;
/// Shorter rows are cheaper to copy than to take one at a time.
constexpr int64_t shortestUncopiedRow = 96;
/// With fewer elements it is not worth giving up the GIL, or timing the work for threads.
constexpr int64_t manyElements = 1 << 14;
/// More bytes than this leave the L2 cache, and computing twice is then quicker than keeping a
/// copy.
constexpr int64_t largestCopy = 1 << 19;
/// Sines that vector code computes before NumPy is given the doubtful ones.
constexpr int64_t sineBatch = 256;
/// Vector code computes so many lanes in the time of a call to libm.
constexpr int64_t lanesPerCall = 3;

// Short arrays.

/// Dead arrays of at most so many axes and bytes are kept for reuse, up to a total.
constexpr int64_t spareRanks = 3, largestSpare = 4096, mostSpareBytes = 1 << 18;
/// What an array takes besides its elements.
constexpr int64_t spareOverhead = 160;
/// A routine gives up the GIL, as NumPy does, for work of more steps than this.
constexpr int64_t stepsWithGil = 1 << 16;
/// Up to this length a plain loop is quicker than NumPy's vector code, or than selecting.
constexpr int64_t shortLine = 32;

// Threads.

/// The size of the pool.
constexpr size_t mostThreads = 1024;
/// Kernels do not recurse. The default would follow `ulimit -s`, which may be tiny or huge.
constexpr size_t workerStackBytes = size_t(2) << 20;
/// Must be free before a thread starts: glibc aborts if it cannot allocate the thread's variables.
constexpr size_t workerSpareBytes = size_t(16) << 20;
/// Shorter work is not shared: waking a thread and warming its cache takes a good part of this.
constexpr double leastSharedSeconds = 0.5e-3;
/// A site that gains less from threads runs on one for a while.
constexpr double leastThreadGain = 1.25;
/// Seconds for which a site's last timing is trusted.
constexpr double paceLifetime = 0.05;
/// How long to spin for the last chunk before sleeping.
constexpr double spinSeconds = 0.4e-3;
/// Enough to even out threads of different speeds.
constexpr int64_t chunksPerThread = 16;
/// A chunk is at most so many times as long as the last.
constexpr double mostChunkGrowth = 4;
/// How often a parallel loop looks for signals, so that Ctrl-C feels immediate.
constexpr Duration tickInterval = 25ms;

// Parallel loops.

/// A thread's room for the private arrays of a kernel. With more it would only wait for memory.
constexpr int64_t scratchBytes = 16 << 20;
/// A thread's room for the terms that others compute ahead of it. It should stay in the L2 cache.
constexpr int64_t aheadBytes = 1 << 20;
/// A chunk's copy should stay in the L2 cache, and be too small for malloc to map pages for it.
constexpr int64_t preferredCopyBytes = 100'000;
/// Chunks that cannot fail and are shorter than this need no copy, since Ctrl-C can wait for them.
constexpr Duration shortChunk = 10ms;
/// A chunk's length while another thread may want the GIL. CPython switches every 5 ms.
constexpr double chunkSecondsWithGil = 1e-3;
/// Only to guess the length of the first such chunk.
constexpr double cyclesPerSecond = 3e9;
/// A loop runs this long before it heeds a request for the GIL, whose flag may stay up for other
/// reasons.
constexpr Duration shortestTurn = 3ms;
/// After so many ticks the chunks that keep another thread waiting are cancelled.
constexpr unsigned ticksBeforeCancelling = 8;

// Memory.

/// The memory reserve: a few of the arenas from which CPython takes small objects.
constexpr size_t reserveBytes = size_t(4) << 20;
/// For `explain`, so many of a site's first runs of Python code are timed, and then one in so many.
constexpr uint64_t firstTimedRuns = 16, runsPerTimedRun = 61;
/// The slack in the table of tokens' objects before it is pruned.
constexpr size_t tokensBeforePruning = 64;
/// Spare interpreter frames are kept in size classes, by their room for locals.
constexpr unsigned localsPerFrameSize = 8, frameSizes = 16, spareFramesPerSize = 64;
/// Tuples that nest deeper are not searched to see whether a version may own them.
constexpr unsigned deepestHarmless = 8;

/// A longer list or tuple is not searched to find out whether an operator on it runs Python code.
constexpr int64_t inertRowLength = 16;

} // namespace pvjit::tuning
