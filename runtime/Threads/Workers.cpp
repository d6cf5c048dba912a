#include "pvjit/Runtime/Threads/Workers.h"

#include "RuntimeTuning.h"
#include "ThreadPool.h"

#include "pvjit/Pipeline/ControlGroup.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Threading.h"

#include <cfenv>
#include <chrono>
#include <thread>

#include <unistd.h>

namespace pvjit {
namespace {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

unsigned coresByAffinity() { return llvm::hardware_concurrency().compute_thread_count(); }

/// Linux tends to wake a thread on its waker's core, where it would wait until the work is done.
cpu_set_t coresBesideThisOne() {
  cpu_set_t allowed{};
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1)
    CPU_CLR(sched_getcpu(), &allowed);
  return allowed;
}

void moveTo(const cpu_set_t &cores) {
  thread_local cpu_set_t current{};
  if (!CPU_EQUAL(&current, &cores))
    sched_setaffinity(0, sizeof cores, &(current = cores));
}

/// Runs `work` on this thread and on others. A thread that starts after this one has finished does
/// nothing.
void runTogether(unsigned threads, llvm::function_ref<void()> work) {
  struct Gathering {
    std::mutex mutex;
    std::condition_variable left;
    std::atomic<unsigned> present = 0;
    bool isOver = false;
  };
  auto gathering = std::make_shared<Gathering>();
  std::shared_ptr workers = ThreadPool::current();
  // A thread is born with the rounding and flush-to-zero modes of whichever made it.
  femode_t mode;
  fegetmode(&mode);
  auto join = [gathering, work, mode, cores = coresBesideThisOne()] {
    moveTo(cores);
    fesetmode(&mode);
    std::unique_lock lock(gathering->mutex);
    if (gathering->isOver)
      return;
    ++gathering->present;
    lock.unlock();
    work();
    lock.lock();
    --gathering->present;
    gathering->left.notify_one();
  };
  for (unsigned started = 1; started < threads && workers->submit(join); ++started) {
  }
  work();
  // The last chunk usually ends sooner than a sleep would.
  for (double until = now() + tuning::spinSeconds; gathering->present > 0 && now() < until;)
    std::this_thread::yield();
  std::unique_lock lock(gathering->mutex);
  gathering->isOver = true;
  gathering->left.wait(lock, [&] { return gathering->present == 0; });
}

} // namespace

bool Work::mayBeShared() const {
  return sharing.eager || pace->secondsPerUnit * size >= tuning::leastSharedSeconds ||
         now() > pace->expiry;
}

void Work::rest() const {
  pace->secondsPerUnit = tuning::leastSharedSeconds / 2 / size;
  pace->expiry = now() + tuning::paceLifetime;
}

void shareChunks(const Work &work, int64_t count, int64_t granule, int64_t largest,
                 llvm::function_ref<bool(int64_t, int64_t)> body) {
  int64_t threads = work.sharing.threads;
  auto inGranules = [&](int64_t length) {
    return std::max<int64_t>(
               std::min({length, count / (threads * tuning::chunksPerThread), largest}) / granule,
               1) *
           granule;
  };
  std::atomic<int64_t> chunk = inGranules(work.firstChunk != 0 ? work.firstChunk : count), next = 0;
  std::atomic<bool> stopped = false;
  auto runChunk = [&] {
    int64_t length = chunk, begin = stopped ? count : next.fetch_add(length);
    if (begin >= count)
      return false;
    double began = work.chunkSeconds != 0 ? now() : 0;
    if (!body(begin, std::min(begin + length, count)))
      stopped = true;
    if (work.chunkSeconds != 0)
      chunk = inGranules(int64_t(
          double(length) * std::min(work.chunkSeconds / (now() - began), tuning::mostChunkGrowth)));
    return next < count && !stopped;
  };

  double started = now();
  // With few chunks, running one alone would waste too much.
  bool isLong = count / chunk < threads * tuning::chunksPerThread / 2 &&
                (work.sharing.eager || work.pace->expiry == 0 ||
                 work.pace->secondsPerUnit * work.size >= tuning::leastSharedSeconds);
  while (!isLong && runChunk())
    isLong = work.sharing.eager ||
             (now() - started) * double(count - next) >= tuning::leastSharedSeconds * double(next);
  std::atomic<double> busy = now() - started;
  if (isLong && work.sharing.followsAffinity)
    threads = std::min<int64_t>(threads, coresByAffinity());
  if (isLong)
    runTogether(unsigned(std::min(threads, llvm::divideCeilSigned(count - next, chunk.load()))),
                [&] {
                  double joined = now();
                  while (runChunk()) {
                  }
                  busy += now() - joined;
                });

  // A site that stopped, or to which no other thread came in time, is left alone for a while too,
  // unless its work grows.
  double ended = now();
  bool hasGained = !stopped && (!isLong || busy > tuning::leastThreadGain * (ended - started));
  work.pace->secondsPerUnit =
      (hasGained ? busy.load() : std::min(busy.load(), tuning::leastSharedSeconds / 2)) / work.size;
  work.pace->expiry = ended + tuning::paceLifetime;
}

struct Ticker::State {
  std::mutex mutex;
  std::condition_variable ended;
  std::function<void()> tick;
};

Ticker::Ticker() : state(std::make_shared<State>()) {}

std::unique_ptr<Ticker> Ticker::start(std::function<void()> tick) {
  std::unique_ptr<Ticker> ticker(new Ticker);
  ticker->state->tick = std::move(tick);
  std::shared_ptr workers = ThreadPool::current();
  ticker->pool = workers;
  bool hasStarted = workers->submit([state = ticker->state] {
    std::unique_lock lock(state->mutex);
    while (!state->ended.wait_for(lock, tuning::tickInterval, [&] { return !state->tick; }))
      state->tick();
  });
  return hasStarted ? std::move(ticker) : nullptr;
}

Ticker::~Ticker() {
  std::scoped_lock lock(state->mutex);
  state->tick = nullptr;
  state->ended.notify_one();
}

unsigned availableCores() {
  static const unsigned byQuota = ControlGroup("cpu").cores().value_or(UINT_MAX);
  return std::min(byQuota, coresByAffinity());
}

} // namespace pvjit
