// Compares compiled runs with CPython's.
#pragma once

#include "pvjit/Jit/Program.h"
#include "pvjit/Oracle/Snapshot.h"

namespace pvjit::oracle {

/// Everything about one run that the two sides must agree on.
struct Observation {
  /// Its children are "result" or "exception", "arguments", "stdout" and "stderr".
  Snapshot snapshot;
  double milliseconds = 0;
  Ref result;
  Ref exception;
};

/// Runs `body` with its output captured. With `echoes`, the output is then passed on.
Observation observe(llvm::function_ref<PyObject *()> body, CallArguments arguments,
                    bool echoes = false);

/// Runs the oracle in this process and adds its finding to the program's verdict. The arguments
/// stay as they were. False if an exception is set.
bool verify(Program &program, CallArguments arguments);
/// The same, except that CPython's run is on the real arguments, and is the call.
PyObject *callVerified(Program &program, CallArguments arguments);

struct Trial {
  Record record;
  std::string details;
  std::string annotations;
  std::string listing;
  /// The repr of CPython's first result, or else what went wrong in that run.
  std::string groundTruth;
  std::string groundTruthError;
  /// Whether that run came to an end, if only with an exception.
  bool groundTruthEnded = false;
  std::vector<double> cpythonMs;
  std::vector<double> nativeMs;
};

/// Runs each side so many times in a forked process of its own, and compares run with run. Both
/// start from the very same state, and a crash or a hang is a finding. Nothing if an exception is
/// set.
std::optional<Trial> runIsolated(Program &program, CallArguments arguments, unsigned runs);

/// Making a generator runs none of its code, so it earns no verdict.
inline bool runsWhenCalled(PyObject *function) {
  return (reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(function))->co_flags &
          (CO_GENERATOR | CO_COROUTINE)) == 0;
}

} // namespace pvjit::oracle
