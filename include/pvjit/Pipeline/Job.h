// Work that needs no Python, and that the program need not wait for.
#pragma once

#include "llvm/ADT/FunctionExtras.h"

#include <atomic>
#include <chrono>
#include <memory>

namespace pvjit {

/// A fork waits until no job is running, because the child would inherit its locks, and CPython
/// would warn of its thread. So the work should end soon once its flag has been raised.
class Job : public std::enable_shared_from_this<Job> {
public:
  using Work = llvm::unique_function<void(const std::atomic<bool> &isCancelled)>;

  explicit Job(Work work) : work(std::move(work)) {}

  void runHere();
  /// On a thread of its own, which takes no signals. False if there is none to be had.
  bool start(bool mayBeCancelled);
  bool isDone() const { return hasEnded; }
  void waitAtMost(std::chrono::milliseconds time) const;
  /// How long it took, once it is done.
  std::chrono::nanoseconds duration() const { return taken; }

  static bool anyIsRunning();

private:
  void run();

  Work work;
  bool isCancellable = false;
  std::chrono::nanoseconds taken{};
  std::atomic<bool> hasEnded = false;
};

} // namespace pvjit
