// A function or module body that sampling has found to be hot.
#pragma once

#include "Calls.h"
#include "Loops.h"

#include "pvjit/Jit/Python/JitFunction.h"

namespace pvjit::hot {

struct HotFunction {
  explicit HotFunction(PyObject *function);

  Duration compileTime();
  bool hasPaidOff() const { return calls.isNative() || loops.any(Nest::State::Faster); }

  Program program;
  /// For the globals that the code was found with.
  Unit &unit;
  Calls calls{*this};
  Loops loops{*this};
  const Clock::time_point foundAt = Clock::now();
  /// Why it is left to CPython for good, or "".
  std::string refusal;
  /// It is paused until the program has run long enough to afford more compiling.
  bool isOverBudget = false;
  /// Native calls and loops that are under way.
  unsigned running = 0;

private:
  uint64_t versionsTimed = 0;
  Duration timeCompiling{};
};

/// Null unless that code is hot.
HotFunction *hotFunctionOf(PyObject *code);

} // namespace pvjit::hot
