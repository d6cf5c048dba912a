// Shares work among the threads of one pool.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <functional>
#include <memory>

namespace pvjit {

struct Sharing {
  unsigned threads = 1;
  /// As in Testing.
  bool eager = false;
};

/// Hands out [0, count) in order, in chunks of whole granules and at most `largest`, until `body`
/// returns false. If the first chunk shows the rest to be too little for threads, it stops there.
/// Returns how much it handed out, all of which has finished.
int64_t shareChunks(const Sharing &sharing, int64_t count, int64_t granule, int64_t largest,
                    llvm::function_ref<bool(int64_t begin, int64_t end)> body);

/// The same for work that cannot fail, and is all done.
inline void shareAll(const Sharing &sharing, int64_t count, int64_t granule,
                     llvm::function_ref<void(int64_t, int64_t)> body) {
  int64_t done = sharing.threads == 1
                     ? 0
                     : shareChunks(sharing, count, granule, count, [&](int64_t begin, int64_t end) {
                         body(begin, end);
                         return true;
                       });
  if (done < count)
    body(done, count);
}

/// While it lives, another thread calls `tick` often enough for Ctrl-C to feel immediate.
class Ticker {
public:
  explicit Ticker(std::function<void()> tick);
  Ticker(const Ticker &) = delete;
  Ticker &operator=(const Ticker &) = delete;
  ~Ticker();

private:
  struct State;
  std::shared_ptr<State> state;
  std::shared_ptr<void> pool;
};

/// The cores that this process may use.
unsigned availableCores();

} // namespace pvjit
