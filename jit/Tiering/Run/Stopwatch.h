#pragma once

#include "Tiering/Time.h"

namespace pvjit::hot {

/// The compile time of all hot functions, as of the last HotFunction::compileTime of each.
inline Duration allCompiling{};

/// Times a call, leaving out what was spent on compiling.
class Stopwatch {
public:
  Stopwatch() = default;
  /// Given a thread, it leaves out other processes' turns too, which costs two system calls.
  explicit Stopwatch(unsigned long thread)
      : thread(thread), compiling(allCompiling),
        processor(thread != 0 ? processorTime(thread) : Duration()), start(Clock::now()) {}

  Duration elapsed() const {
    // Compile time is added up late, so some that passed before the start may be subtracted here.
    Duration passed = std::max(Clock::now() - start - (allCompiling - compiling), Duration());
    return thread != 0 ? std::min(passed, processorTime(thread) - processor) : passed;
  }
  bool operator==(const Stopwatch &) const = default;

private:
  unsigned long thread = 0;
  Duration compiling{}, processor{};
  Clock::time_point start;
};

} // namespace pvjit::hot
