// The oracle within one process.
#include "StartingState.h"

#include "pvjit/Oracle/Oracle.h"
#include "pvjit/Runtime/CPython.h"

namespace pvjit::oracle {
namespace {

/// Enough to show a function that alternates between two results.
constexpr int confirmingRuns = 2;

/// An interrupt, or an error of pvjit's own, is for the caller and says nothing about the function.
bool concernsCaller(const Observation &seen) {
  PyObject *raised = seen.exception.get();
  return raised &&
         llvm::any_of(
             std::array{PyExc_KeyboardInterrupt, guardErrorClass(), compileErrorClass()},
             [&](PyObject *type) { return PyErr_GivenExceptionMatches(raised, type) != 0; });
}

class Verification {
public:
  Verification(Program &program, CallArguments arguments) : program(program), globals(program) {
    // Copied now, since the real arguments may be about to change.
    pristine = CopiedArguments::of(arguments);
    if (!pristine)
      program.verdict.add(OracleStatus::NotRun, "the arguments cannot be copied: " +
                                                    textOf(cpython::takeException().get()));
  }

  bool isPossible() const { return pristine.has_value(); }

  Observation runCompiled() {
    uint64_t before = program.stats.nativeCalls;
    Observation seen = runOnCopy([&](CallArguments copy) { return program.call(copy); });

    ranNatively = program.stats.nativeCalls > before && runsWhenCalled(program.function);
    return seen;
  }

  Observation runInterpreted() {
    return runOnCopy([&](CallArguments copy) { return runReference(program.function, copy); });
  }

  /// Returns whether it was a mismatch.
  bool judge(const Observation &expected, const Observation &actual) {
    if (!ranNatively)
      return false;
    std::optional<Difference> difference = compare(expected.snapshot, actual.snapshot);
    if (!difference) {
      program.verdict.add(OracleStatus::Passed);
      return false;
    }
    SavedGlobals afterwards(program);
    globals.restore();
    std::optional<Difference> unstable;
    for (int run = 0; run < confirmingRuns && !unstable; ++run)
      unstable = compare(expected.snapshot, runInterpreted().snapshot);
    afterwards.restore();
    if (unstable)
      program.verdict.add(OracleStatus::Inconclusive,
                          "CPython disagrees with itself about " + unstable->path);
    else
      program.verdict.add(OracleStatus::Mismatch, difference->str());
    return !unstable;
  }

private:
  Observation runOnCopy(llvm::function_ref<PyObject *(CallArguments)> body) {
    std::optional<CopiedArguments> copy =
        pristine ? CopiedArguments::of(pristine->get()) : std::nullopt;
    if (!copy)
      return {.exception = cpython::takeException()};
    Observation seen = observe([&] { return body(copy->get()); }, copy->get());
    globals.restore();
    return seen;
  }

  Program &program;
  SavedGlobals globals;
  std::optional<CopiedArguments> pristine;
  bool ranNatively = false;
};

PyObject *deliver(Observation seen) {
  if (seen.exception)
    cpython::raise(std::move(seen.exception));
  return seen.result.release();
}

} // namespace

bool verify(Program &program, CallArguments arguments) {
  Verification verification(program, arguments);
  if (!verification.isPossible())
    return program.compileFor(arguments);
  Observation expected = verification.runInterpreted();
  Observation actual = concernsCaller(expected) ? expected : verification.runCompiled();
  if (concernsCaller(actual))
    return deliver(actual) != nullptr;
  verification.judge(expected, actual);
  return true;
}

PyObject *callVerified(Program &program, CallArguments arguments) {
  Verification verification(program, arguments);
  if (!verification.isPossible())
    return program.call(arguments);
  Observation actual = verification.runCompiled();
  if (concernsCaller(actual))
    return deliver(actual);
  Observation expected = observe([&] { return runReference(program.function, arguments); },
                                 arguments, /*echoes=*/true);
  if (!concernsCaller(expected) && verification.judge(expected, actual) &&
      PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                       "pvjit: Oracle mismatch: compiled result differs from CPython in %s(): %s",
                       program.record().name.c_str(), program.verdict.detail.c_str()) < 0)
    return nullptr;
  return deliver(std::move(expected));
}

} // namespace pvjit::oracle
