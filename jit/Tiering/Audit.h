// Gives a decorated function back to CPython while its native code is measured to be slower. Only
// one that is called often, and works on objects or exits, is tried: any other has nothing to lose.
#pragma once

#include "CallTrial.h"

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit {

class Audit {
public:
  /// Calls between two that an audit sees, while it is only waiting.
  static constexpr unsigned interval = 256;

  static bool applies(const Options &options);
  explicit Audit(Program &program) : program(program) {}

  /// As Program::callNatively.
  std::optional<PyObject *> call(const BoundCall &call);
  bool wantsNextCall() const { return state != State::Waiting; }

private:
  enum class State : uint8_t { Waiting, Trial, GivenBack };

  void considerTrial();
  std::optional<PyObject *> time(const BoundCall &call);
  void conclude();

  Program &program;
  State state = State::Waiting;
  CallTrial trial;
  /// The thread whose call is being timed. Its inner calls go the same way.
  PyThreadState *timed = nullptr;
  bool isTimedNatively = false;
  /// As they were at the last look.
  Stats stats;
  Clock::time_point dueAt;
  unsigned trialCount = 0;
};

} // namespace pvjit
