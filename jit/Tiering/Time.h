#pragma once

#include <chrono>
#include <ctime>

namespace pvjit {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

inline double inMilliseconds(Duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

/// Behind `Clock` by a few milliseconds at most, and several times as quick to read.
inline Clock::time_point roughTime() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return Clock::time_point(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
}

/// The processor time of the thread with this kernel id, or zero if it has ended.
inline Duration processorTime(unsigned long thread) {
  // What pthread_getcpuclockid gives, which must not be asked about a thread that has ended.
  constexpr unsigned schedulerClockOfThread = 6;
  timespec time{};
  clock_gettime(clockid_t(~thread << 3 | schedulerClockOfThread), &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

} // namespace pvjit
