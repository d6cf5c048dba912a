#include "RunReport.h"

#include "Python/Conversions.h"

#include <fmt/format.h>

namespace pvjit::hot {
namespace {

std::string describe(Duration time) {
  return time < 10us   ? fmt::format("{} ns", time.count())
         : time < 10ms ? fmt::format("{} us", time / 1us)
                       : fmt::format("{} ms", time / 1ms);
}

/// Why calls go to CPython, or "".
std::string whyNotCalled(const Calls &calls) {
  if (calls.verdict == Calls::State::TooShort)
    return fmt::format("a call takes {}, too little to gain unless its caller is compiled",
                       describe(calls.inCPython));
  if (calls.verdict == Calls::State::Fleeting)
    return "it is made anew for each call, so it gains only if its caller is compiled";
  if (calls.verdict == Calls::State::Slower)
    return fmt::format("given back to CPython: a call took {} there and {} natively",
                       describe(calls.inCPython), describe(calls.natively));
  return "";
}

std::string whyNotEntered(const Nest &nest) {
  switch (nest.verdict.value_or(Nest::State::Comparing)) {
  case Nest::State::Slower:
    if (nest.speed == 0)
      return "given back to CPython, as the function's calls were";
    return fmt::format("given back to CPython: the loop ran at {:.2f} of its speed there",
                       nest.speed);
  case Nest::State::KeepsExiting:
    return "given back to CPython: the loop kept leaving native code";
  case Nest::State::HasNoVersion:
    return "the loop could not be compiled for its values";
  default:
    return "";
  }
}

Ref textOrNone(const std::string &text) {
  return text.empty() ? Ref::borrow(Py_None) : toStr(text);
}

Ref speedOrNone(double speed) {
  return speed > 0 && std::isfinite(speed)
             ? Ref::steal(PyFloat_FromDouble(std::round(speed * 100) / 100))
             : Ref::borrow(Py_None);
}

} // namespace

Ref reportOn(HotFunction &hotFunction) {
  const Unit &unit = hotFunction.unit;
  const Calls &calls = hotFunction.calls;
  Record record = hotFunction.program.record();
  record.name = unit.info.name;
  record.compiled = hotFunction.program.stats.versions() > 0;

  std::string reason = !hotFunction.refusal.empty() ? hotFunction.refusal
                       : hotFunction.isOverBudget
                           ? "compiling it and its callees took too long for a run of this length"
                           : whyNotCalled(calls);
  uint64_t loopEntries = 0;
  Ref loops = Ref::steal(toList(hotFunction.loops.nests, [&](const auto &each) {
    const auto &[header, nest] = each;
    int line = unit.code.instructions[unit.code.blocks[header].begin].line;
    std::string why = whyNotEntered(nest);
    if (reason.empty() && !why.empty())
      reason = fmt::format("line {}: {}", line, why);
    loopEntries += nest.entries;
    return Ref::steal(Py_BuildValue("{sisKsNsN}", "line", line, "entries", nest.entries, "speedup",
                                    speedOrNone(nest.speed).release(), "given_back",
                                    textOrNone(why).release()));
  }));
  // The dispatcher counts the calls of a program's own function only.
  if (unit.codeObject()->co_nfreevars > 0 && record.compiled)
    record.stats.nativeCalls = calls.nativeCalls;
  if (reason.empty() && !record.compiled)
    reason = !record.fallbackReason.empty()
                 ? record.fallbackReason
                 : "no further call or long loop gave native code a way in";
  if (!reason.empty()) {
    record.fallbackUsed = true;
    record.fallbackReason = reason;
  }

  bool isTimed = calls.verdict == Calls::State::Native || calls.verdict == Calls::State::Slower;
  Ref report = toDict(record);
  Ref more = Ref::steal(Py_BuildValue(
      "{sOsisKsKsNsOsN}", "file", unit.codeObject()->co_filename, "line",
      unit.codeObject()->co_firstlineno, "native_calls", record.stats.nativeCalls, "loop_entries",
      loopEntries, "call_speedup",
      speedOrNone(isTimed ? inMilliseconds(calls.inCPython) / inMilliseconds(calls.natively) : 0)
          .release(),
      "loops", loops.get(), "details", toStr(hotFunction.program.details()).release()));
  return report && more && PyDict_Update(report.get(), more.get()) == 0 ? report : Ref();
}

} // namespace pvjit::hot
