#include "RunReport.h"

#include "Notes.h"
#include "Python/Conversions.h"

namespace pvjit::tiering {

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
      "{sNsissszsKsKsOsOsNsN}", "file", toStr(hot.file).release(), "line", hot.line, "tier",
      isOptimised ? "optimised" : "baseline", "not_optimised", reason, "native_calls", hot.calls,
      "loop_entries", loopEntries, "call_speedup", Py_None, "loops", loops.get(), "details",
      toStr(hot.program ? hot.program->details() : "").release(), "notes",
      toStr(hot.program ? hot.program->annotations() : "[]").release()));
  return report && more && PyDict_Update(report.get(), more.get()) == 0 ? report : Ref();
}

} // namespace pvjit::tiering
