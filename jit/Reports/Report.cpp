// A program's record and listing.
#include "pvjit/Jit/Dispatch/Program.h"

#include <fmt/format.h>

namespace pvjit {

Record Program::record() {
  const Unit &unit = rootUnit();
  Record result{.name = unit.info.name,
                .compiled = !unit.start.versions.empty() || unit.isOnBaseline ||
                            llvm::any_of(unit.standalones,
                                         [](const StandaloneEntry &each) {
                                           return !each.entry.versions.empty();
                                         }),
                .compileTimeMs = compileTimeMs,
                .fallbackReason = fallbackReason,
                .verdict = verdict,
                .stats = stats};
  // With no version, a guard fails only for arguments that do not fit, which CPython refuses too.
  result.fallbackUsed = stats.fallbackCalls > 0 ||
                        (!result.compiled && !fallbackReason.empty() && stats.guardFailures == 0);
  auto add = [&](const PythonCode &code, int line, const std::string &reason) {
    std::string feature =
        fmt::format("line {}{}: {}", line, &code == &unit ? "" : " in " + code.info.name, reason);
    if (!llvm::is_contained(result.unsupportedFeatures, feature))
      result.unsupportedFeatures.push_back(feature);
  };
  for (const bytecode::UnsupportedFeature &feature : unit.info.unsupported)
    add(unit, feature.line, feature.reason);
  for (const Version &version : versions) {
    const PythonCode &code = *version.tables.codes.lookup(RootFunctionId);
    for (const bytecode::UnsupportedFeature &feature : code.info.unsupported)
      add(code, feature.line, feature.reason);
    for (const Remark &remark : version.remarks)
      if (remark.kind == Remark::Unsupported)
        add(*version.tables.codes.lookup(remark.function), remark.line, remark.text);
  }
  return result;
}

std::string Program::listing() const {
  std::string text;
  for (const Version &version : versions)
    text += version.listing;
  return text;
}

} // namespace pvjit
