#include "RunReport.h"

#include "Python/Conversions.h"

namespace pvjit::tiering {
namespace {

/// Null if there is nothing to say.
const char *whyNotOptimised(Spot::Verdict verdict) {
  switch (verdict) {
  case Spot::Verdict::TooShort:
    return "a run is too short to gain unless its caller is optimised";
  case Spot::Verdict::TooLarge:
    return "it would take too long to optimise, with its callees";
  case Spot::Verdict::CallsOut:
    return "too much of it calls code that the optimiser cannot see into";
  case Spot::Verdict::KeepsLeaving:
    return "it kept leaving its optimised code at once";
  case Spot::Verdict::None:
    break;
  }
  return nullptr;
}

} // namespace

Ref reportOn(HotFunction &hot) {
  Record record = hot.program ? hot.program->record() : Record();
  bool isOptimised = record.stats.versions() > 0;
  record.name = hot.name;
  record.compiled = true;
  record.stats.nativeCalls = hot.calls;
  const char *reason = whyNotOptimised(hot.verdict);
  uint64_t loopEntries = 0;
  Ref loops = Ref::steal(toList(hot.loops, [&](const auto &loop) {
    loopEntries += loop.second;
    return Ref::steal(Py_BuildValue("{sisKsOsz}", "line", loop.first, "entries", loop.second,
                                    "speedup", Py_None, "given_back",
                                    hot.verdict == Spot::Verdict::KeepsLeaving ? reason : nullptr));
  }));
  Ref report = toDict(record);
  Ref more = Ref::steal(Py_BuildValue(
      "{sNsissszsKsKsOsOsN}", "file", toStr(hot.file).release(), "line", hot.line, "tier",
      isOptimised ? "optimised" : "baseline", "not_optimised", reason, "native_calls", hot.calls,
      "loop_entries", loopEntries, "call_speedup", Py_None, "loops", loops.get(), "details",
      toStr(hot.program ? hot.program->details() : "").release()));
  return report && more && PyDict_Update(report.get(), more.get()) == 0 ? report : Ref();
}

} // namespace pvjit::tiering
