// The oracle of the command line.
#include "Child.h"

#include <numeric>

namespace pvjit::oracle {
namespace {

/// A compiled run is taken to hang after this long, and so many times CPython's time.
constexpr double graceSeconds = 10, slowdownAllowed = 20;

std::string summaryOf(const Observation &seen) {
  if (seen.result)
    return reprOf(seen.result.get());
  std::string message = textOf(seen.exception.get());
  return Py_TYPE(seen.exception.get())->tp_name + (message.empty() ? "" : ": " + message);
}

ChildReport runRepeatedly(llvm::function_ref<PyObject *()> body, CallArguments arguments,
                          unsigned runs) {
  ChildReport findings;
  for (unsigned run = 0; run < runs; ++run) {
    Observation seen = observe(body, arguments);
    if (run == 0) {
      findings.summary = summaryOf(seen);
      findings.raised = !seen.result;
    }
    findings.runs.push_back(std::move(seen.snapshot));
    findings.milliseconds.push_back(seen.milliseconds);
  }
  return findings;
}

/// The first run in which they differ, and how.
std::optional<std::pair<size_t, Difference>> firstDifference(const ChildReport &expected,
                                                             const ChildReport &actual) {
  for (auto [run, a, b] : llvm::enumerate(expected.runs, actual.runs))
    if (std::optional<Difference> difference = compare(a, b))
      return {{run, *difference}};
  return std::nullopt;
}

} // namespace

std::optional<Trial> runIsolated(Program &program, CallArguments arguments, unsigned runs) {
  auto interpret = [&] {
    return runRepeatedly([&] { return runReference(program.function, arguments); }, arguments,
                         runs);
  };
  std::optional<ChildReport> expected = runInChild(interpret, std::nullopt);
  if (!expected)
    return std::nullopt;
  Trial trial{.record = program.record(),
              .groundTruthEnded = expected->failure.empty(),
              .cpythonMs = expected->milliseconds};
  (expected->raised ? trial.groundTruthError : trial.groundTruth) = expected->summary;
  if (!trial.groundTruthEnded) {
    trial.groundTruthError = "it " + expected->failure;
    return trial;
  }

  double seconds = std::accumulate(trial.cpythonMs.begin(), trial.cpythonMs.end(), 0.0) / 1000;
  std::optional<ChildReport> actual = runInChild(
      [&] {
        ChildReport findings =
            runRepeatedly([&] { return program.call(arguments); }, arguments, runs);
        findings.record = program.record();
        findings.details = program.details();
        findings.annotations = program.annotations();
        findings.listing = program.listing();
        return findings;
      },
      graceSeconds + (slowdownAllowed * seconds));
  if (!actual)
    return std::nullopt;

  if (!actual->failure.empty()) {
    program.verdict.add(OracleStatus::Mismatch, "the compiled run " + actual->failure);
  } else if (actual->record.stats.nativeCalls > 0 && runsWhenCalled(program.function)) {
    auto difference = firstDifference(*expected, *actual);
    std::optional<ChildReport> again = difference ? runInChild(interpret, std::nullopt) : expected;
    if (!again)
      return std::nullopt;
    auto unstable =
        difference && again->failure.empty() ? firstDifference(*expected, *again) : std::nullopt;
    if (!difference || difference->first > 0)
      program.verdict.add(OracleStatus::Passed);
    if (difference && unstable && unstable->first <= difference->first)
      program.verdict.add(OracleStatus::Inconclusive,
                          "CPython disagrees with itself about " + unstable->second.path);
    else if (difference)
      program.verdict.add(OracleStatus::Mismatch, difference->second.str());
  }
  if (actual->failure.empty())
    trial.record = actual->record;
  trial.record.verdict = program.verdict;
  trial.details = actual->details;
  trial.annotations = actual->annotations;
  trial.listing = actual->listing;
  trial.nativeMs = actual->milliseconds;
  return trial;
}

} // namespace pvjit::oracle
