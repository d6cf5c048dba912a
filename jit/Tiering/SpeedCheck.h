// Gives a decorated function back to CPython while its native code is measured to be slower. Only
// one that is called often, and works on objects or exits, is compared: no other can lose.
#pragma once

#include "CallComparison.h"

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit {

class SpeedCheck {
public:
  static bool applies(const Options &options);
  explicit SpeedCheck(Program &program) : program(program) {}

  /// As Program::callNatively.
  std::optional<PyObject *> call(const BoundCall &call);
  bool wantsNextCall() const { return state != State::Waiting; }

private:
  enum class State : uint8_t { Waiting, Comparing, GivenBack };

  void considerComparing();
  std::optional<PyObject *> time(const BoundCall &call);
  void conclude();

  Program &program;
  State state = State::Waiting;
  CallComparison comparison;
  /// The thread whose call is being timed. Its inner calls go the same way.
  PyThreadState *timed = nullptr;
  bool isTimedNatively = false;
  /// The program's counts when a comparison was last considered.
  Stats stats;
  Clock::time_point dueAt;
  unsigned comparisonCount = 0;
};

} // namespace pvjit
