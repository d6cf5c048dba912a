// Enters a hot function natively when it is called, if that proves quicker.
#pragma once

#include "Stopwatch.h"
#include "Tiering/CallComparison.h"

#include "pvjit/Runtime/CPython/LiveFrames.h"

namespace pvjit {
struct CallArguments;
} // namespace pvjit

namespace pvjit::hot {

struct HotFunction;

class Calls {
public:
  enum class State : uint8_t {
    /// Calls are timed in CPython, to see whether they are long enough to gain.
    Probing,
    /// Calls go either way at random, and are timed.
    Comparing,
    Native,
    /// Calls are too short to gain, so the function is left for its caller to inline.
    TooShort,
    /// Each call is of a new closure, which has no hook. This too is left for the caller to inline.
    Fleeting,
    Slower,
  };

  explicit Calls(HotFunction &hotFunction) : hotFunction(hotFunction) {}

  /// The function was found running in CPython. Returns whether that call seems to be a long one.
  bool sample(PyObject *function, Duration weight);
  /// At every tick.
  void review();
  /// What the hook does.
  PyObject *call(PyObject *function, CallArguments arguments);

  bool isNative() const { return verdict == State::Native; }
  bool isForCaller() const { return state == State::TooShort || state == State::Fleeting; }
  bool isHooked() const { return state <= State::Native; }

  /// Whose call is being timed in CPython. Other comparisons wait, or their cost would count in it.
  static inline const Calls *timed = nullptr;

  State state = State::Probing;
  /// How the last probe or comparison ended, and the typical times that it found.
  std::optional<State> verdict;
  Duration inCPython{}, natively{};
  uint64_t nativeCalls = 0;

private:
  PyObject *callNatively(PyObject *function, CallArguments arguments);
  Stopwatch startTiming() const;
  PyObject *timeNatively(PyObject *function, CallArguments arguments);
  PyObject *timeInCPython(PyObject *function, CallArguments arguments);
  void noteInCPython(Duration time);
  void judge();
  void begin(State next);
  void conclude(State found);

  HotFunction &hotFunction;
  CallComparison comparison;
  /// Times that the present state has hooked a function, and calls that it has seen.
  uint64_t hooksSet = 0, callsSeen = 0;
  uint64_t callsAtLastSample = 0;
  /// The time in CPython that has been sampled since a call was last seen.
  Duration quiet{};
  /// The mean time of a call in the last probe.
  Duration probed{};
  Stopwatch stopwatch;
  /// Calls that are under way, during which their function has no hook.
  unsigned depth = 0;
  unsigned verdictCount = 0;
  /// The program's count of versions at the last verdict.
  uint64_t versionsJudged = 0;
  /// When the next comparison is due, and how soon it may be if there is a reason.
  Clock::time_point retryAt, affordableAt;
};

} // namespace pvjit::hot
