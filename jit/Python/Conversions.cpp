#include "Conversions.h"

#include "pvjit/Transforms/Testing/Faults.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pvjit {
namespace {

const std::vector<std::string> modeNames = {"auto", "compile", "interpret"};
const std::vector<std::string> verifyNames = {"off", "first", "always"};
const std::vector<std::string> stageNames = {"py", "mlir", "llvm", "asm"};

/// Its position, or -1 with an exception set.
int choose(const char *option, const std::string &value, const std::vector<std::string> &choices) {
  auto found = llvm::find(choices, value);
  if (found != choices.end())
    return int(found - choices.begin());
  PyErr_SetString(PyExc_ValueError, fmt::format("{} must be one of {}, not '{}'", option,
                                                fmt::join(choices, ", "), value)
                                        .c_str());
  return -1;
}

std::vector<std::string> words(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> pieces;
  text.split(pieces, ' ', -1, /*KeepEmpty=*/false);
  return {pieces.begin(), pieces.end()};
}

bool isPositive(const char *option, int64_t value) {
  if (value < 1)
    PyErr_Format(PyExc_ValueError, "%s must be at least 1", option);
  return value >= 1;
}

} // namespace

Ref toDict(const Record &record) {
  return importModule("json").attribute("loads")(toStr(record.toJson()));
}

Ref toDict(const Stats &stats) {
  return Ref::steal(
      Py_BuildValue("{sksksksksksksksksk}", "native_calls", stats.nativeCalls, "completed_calls",
                    stats.completedCalls, "fallback_calls", stats.fallbackCalls,
                    "unsupported_exits", stats.unsupportedExits, "deopt_count", stats.deoptCount,
                    "overflow_count", stats.overflowCount, "guard_failures", stats.guardFailures,
                    "compilations", stats.compilations, "cache_hits", stats.cacheHits));
}

Ref toDict(const Options &options) {
  return Ref::steal(Py_BuildValue(
      "{sssIsNsssNsNsN}", "mode", modeNames[int(options.mode)].c_str(), "max_specializations",
      options.maxSpecializations, "fallback", PyBool_FromLong(int(options.fallback)), "verify",
      verifyNames[int(options.verify)].c_str(), "cache", PyBool_FromLong(int(options.cache)),
      "threads", options.threads == 0 ? Py_NewRef(Py_None) : PyLong_FromLong(options.threads),
      "nogil", PyBool_FromLong(int(options.nogil))));
}

std::optional<Options> parseOptions(PyObject *keywords) {
  const char *names[] = {
      "mode",         "max_specializations", "fallback", "verify",       "cache",
      "threads",      "inject_fault",        "emit",     "_exit_period", "_learns",
      "_skip_passes", "_skip_functions",     "_eager",   "nogil",        nullptr};
  const char *mode = "auto", *verify = "off", *fault = nullptr, *emit = nullptr;
  int limit = int(Options().maxSpecializations), fallback = 1, cache = 1;
  PyObject *threads = Py_None;
  unsigned exitPeriod = 0;
  int learns = 1, eager = 0, nogil = 0;
  const char *passes = "", *functions = "";
  if (PyArg_ParseTupleAndKeywords(Ref::steal(PyTuple_New(0)).get(), keywords,
                                  "|$sipspOzzIpsspp:jit", const_cast<char **>(names), &mode, &limit,
                                  &fallback, &verify, &cache, &threads, &fault, &emit, &exitPeriod,
                                  &learns, &passes, &functions, &eager, &nogil) == 0)
    return std::nullopt;
  long threadCount = threads == Py_None ? 0 : PyLong_AsLong(threads);
  int modeIndex = PyErr_Occurred() ? -1 : choose("mode", mode, modeNames);
  int verifyIndex = modeIndex < 0 ? -1 : choose("verify", verify, verifyNames);
  if (verifyIndex < 0 || !isPositive("max_specializations", limit) ||
      (threads != Py_None && !isPositive("threads", threadCount)))
    return std::nullopt;
  return Options{Options::Mode(modeIndex),
                 unsigned(limit),
                 fallback != 0,
                 Options::Verify(verifyIndex),
                 cache != 0,
                 unsigned(threadCount),
                 fault ? fault : "",
                 emit ? emit : "",
                 {exitPeriod, learns != 0, words(passes), words(functions), eager != 0},
                 nogil != 0};
}

bool checkOptions(const Options &options) {
  return isPositive("max_specializations", options.maxSpecializations) &&
         (options.fault.empty() || choose("the fault", options.fault, faultNames()) >= 0) &&
         (options.emit.empty() || choose("emit", options.emit, stageNames) >= 0);
}

std::string explanation(const Record &record, const std::string &details) {
  return fmt::format("Function: {}\n{}{}", record.name, record.summary(), details);
}

Ref toExplanation(const Record &record, const std::string &details,
                  const std::string &annotations) {
  return importModule("pvjit._explanation")
      .attribute("explanation")(toStr(explanation(record, details)), toDict(record),
                                toStr(annotations));
}

} // namespace pvjit
