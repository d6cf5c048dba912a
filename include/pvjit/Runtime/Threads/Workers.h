// Shares work among the threads of one pool.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

namespace pvjit {

struct Sharing {
  unsigned threads = 1;
  /// As in Testing.
  bool eager = false;
  /// As in Options.
  bool nogil = false;
  /// Nobody chose the number, so it drops if the process is later confined to fewer cores.
  bool followsAffinity = false;
};

/// What the last timed run at a site showed. Finding out costs more than a short loop does.
struct Pace {
  std::atomic<double> secondsPerUnit = 0;
  /// When it should be timed again, by the steady clock.
  std::atomic<double> expiry = 0;
};

struct Work {
  Sharing sharing;
  Pace *pace = nullptr;
  /// The amount of work, in any unit that is proportional to its time.
  double size = 0;
  /// If not 0, chunks grow or shrink so as to take about so many seconds.
  double chunkSeconds = 0;
  /// If not 0, the length of the first of those.
  int64_t firstChunk = 0;

  /// False if it is known to be too little for threads.
  bool mayBeShared() const;
  /// Makes `mayBeShared` false for a while, unless the work grows.
  void rest() const;
};

/// Hands out [0, count) in order, in chunks of whole granules and at most `largest`, until `body`
/// returns false. Other threads join in once the rest looks long enough.
void shareChunks(const Work &work, int64_t count, int64_t granule, int64_t largest,
                 llvm::function_ref<bool(int64_t begin, int64_t end)> body);

/// The same for work that cannot fail.
inline void shareAll(const Work &work, int64_t count, int64_t granule,
                     llvm::function_ref<void(int64_t, int64_t)> body) {
  if (work.sharing.threads == 1 || count <= granule || !work.mayBeShared())
    body(0, count);
  else
    shareChunks(work, count, granule, count, [&](int64_t begin, int64_t end) {
      body(begin, end);
      return true;
    });
}

/// While it lives, another thread calls `tick` often enough for Ctrl-C to feel immediate.
class Ticker {
public:
  /// Null if there is no thread to be had.
  static std::unique_ptr<Ticker> start(std::function<void()> tick);
  Ticker(const Ticker &) = delete;
  Ticker &operator=(const Ticker &) = delete;
  ~Ticker();

private:
  Ticker();

  struct State;
  std::shared_ptr<State> state;
  std::shared_ptr<void> pool;
};

/// The cores that this thread may use, by its affinity and the CPU quota.
unsigned availableCores();

} // namespace pvjit
