// What a program says about itself.
#include "pvjit/Jit/Program.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

const char *describe(ExitReason reason) {
  switch (reason) {
  case ExitReason::Overflow:
    return "an integer outgrew its machine type";
  case ExitReason::Inexact:
    return "an operand that only CPython handles exactly";
  case ExitReason::Type:
    return "an unexpected type";
  case ExitReason::Speculation:
    return "a class, an index or a branch that it had not met";
  case ExitReason::Index:
    return "an index out of range";
  case ExitReason::Assumption:
    return "a global, callee, class or array changed";
  case ExitReason::Forced:
    return "forced, for a test";
  case ExitReason::Recursion:
    return "deep recursion";
  case ExitReason::Unsupported:
    return "a construct that is not compiled";
  default:
    return "an exception";
  }
}

std::string sourceLine(const FunctionInfo &info, int line) {
  Ref file = Ref::steal(PyUnicode_DecodeFSDefault(info.file.c_str()));
  Ref text =
      importModule("linecache").attribute("getline")(file, Ref::steal(PyLong_FromLong(line)));
  PyErr_Clear();
  return text ? llvm::StringRef(textOf(text.get())).trim().str() : "";
}

/// For each function, in the order in which they were met, the notes on each of its lines.
using Notes = llvm::MapVector<
    const PythonCode *,
    std::map<int, llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>>>;

} // namespace

Record Program::record() {
  const Unit &unit = rootUnit();
  Record result{.name = unit.info.name,
                .compiled = !unit.start.versions.empty(),
                .compileTimeMs = compileTimeMs,
                .fallbackReason = fallbackReason,
                .verdict = verdict,
                .stats = stats};
  result.fallbackUsed = stats.fallbackCalls > 0 || (!result.compiled && !fallbackReason.empty());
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

std::string Program::details() {
  std::string text;
  Notes notes;
  for (const bytecode::UnsupportedFeature &feature : rootUnit().info.unsupported)
    notes[root][feature.line].insert("not compiled: " + feature.reason);
  for (const Version &version : versions) {
    const auto &unit = *static_cast<const Unit *>(version.tables.codes.lookup(RootFunctionId));
    if (llvm::is_contained(unit.start.versions, &version)) {
      text += fmt::format("Guards of {}:\n", unit.info.name);
      for (const std::string &line : version.guard.describe(version.tables, unit.info))
        text += fmt::format("  {}\n", line);
    }
    // What has been improved on no longer says anything.
    bool isSuperseded = llvm::any_of(versions, [&](const Version &other) {
      return (version.isOutdated || (other.isHot && !version.isHot)) &&
             other.lessonsKnown >= version.lessonsKnown && !other.isOutdated &&
             llvm::is_contained(llvm::make_second_range(other.tables.codes), &unit);
    });
    for (const Remark &remark : isSuperseded ? std::set<Remark>() : version.remarks) {
      const char *labels[] = {"", "stayed slow: ", "not compiled: ", "loop: "};
      notes[version.tables.codes.lookup(remark.function)][remark.line].insert(labels[remark.kind] +
                                                                              remark.text);
    }
    for (const PythonCode *code : llvm::make_second_range(version.tables.codes))
      for (const auto &[instruction, history] : static_cast<const Unit *>(code)->history)
        for (auto [reason, count] : history.exits)
          notes[code][code->code.instructions[instruction].line].insert(
              fmt::format("exited {} time{}: {}", count, count == 1 ? "" : "s", describe(reason)));
  }
  for (const auto &[code, lines] : notes) {
    text += fmt::format("Lines of {} ({}):\n", code->info.name, code->info.file);
    for (const auto &[line, itsNotes] : lines) {
      text += fmt::format("{:6}  {}\n", line, sourceLine(code->info, line));
      for (const std::string &note : itsNotes)
        text += fmt::format("          # {}\n", note);
    }
  }
  return text;
}

std::string Program::listing() const {
  std::string text;
  for (const Version &version : versions)
    text += version.listing;
  return text;
}

} // namespace pvjit
