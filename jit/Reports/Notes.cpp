// What a program says about each of its lines, for people and as data.

#include "pvjit/Jit/Dispatch/Program.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"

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

struct Note {
  /// What stands before the text, or "" for a variable's type.
  std::string label;
  std::string text;
  bool operator==(const Note &) const = default;
};

/// For each function, in the order in which they were met, the notes on each of its lines.
using Notes = llvm::MapVector<const PythonCode *, std::map<int, std::vector<Note>>>;

const Unit &entryUnitOf(const Version &version) {
  return *static_cast<const Unit *>(version.tables.codes.lookup(RootFunctionId));
}

/// The remarks of a version that a better one has replaced are left out.
bool isSuperseded(const Version &version, const std::list<Version> &versions) {
  return llvm::any_of(versions, [&](const Version &other) {
    return (version.isOutdated || (other.isHot && !version.isHot)) &&
           other.compiledAtEpoch >= version.compiledAtEpoch && !other.isOutdated &&
           llvm::is_contained(llvm::make_second_range(other.tables.codes), &entryUnitOf(version));
  });
}

Notes notesOn(const Unit &root, const std::list<Version> &versions) {
  Notes notes;
  auto add = [&](const PythonCode *code, int line, Note note) {
    if (std::vector<Note> &others = notes[code][line]; !llvm::is_contained(others, note))
      others.push_back(std::move(note));
  };
  notes.try_emplace(&root);
  for (const bytecode::UnsupportedFeature &feature : root.info.unsupported)
    add(&root, feature.line, {"not compiled", feature.reason});
  for (const Version &version : versions) {
    constexpr const char *labels[] = {"", "stayed slow", "not compiled", "loop"};
    for (const Remark &remark :
         isSuperseded(version, versions) ? std::set<Remark>() : version.remarks)
      add(version.tables.codes.lookup(remark.function), remark.line,
          {labels[remark.kind], remark.text});
    for (const PythonCode *code : llvm::make_second_range(version.tables.codes))
      for (const auto &[instruction, history] : static_cast<const Unit *>(code)->history)
        for (auto [reason, count] : history.exits)
          add(code, code->code.instructions[instruction].line,
              {fmt::format("exited {} time{}", count, count == 1 ? "" : "s"), describe(reason)});
  }
  return notes;
}

llvm::json::Value toJson(const PythonCode &code, const std::map<int, std::vector<Note>> &lines) {
  std::set<int> withCode;
  for (const bytecode::Instruction &instruction : code.code.instructions)
    withCode.insert(instruction.line);
  llvm::json::Array notes;
  for (const auto &[line, itsNotes] : lines)
    for (const Note &note : itsNotes)
      notes.push_back(
          llvm::json::Object{{"line", line}, {"label", note.label}, {"text", note.text}});
  return llvm::json::Object{{"name", code.info.name},
                            {"file", code.info.file},
                            {"first_line", code.codeObject()->co_firstlineno},
                            {"lines", llvm::json::Array(withCode)},
                            {"notes", std::move(notes)}};
}

} // namespace

std::string Program::details() {
  std::string text;
  for (const Version &version : versions) {
    const Unit &unit = entryUnitOf(version);
    if (!llvm::is_contained(unit.start.versions, &version))
      continue;
    text += fmt::format("Guards of {}:\n", unit.info.name);
    for (const std::string &line : version.guard.describe(version.tables, unit.info))
      text += fmt::format("  {}\n", line);
  }
  for (const auto &[code, lines] : notesOn(rootUnit(), versions)) {
    text +=
        lines.empty() ? "" : fmt::format("Lines of {} ({}):\n", code->info.name, code->info.file);
    for (const auto &[line, notes] : lines) {
      text += fmt::format("{:6}  {}\n", line, sourceLine(code->info, line));
      for (const Note &note : notes)
        text += fmt::format("          # {}{}{}\n", note.label, note.label.empty() ? "" : ": ",
                            note.text);
    }
  }
  return text;
}

std::string Program::annotations() {
  llvm::json::Array functions;
  for (const auto &[code, lines] : notesOn(rootUnit(), versions))
    functions.push_back(toJson(*code, lines));
  std::string text;
  llvm::raw_string_ostream(text) << llvm::json::Value(std::move(functions));
  return text;
}

} // namespace pvjit
