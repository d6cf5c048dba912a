// Compares compiled runs with CPython's.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"
#include "pvjit/Jit/Oracle/Snapshot.h"

namespace pvjit::oracle {

/// Runs both sides in confined copies of this process, and adds the finding to the program's
/// verdict. False if an exception is set.
bool verify(Program &program, CallArguments arguments);
/// The same, and then the call itself: natively if it passed, and otherwise in CPython.
PyObject *callVerified(Program &program, CallArguments arguments);

/// What CPython's first run gave.
struct GroundTruth {
  std::string repr;
  /// "" unless a JSON number, boolean or null holds it exactly.
  std::string json;
  /// Its exception, or what else became of it.
  std::string error;
  /// Whether the run gave neither a result nor an exception, as when it crashed.
  bool hasFailed = false;
};

struct Explained {
  Record record;
  std::string details;
  std::string annotations;
  std::string listing;
};

struct Results {
  Explained explained;
  GroundTruth truth;
  std::vector<double> cpythonMs;
  std::vector<double> nativeMs;
  /// Nothing was compiled after so many runs.
  unsigned warmUpRuns = 0;
};

struct Request {
  /// The calls that each side makes, which are compared in turn.
  unsigned runs = 1;
  /// Whether their times matter. The program's state is then compared after the last one only.
  bool isTimed = false;
  /// Whether the calls have to be kept from changing anything outside their process.
  bool isConfined = false;
  /// Added to the reason if confinement prevents a verdict.
  std::string advice;
};

/// The oracle of the command line, where compiling too is left to the native side. Nothing if an
/// exception is set.
std::optional<Results> runIsolated(Program &program, CallArguments arguments,
                                   const Request &request);

struct Outcome {
  Ref result;
  Ref exception;
  double milliseconds = 0;

  const char *label() const { return result ? "result" : "exception"; }
  PyObject *object() const { return result ? result.get() : exception.get(); }
};
Outcome timeCall(llvm::function_ref<PyObject *()> body);

struct Observation : Outcome {
  /// Its children are "result" or "exception", "arguments", "stdout" and "stderr".
  Snapshot snapshot;
};
/// For harnesses with processes of their own: runs `body` here, with its output captured.
Observation observe(llvm::function_ref<PyObject *()> body, CallArguments arguments);

/// Making a generator runs none of its code, so it earns no verdict.
inline bool runsWhenCalled(PyObject *function) {
  return (reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(function))->co_flags &
          (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) == 0;
}

} // namespace pvjit::oracle
