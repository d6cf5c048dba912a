#include "pvjit/Pipeline/Job.h"

#include "PipelineTuning.h"
#include "Survive.h"

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include <sys/syscall.h>
#include <unistd.h>

namespace pvjit {
namespace {

using Clock = std::chrono::steady_clock;

struct Jobs {
  std::mutex mutex;
  std::condition_variable ended;
  std::atomic<unsigned> running = 0;
  std::atomic<bool> areCancelled = false;
  /// The kernel's id of the last thread that finished a job.
  pid_t lastThread = 0;
};

Jobs &jobs();

/// Leaves the mutex locked, so that no other job begins.
void endAll() {
  std::unique_lock lock(jobs().mutex);
  jobs().areCancelled = true;
  jobs().ended.wait(lock, [] { return jobs().running == 0; });
  jobs().areCancelled = false;
  // The kernel still counts a thread for a moment.
  pid_t last = std::exchange(jobs().lastThread, 0);
  for (Clock::time_point deadline = Clock::now() + tuning::longestThreadExit;
       last != 0 && syscall(SYS_tgkill, getpid(), last, 0) == 0 && Clock::now() < deadline;)
    std::this_thread::yield();
  lock.release();
}

/// Never destroyed, since a job may outlive `main`.
Jobs &jobs() {
  static Jobs *const only = [] {
    // Threads that were waiting do not exist in the child.
    pthread_atfork(endAll, [] { jobs().mutex.unlock(); }, [] { new (&jobs()) Jobs; });
    // A job must not meet LLVM's static objects once they have been destroyed.
    std::ignore = std::atexit([] {
      endAll();
      jobs().mutex.unlock();
    });
    return new Jobs;
  }();
  return *only;
}

void countOneMore() {
  std::lock_guard lock(jobs().mutex);
  ++jobs().running;
}

void countOneLess(pid_t endingThread) {
  std::lock_guard lock(jobs().mutex);
  --jobs().running;
  jobs().lastThread = endingThread != 0 ? endingThread : jobs().lastThread;
  jobs().ended.notify_all();
}

} // namespace

void Job::run() {
  static const std::atomic<bool> never = false;
  Clock::time_point started = Clock::now();
  std::exchange(work, nullptr)(isCancellable ? jobs().areCancelled : never);
  taken = Clock::now() - started;
  hasEnded = true;
}

void Job::runHere() {
  countOneMore();
  run();
  countOneLess(0);
}

bool Job::start(bool mayBeCancelled) {
  isCancellable = mayBeCancelled;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, tuning::jobStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  // A crash has to reach the handler that survives it.
  sigset_t blocked, own;
  sigfillset(&blocked);
  for (int crash : crashes)
    sigdelset(&blocked, crash);
  auto kept = std::make_unique<std::shared_ptr<Job>>(shared_from_this());
  auto body = [](void *job) -> void * {
    (*std::unique_ptr<std::shared_ptr<Job>>(static_cast<std::shared_ptr<Job> *>(job)))->run();
    countOneLess(pid_t(syscall(SYS_gettid)));
    return nullptr;
  };
  countOneMore();
  pthread_t thread{};
  pthread_sigmask(SIG_BLOCK, &blocked, &own);
  bool hasStarted = pthread_create(&thread, &attributes, body, kept.get()) == 0;
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
  pthread_attr_destroy(&attributes);
  hasStarted ? void(kept.release()) : countOneLess(0);
  return hasStarted;
}

void Job::waitAtMost(std::chrono::milliseconds time) const {
  std::unique_lock lock(jobs().mutex);
  jobs().ended.wait_for(lock, time, [&] { return isDone(); });
}

bool Job::anyIsRunning() { return jobs().running != 0; }

} // namespace pvjit
