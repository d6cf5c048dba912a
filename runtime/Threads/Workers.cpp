#include "pvjit/Runtime/Workers.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/ThreadPool.h"

#include <chrono>
#include <csignal>

#include <pthread.h>
#include <unistd.h>

namespace pvjit {
namespace {

using namespace std::chrono_literals;

/// Waking a thread and warming its cache takes a good part of this.
constexpr double leastSharedSeconds = 0.5e-3;
constexpr double leastGain = 1.25;
constexpr double paceLifetime = 0.05;
constexpr double spinSeconds = 0.4e-3;
constexpr auto tickInterval = 25ms;
constexpr int64_t chunksPerThread = 16;
/// The pool starts threads only as it needs them.
constexpr unsigned mostThreads = 1024;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Never destroyed, since a daemon thread may be using it when the process ends.
struct Pools {
  std::mutex mutex;
  std::shared_ptr<llvm::StdThreadPool> current;
};

Pools &pools() {
  static Pools &only = *new Pools;
  return only;
}

/// A child has none of the threads, and CPython warns of a fork while there are any. Whoever is
/// using the pool keeps it. This is done on loading, since the first use may be during a fork.
[[gnu::constructor]] void prepareForForks() {
  auto beforeFork = [] {
    pools().mutex.lock();
    pools().current.reset();
  };
  auto afterFork = [] { pools().mutex.unlock(); };
  pools();
  pthread_atfork(beforeFork, afterFork, afterFork);
}

std::shared_ptr<llvm::StdThreadPool> pool() {
  std::scoped_lock lock(pools().mutex);
  if (!pools().current)
    pools().current =
        std::make_shared<llvm::StdThreadPool>(llvm::hardware_concurrency(mostThreads));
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

/// Linux tends to wake a thread on its waker's core, where it would wait until the work is done.
void keepOffCore(int core, pid_t waker) {
  thread_local int avoided = -1;
  cpu_set_t allowed;
  if (std::exchange(avoided, core) == core ||
      sched_getaffinity(waker, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
    return;
  CPU_CLR(core, &allowed);
  sched_setaffinity(0, sizeof allowed, &allowed);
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
    submit(*workers, [gathering, work, core = sched_getcpu(), waker = gettid()] {
      keepOffCore(core, waker);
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
  for (double until = now() + spinSeconds; gathering->present > 0 && now() < until;)
    std::this_thread::yield();
  std::unique_lock lock(gathering->mutex);
  gathering->isOver = true;
  gathering->left.wait(lock, [&] { return gathering->present == 0; });
}

} // namespace

bool Work::mayBeShared() const {
  return sharing.eager || pace->secondsPerUnit * size >= leastSharedSeconds || now() > pace->expiry;
}

void shareChunks(const Work &work, int64_t count, int64_t granule, int64_t largest,
                 llvm::function_ref<bool(int64_t, int64_t)> body) {
  int64_t threads = work.sharing.threads;
  int64_t chunk =
      std::max<int64_t>(std::min(count / (threads * chunksPerThread), largest) / granule, 1) *
      granule;
  std::atomic<int64_t> next = 0;
  std::atomic<bool> stopped = false;
  auto runChunk = [&] {
    int64_t begin = stopped ? count : next.fetch_add(chunk);
    if (begin < count && !body(begin, std::min(begin + chunk, count)))
      stopped = true;
    return next < count && !stopped;
  };

  double started = now();
  // With few chunks, running one alone would waste too much.
  bool isLong = count / chunk < threads * chunksPerThread / 2 &&
                (work.sharing.eager || work.pace->expiry == 0 ||
                 work.pace->secondsPerUnit * work.size >= leastSharedSeconds);
  while (!isLong && runChunk())
    isLong = work.sharing.eager ||
             (now() - started) * double(count - next) >= leastSharedSeconds * double(next);
  std::atomic<double> busy = now() - started;
  if (isLong)
    runTogether(unsigned(std::min(threads, llvm::divideCeilSigned(count - next, chunk))), [&] {
      double joined = now();
      while (runChunk()) {
      }
      busy += now() - joined;
    });

  // A site that stopped, or to which no other thread came in time, is left alone for a while too,
  // unless its work grows.
  double ended = now();
  bool hasGained = !stopped && (!isLong || busy > leastGain * (ended - started));
  work.pace->secondsPerUnit =
      (hasGained ? busy.load() : std::min(busy.load(), leastSharedSeconds / 2)) / work.size;
  work.pace->expiry = ended + paceLifetime;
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
