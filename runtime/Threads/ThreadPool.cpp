#include "ThreadPool.h"

#include "RuntimeTuning.h"

#include "pvjit/Pipeline/MemoryBudget.h"

#include <csignal>

namespace pvjit {
namespace {

struct Current {
  std::mutex mutex;
  std::shared_ptr<ThreadPool> pool;
};

/// Never destroyed, since a daemon thread may be using it when the process ends.
Current &theCurrent() {
  static Current &only = *new Current;
  return only;
}

/// A child has none of the threads, and CPython warns of a fork while there are any. Whoever is
/// using the pool keeps it. This is done on loading, since the first use may be during a fork.
[[gnu::constructor]] void prepareForForks() {
  auto beforeFork = [] {
    theCurrent().mutex.lock();
    theCurrent().pool.reset();
  };
  auto afterFork = [] { theCurrent().mutex.unlock(); };
  theCurrent();
  pthread_atfork(beforeFork, afterFork, afterFork);
}

} // namespace

std::shared_ptr<ThreadPool> ThreadPool::current() {
  std::scoped_lock lock(theCurrent().mutex);
  if (!theCurrent().pool)
    theCurrent().pool = std::make_shared<ThreadPool>();
  return theCurrent().pool;
}

ThreadPool::~ThreadPool() {
  {
    std::scoped_lock lock(mutex);
    isEnding = true;
  }
  hasNews.notify_all();
  for (pthread_t thread : threads)
    pthread_join(thread, nullptr);
}

bool ThreadPool::submit(std::function<void()> task) {
  {
    std::scoped_lock lock(mutex);
    if (idle == tasks.size() && !startThread())
      return false;
    tasks.push_back(std::move(task));
  }
  hasNews.notify_one();
  return true;
}

bool ThreadPool::startThread() {
  if (threads.size() == tuning::mostThreads ||
      !hasAddressSpaceFor(tuning::workerStackBytes + tuning::workerSpareBytes))
    return false;
  // The thread inherits the mask. CPython may overlook a signal that is delivered to any but the
  // main thread.
  sigset_t all, own;
  sigfillset(&all);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&all, fault);
  pthread_sigmask(SIG_BLOCK, &all, &own);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, tuning::workerStackBytes);
  auto body = [](void *pool) -> void * {
    static_cast<ThreadPool *>(pool)->serve();
    return nullptr;
  };
  pthread_t thread{};
  bool hasStarted = pthread_create(&thread, &attributes, body, this) == 0;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
  if (hasStarted) {
    threads.push_back(thread);
    ++idle;
  }
  return hasStarted;
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex);
  for (;;) {
    hasNews.wait(lock, [&] { return isEnding || !tasks.empty(); });
    if (tasks.empty())
      return;
    std::function<void()> task = std::move(tasks.front());
    tasks.pop_front();
    --idle;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    ++idle;
  }
}

} // namespace pvjit
