#include "Sampler.h"

#include "JitTuning.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/LiveFrames.h"

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include <unistd.h>

namespace pvjit::hot::sampler {
namespace {

using cpython::LiveFrame;

/// One run of the thread.
struct Run {
  std::mutex mutex;
  std::condition_variable wake;
  bool isEnding = false;
  pthread_t handle{};
  pid_t id = 0;
};

Tick tick = nullptr;
PyThreadState *mainThread = nullptr;
Run *run = nullptr;
std::atomic<Duration> pause = tuning::shortestPause;
std::atomic<bool> isPending = false;
/// The call of `fork` that is under way.
std::pair<LiveFrame, unsigned> forking;

int takeSample(void * /*unused*/ = nullptr) {
  static bool isSampling = false;
  if (!run || std::exchange(isSampling, true))
    return 0;
  // A finaliser that ran now could end the frames that are being looked at.
  int collectorWasOn = PyGC_Disable();
  cpython::Headroom headroom;
  pause = tick();
  if (collectorWasOn != 0)
    PyGC_Enable();
  isSampling = false;
  return 0;
}

/// Returns whether the program seems to be waiting for something.
bool interrupt() {
  // A pending call is much the cheaper, but runs only while the main thread does.
  if (cpython::hasOtherThreads(mainThread)) {
    PyGILState_STATE state = PyGILState_Ensure();
    takeSample();
    PyGILState_Release(state);
    return false;
  }
  if (isPending.exchange(true))
    return true;
  cpython::callOnMainThread(mainThread, [](void *) {
    isPending = false;
    return takeSample();
  });
  return false;
}

void *keepInterrupting(void *argument) {
  Run &own = *static_cast<Run *>(argument);
  std::unique_lock lock(own.mutex);
  own.id = gettid();
  Duration idle{};
  while (!own.wake.wait_for(lock, pause.load() + idle, [&] { return own.isEnding; }) &&
         !cpython::isFinalising()) {
    lock.unlock();
    idle = interrupt()
               ? std::min<Duration>(idle + idle / tuning::idleGrowthDivisor + tuning::idleStep,
                                    tuning::longestIdle)
               : Duration();
    lock.lock();
  }
  return nullptr;
}

void startThread() {
  if (run || !tick)
    return;
  // Signals are for the program's threads.
  sigset_t all, own;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &own);
  run = new Run;
  // If there is no thread to be had, the program runs in CPython.
  if (pthread_create(&run->handle, nullptr, keepInterrupting, run) != 0)
    delete std::exchange(run, nullptr);
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

void endThread() {
  std::unique_ptr<Run> ending(std::exchange(run, nullptr));
  if (!ending)
    return;
  PyThreadState *thread = PyEval_SaveThread();
  {
    std::lock_guard lock(ending->mutex);
    ending->isEnding = true;
  }
  ending->wake.notify_one();
  pthread_join(ending->handle, nullptr);
  // The kernel still counts a joined thread for a moment, and CPython would warn of it at a fork.
  while (tgkill(getpid(), ending->id, 0) == 0)
    std::this_thread::yield();
  PyEval_RestoreThread(thread);
}

/// Some versions count the threads only after the other fork handlers, which run pending calls.
int startOnceForkReturns(void * /*unused*/) {
  for (LiveFrame frame = LiveFrame::innermost(mainThread); frame && (frame = frame.caller());)
    if (forking == std::pair(frame, frame.offset())) {
      cpython::callOnMainThread(mainThread, startOnceForkReturns);
      return 0;
    }
  startThread();
  return 0;
}

} // namespace

void start(Tick itsTick) {
  tick = itsTick;
  mainThread = PyThreadState_Get();
  startThread();
}

void stop() {
  tick = nullptr;
  endThread();
}

void beforeFork() { endThread(); }

void afterFork(bool inChild) {
  PyThreadState *thread = PyThreadState_Get();
  if (inChild) {
    // Another thread may have started one since beforeFork.
    run = nullptr;
    isPending = false;
    mainThread = thread;
  }
  LiveFrame frame = LiveFrame::innermost(thread);
  if (!frame || cpython::hasOtherThreads(thread))
    return startThread();
  forking = {frame, frame.offset()};
  cpython::callOnMainThread(mainThread, startOnceForkReturns);
}

} // namespace pvjit::hot::sampler
