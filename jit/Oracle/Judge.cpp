#include "Judge.h"

#include "Oracle/Process/Child.h"
#include "Oracle/State/Photographer.h"
#include "Oracle/State/Reach.h"
#include "Oracle/State/Settings.h"
#include "OracleTuning.h"
#include "Wire.h"

#include "llvm/Support/JSON.h"

#include <fmt/format.h>

#include <chrono>

namespace pvjit::oracle {
namespace {

std::vector<Census::Root> rootsOf(const Experiment &experiment, const Reach &reach) {
  std::vector<Census::Root> roots;
  roots.reserve(experiment.arguments.total());
  for (size_t index = 0; index < experiment.arguments.total(); ++index)
    roots.push_back(
        {fmt::format("arguments[{}]", index), Ref::borrow(experiment.arguments.values[index])});
  PyObject *function = experiment.program.function;
  roots.push_back({"globals()", Ref::borrow(PyFunction_GET_GLOBALS(function))});
  roots.push_back(
      {textOf(Ref::borrow(function).attribute("__name__").get()), Ref::borrow(function)});
  roots.push_back({"sys.modules", Ref::borrow(PyImport_GetModuleDict())});
  roots.push_back({"settings", readSettings()});
  Ref frame = Ref::borrow(reach.readsFrames ? PyEval_GetFrame() : nullptr);
  for (; frame && frame.get() != Py_None; frame = frame.attribute("f_back"))
    if (Ref locals = Ref::borrow(&PyDict_Type)(frame.attribute("f_locals")))
      roots.push_back({"a caller's locals()", locals});
  PyErr_Clear();
  return roots;
}

struct Comparison {
  std::optional<Difference> difference;
  /// The run in which they first differ.
  size_t run = 0;
  std::string doubt;
};

class Judge {
public:
  Judge(const Experiment &experiment, Descriptors &descriptors, bool hadOtherThreads)
      : experiment(experiment), descriptors(descriptors),
        reach(findReach(experiment.program.function,
                        {experiment.arguments.values, experiment.arguments.total()})),
        census(rootsOf(experiment, reach)) {
    for (PyObject *object : reach.secretive)
      if (std::optional<uint32_t> index = census.indexOf(object))
        secretive.push_back(*index);
    if (experiment.freedom == Freedom::Confined)
      forCPython = {hadOtherThreads ? std::optional(tuning::secondsAmongThreads) : std::nullopt,
                    true};
  }

  /// Nothing if the calls imported modules, which `imported` then names.
  std::optional<Finding> decide(bool mayRestart) {
    std::optional<SideReport> expected = run(Side::CPython, forCPython);
    if (!expected)
      return withoutGroundTruth();
    if (imported = expected->imported; mayRestart && !imported.empty())
      return std::nullopt;
    finding.results.truth = expected->truth;
    finding.results.cpythonMs = timesOf(*expected);
    double seconds = std::chrono::duration<double>(elapsed).count();
    forNative.seconds = tuning::graceSeconds + (tuning::slowdownAllowed * seconds);

    std::optional<SideReport> actual = run(Side::Native, forNative);
    if (!actual)
      return withoutNativeRun(*expected);
    if (imported = actual->imported; mayRestart && !imported.empty())
      return std::nullopt;
    finding.results.nativeMs = timesOf(*actual);
    finding.results.warmUpRuns = actual->warmUpRuns;
    finding.results.explained = actual->explained;
    finding.hasNativeRecord = true;
    const Record &record = actual->explained.record;
    if (record.stats.nativeCalls == experiment.program.stats.nativeCalls)
      return conclude(OracleStatus::NotRun, "no native code ran");
    if (!runsWhenCalled(experiment.program.function))
      return conclude(OracleStatus::NotRun,
                      "making a generator or coroutine runs none of its code");
    return weigh(*expected, *actual);
  }

  std::vector<std::string> imported;

private:
  static std::vector<double> timesOf(const SideReport &report) {
    std::vector<double> times;
    times.reserve(report.runs.size());
    for (const Run &each : report.runs)
      times.push_back(each.milliseconds);
    return times;
  }

  /// Nothing if it did not come to an end, and `failure` then says why.
  std::optional<SideReport> run(Side side, Patience patience, unsigned repeat = 0) {
    auto started = std::chrono::steady_clock::now();
    Ending ending = forkAsItIs(
        [&] {
          if (repeat > 0)
            perturbAllocators(repeat);
          SideReport report = runSide(experiment, {descriptors, census, secretive}, side);
          return toWire(report);
        },
        patience);
    elapsed = std::chrono::steady_clock::now() - started;
    if (ending.kind == Ending::Reported)
      return fromWire<SideReport>(std::move(ending.text));
    failure = std::move(ending);
    return std::nullopt;
  }

  Finding conclude(OracleStatus status, const std::string &detail) {
    finding.status = status;
    finding.detail = census.withNames(detail);
    if (!llvm::json::isUTF8(finding.detail))
      finding.detail = llvm::json::fixUTF8(finding.detail);
    return std::move(finding);
  }

  Finding withoutGroundTruth() {
    finding.needsFreedom = failure.kind == Ending::Stopped || failure.kind == Ending::TimedOut;
    if (!finding.needsFreedom)
      finding.results.truth = {.error = "it " + failure.text, .hasFailed = true};
    return conclude(OracleStatus::NotRun, "the call " + failure.text);
  }

  Finding withoutNativeRun(const SideReport &expected) {
    std::string detail = "the compiled run " + failure.text;
    finding.needsFreedom = failure.kind == Ending::Stopped;
    if (failure.kind == Ending::Stopped || failure.kind == Ending::NotStarted)
      return conclude(OracleStatus::NotRun, detail);
    std::string excuse =
        expected.excuse.empty() ? findExcuse(expected, nullptr, 0) : expected.excuse;
    return excuse.empty() ? conclude(OracleStatus::Mismatch, detail)
                          : conclude(OracleStatus::Inconclusive, excuse);
  }

  /// An object that only one side changed is compared with what it holds here.
  Agreement compareRuns(const Run &expected, const Run &actual) const {
    Agreement all =
        oracle::compare(expected.call.children.front(), actual.call.children.front(), {});
    auto include = [&](const Snapshot &a, const Snapshot &b) {
      Agreement part = oracle::compare(a, b, {});
      all.difference = std::move(part.difference);
      all.doubt = all.doubt.empty() ? std::move(part.doubt) : all.doubt;
    };
    std::vector<uint32_t> changed;
    std::ranges::set_union(expected.changed, actual.changed, std::back_inserter(changed));
    for (uint32_t index : changed) {
      if (all.difference)
        return all;
      Snapshot original;
      auto contentsIn = [&](const Run &side) -> const Snapshot & {
        auto found = llvm::lower_bound(side.changed, index);
        return found != side.changed.end() && *found == index
                   ? side.contents[found - side.changed.begin()]
                   : original = Photographer(&census).takeContents(index);
      };
      include(contentsIn(expected), contentsIn(actual));
    }
    for (auto [a, b] : llvm::drop_begin(llvm::zip(expected.call.children, actual.call.children)))
      if (!all.difference)
        include(a, b);
    return all;
  }

  Comparison compare(const SideReport &expected, const SideReport &actual) const {
    Comparison found;
    for (; found.run < expected.runs.size(); ++found.run) {
      Agreement agreement = compareRuns(expected.runs[found.run], actual.runs[found.run]);
      found.difference = agreement.difference;
      if (found.difference)
        break;
      found.doubt = found.doubt.empty() ? agreement.doubt : found.doubt;
    }
    return found;
  }

  /// Runs a side again, and says how it then differs from itself, up to the given run.
  std::string findInstability(Side side, const SideReport &earlier, size_t upTo, unsigned repeat) {
    const char *name = side == Side::CPython ? "CPython" : "a run that draws on entropy";
    std::optional<SideReport> again =
        run(side, side == Side::CPython ? Patience{forNative.seconds} : forNative, repeat);
    if (!again)
      return fmt::format("{} disagrees with itself: a second time, it {}", name, failure.text);
    Comparison found = compare(earlier, *again);
    return found.difference && found.run <= upTo
               ? fmt::format("{} disagrees with itself about {}", name, found.difference->path)
               : "";
  }

  /// Why a difference is not the compiler's doing, or "".
  std::string findExcuse(const SideReport &expected, const SideReport *actual, size_t upTo) {
    // Each repeat would change the outside again.
    bool hasEffects = expected.hasReachedOutside || expected.hasChangedFiles;
    auto deadline = std::chrono::steady_clock::now() + tuning::timeForRepeats;
    std::string excuse;
    for (unsigned repeat = 1; excuse.empty() && repeat <= (hasEffects ? 1 : tuning::mostRepeats);
         ++repeat) {
      if (repeat > tuning::fewestRepeats && std::chrono::steady_clock::now() > deadline)
        break;
      excuse = findInstability(Side::CPython, expected, upTo, repeat);
      // CPython may keep to a likely outcome, but then native code cannot keep to an unlikely one.
      if (excuse.empty() && actual && expected.hasDrawnEntropy && !hasEffects)
        excuse = findInstability(Side::Native, *actual, upTo, repeat);
    }
    return excuse;
  }

  Finding weigh(const SideReport &expected, const SideReport &actual) {
    Comparison found = compare(expected, actual);
    if (found.doubt.empty() && !reach.foreignFunction.empty())
      found.doubt = "cannot see what " + reach.foreignFunction + "() keeps, which is written in C";
    if (expected.hasReachedOutside || actual.hasReachedOutside)
      found.doubt = "cannot see what the call changes outside its process";
    if (!found.difference)
      return conclude(found.doubt.empty() ? OracleStatus::Passed : OracleStatus::Inconclusive,
                      found.doubt);
    std::string excuse = !expected.excuse.empty() ? expected.excuse
                         : !actual.excuse.empty() ? actual.excuse
                                                  : findExcuse(expected, &actual, found.run);
    if (!excuse.empty())
      return conclude(OracleStatus::Inconclusive, excuse);
    finding.hasPassed = found.run > 0;
    return conclude(OracleStatus::Mismatch, found.difference->str());
  }

  const Experiment &experiment;
  Descriptors &descriptors;
  Reach reach;
  Census census;
  std::vector<uint32_t> secretive;
  Patience forCPython, forNative;
  /// Of the last side that was run.
  Ending failure{};
  std::chrono::steady_clock::duration elapsed{};
  Finding finding;
};

} // namespace

Finding judge(const Experiment &experiment, Descriptors &descriptors, bool hadOtherThreads) {
  // A module that is imported in mid-call has no shared start, as when NumPy then seeds its random
  // numbers. So it is imported here, and the experiment begins again.
  for (unsigned restarts = 0;; ++restarts) {
    Judge attempt(experiment, descriptors, hadOtherThreads);
    if (std::optional<Finding> finding = attempt.decide(restarts < tuning::mostRestarts))
      return std::move(*finding);
    for (const std::string &name : attempt.imported) {
      importModule(name.c_str());
      PyErr_Clear();
    }
  }
}

} // namespace pvjit::oracle
