// LLVM's pool ends the process when it cannot start a thread. This one declines the task.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <pthread.h>

namespace pvjit {

class ThreadPool {
public:
  /// The process's pool. After a fork it is a new one.
  static std::shared_ptr<ThreadPool> current();

  ThreadPool() = default;
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;
  ~ThreadPool();

  /// Gives the task to an idle thread or a new one, so it never waits for another task. False if
  /// there is no thread to be had.
  bool submit(std::function<void()> task);

private:
  bool startThread();
  void serve();

  std::mutex mutex;
  std::condition_variable hasNews;
  std::deque<std::function<void()>> tasks;
  std::vector<pthread_t> threads;
  /// The threads that have no task.
  size_t idle = 0;
  bool isEnding = false;
};

} // namespace pvjit
