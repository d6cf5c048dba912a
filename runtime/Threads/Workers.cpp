#include "pvjit/Runtime/Workers.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/ThreadPool.h"

#include <chrono>
#include <csignal>

#include <pthread.h>

namespace pvjit {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Waking a thread and warming its cache takes a good part of this.
constexpr auto leastSharedTime = 400us;
constexpr auto tickInterval = 25ms;
constexpr int64_t chunksPerThread = 16;
/// The pool starts threads only as it needs them.
constexpr unsigned mostThreads = 1024;

/// Never destroyed, since a daemon thread may be using it when the process ends.
struct Pools {
  std::mutex mutex;
  std::shared_ptr<llvm::StdThreadPool> current;
};

Pools &pools() {
  static Pools &only = *new Pools;
  return only;
}

std::shared_ptr<llvm::StdThreadPool> pool() {
  // A child has none of the threads, and CPython warns of a fork while there are any. Whoever is
  // using the pool keeps it.
  auto beforeFork = [] {
    pools().mutex.lock();
    pools().current.reset();
  };
  auto afterFork = [] { pools().mutex.unlock(); };
  [[maybe_unused]] static const int registered = pthread_atfork(beforeFork, afterFork, afterFork);
  std::scoped_lock lock(pools().mutex);
  if (!pools().current)
    pools().current = std::make_shared<llvm::StdThreadPool>(llvm::hardware_concurrency(mostThreads));
  return pools().current;
}

/// A thread that the pool starts for it inherits the mask. CPython may overlook a signal that is
/// delivered to any but the main thread.
void submit(llvm::StdThreadPool &workers, std::function<void()> task) {
  sigset_t all, own;
  sigfillset(&all);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&all, fault);
  pthread_sigmask(SIG_BLOCK, &all, &own);
  workers.async(std::move(task));
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

/// Runs it here and on other threads. One that starts after this one has finished does nothing.
void runTogether(unsigned threads, llvm::function_ref<void()> work) {
  struct Gathering {
    std::mutex mutex;
    std::condition_variable left;
    std::atomic<unsigned> present = 0;
    bool isOver = false;
  };
  auto gathering = std::make_shared<Gathering>();
  std::shared_ptr workers = pool();
  for (unsigned started = 1; started < threads; ++started)
    submit(*workers, [gathering, work] {
      std::unique_lock lock(gathering->mutex);
      if (gathering->isOver)
        return;
      ++gathering->present;
      lock.unlock();
      work();
      lock.lock();
      --gathering->present;
      gathering->left.notify_one();
    });
  work();
  // The last chunk usually ends sooner than a sleep would.
  for (auto until = Clock::now() + leastSharedTime; gathering->present > 0 && Clock::now() < until;)
    std::this_thread::yield();
  std::unique_lock lock(gathering->mutex);
  gathering->isOver = true;
  gathering->left.wait(lock, [&] { return gathering->present == 0; });
}

} // namespace

int64_t shareChunks(const Sharing &sharing, int64_t count, int64_t granule, int64_t largest,
                    llvm::function_ref<bool(int64_t, int64_t)> body) {
  int64_t chunk = std::max<int64_t>(
                      std::min(count / (sharing.threads * chunksPerThread), largest) / granule, 1) *
                  granule;
  if (chunk >= count)
    return 0;
  std::atomic<int64_t> next = 0;
  // With few chunks, timing one alone would waste too much.
  if (count / chunk >= sharing.threads * chunksPerThread / 2) {
    auto started = Clock::now();
    next = chunk;
    if (!body(0, chunk) ||
        (!sharing.eager &&
         (Clock::now() - started) * (double(count) / double(chunk)) < leastSharedTime))
      return chunk;
  }
  std::atomic<bool> stopped = false;
  runTogether(unsigned(std::min<int64_t>(sharing.threads, llvm::divideCeilSigned(count, chunk))),
              [&] {
                for (int64_t begin = 0; !stopped && (begin = next.fetch_add(chunk)) < count;)
                  if (!body(begin, std::min(begin + chunk, count)))
                    stopped = true;
              });
  return std::min(next.load(), count);
}

struct Ticker::State {
  std::mutex mutex;
  std::condition_variable ended;
  std::function<void()> tick;
};

Ticker::Ticker(std::function<void()> tick) : state(std::make_shared<State>()) {
  state->tick = std::move(tick);
  std::shared_ptr workers = pvjit::pool();
  pool = workers;
  submit(*workers, [state = state] {
    std::unique_lock lock(state->mutex);
    while (!state->ended.wait_for(lock, tickInterval, [&] { return !state->tick; }))
      state->tick();
  });
}

Ticker::~Ticker() {
  std::scoped_lock lock(state->mutex);
  state->tick = nullptr;
  state->ended.notify_one();
}

unsigned availableCores() {
  static const unsigned cores = llvm::hardware_concurrency().compute_thread_count();
  return cores;
}

} // namespace pvjit
