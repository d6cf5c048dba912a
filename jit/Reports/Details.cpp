// A program's notes, for people and as data.
#include "Notes.h"

#include "llvm/Support/JSON.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

std::string sourceLine(const FunctionInfo &info, int line) {
  Ref file = Ref::steal(PyUnicode_DecodeFSDefault(info.file.c_str()));
  Ref text =
      importModule("linecache").attribute("getline")(file, Ref::steal(PyLong_FromLong(line)));
  PyErr_Clear();
  return text ? llvm::StringRef(textOf(text.get())).trim().str() : "";
}

struct Cost {
  const Unit *unit;
  int line;
  const Note *note;
};

/// The most costly first. Among those that were not timed, what is in a loop comes first. What ran
/// outside loops and took no time is left out beside anything that did.
std::vector<Cost> costsAmong(const Notes &notes) {
  std::vector<Cost> costs;
  for (const auto &[unit, lines] : notes)
    for (const auto &[line, itsNotes] : lines)
      for (const Note &note : itsNotes)
        if (note.isCost)
          costs.push_back({unit, line, &note});
  std::ranges::sort(costs, std::greater(), [](const Cost &cost) {
    return std::tuple(cost.note->seconds, cost.note->label != "left to Python", -cost.line,
                      cost.note->text);
  });
  if (!costs.empty() && costs.front().note->seconds >= shortestCost)
    std::erase_if(costs, [](const Cost &cost) {
      return cost.note->label == "left to Python" && cost.note->seconds < shortestCost;
    });
  return costs;
}

std::string summaryOf(const Cost &cost) {
  const Note &note = *cost.note;
  bool isOperation = note.label == "stayed slow" || note.label == "left to Python";
  return fmt::format("{}, line {}: {}{}{}", cost.unit->info.name, cost.line,
                     isOperation ? "" : note.label + ": ", note.text,
                     note.seconds < shortestCost ? ""
                                                 : fmt::format(" ({:.{}f} ms)", note.seconds * 1000,
                                                               note.seconds < 0.01 ? 1 : 0));
}

/// More would bury the first.
constexpr size_t mostCostsListed = 8;

std::string listCosts(llvm::ArrayRef<Cost> costs) {
  std::string text = costs.empty() ? "" : "What is slow, most costly first:\n";
  for (const Cost &cost : costs.take_front(mostCostsListed))
    text += fmt::format("  {}\n{}", summaryOf(cost),
                        cost.note->hint.empty() ? "" : fmt::format("    {}\n", cost.note->hint));
  return text;
}

llvm::json::Value toJson(const Unit &unit, const std::map<int, std::vector<Note>> &lines,
                         llvm::ArrayRef<Cost> listed) {
  std::set<int> withCode;
  for (const bytecode::Instruction &instruction : unit.code.instructions)
    withCode.insert(instruction.line);
  llvm::json::Array notes;
  for (const auto &[line, itsNotes] : lines)
    for (const Note &note : itsNotes) {
      llvm::json::Object made{
          {"line", line}, {"label", note.label}, {"text", note.text}, {"hint", note.hint}};
      for (auto [rank, cost] : llvm::enumerate(listed))
        if (cost.note == &note) {
          made["rank"] = rank;
          made["summary"] = summaryOf(cost);
        }
      notes.push_back(std::move(made));
    }
  return llvm::json::Object{{"name", unit.info.name},
                            {"file", unit.info.file},
                            {"first_line", unit.codeObject()->co_firstlineno},
                            {"lines", llvm::json::Array(withCode)},
                            {"notes", std::move(notes)}};
}

} // namespace

std::string Program::details() {
  Notes notes = notesOn(rootUnit(), function, versions);
  std::vector<Cost> costs = costsAmong(notes);
  std::string text = listCosts(costs);
  for (const Version &version : versions) {
    const Unit &unit = entryUnitOf(version);
    if (!llvm::is_contained(unit.start.versions, &version) ||
        (isInstalled(unit.object) && !notes.contains(&unit)))
      continue;
    text += fmt::format("Guards of {}:\n", unit.info.name);
    for (const std::string &line : version.guard.describe(version.tables, unit.info))
      text += fmt::format("  {}\n", line);
  }
  for (const auto &[unit, lines] : notes) {
    text +=
        lines.empty() ? "" : fmt::format("Lines of {} ({}):\n", unit->info.name, unit->info.file);
    for (const auto &[line, itsNotes] : lines) {
      text += fmt::format("{:6}  {}\n", line, sourceLine(unit->info, line));
      for (const Note &note : itsNotes) {
        text += fmt::format("          # {}{}{}\n", note.label, note.label.empty() ? "" : ": ",
                            note.text);
        if (!note.hint.empty() &&
            llvm::none_of(llvm::ArrayRef(costs).take_front(mostCostsListed),
                          [&](const Cost &cost) { return cost.note == &note; }))
          text += fmt::format("          #   {}\n", note.hint);
      }
    }
  }
  return text;
}

std::string Program::annotations() {
  Notes notes = notesOn(rootUnit(), function, versions);
  std::vector<Cost> costs = costsAmong(notes);
  llvm::json::Array functions;
  for (const auto &[unit, lines] : notes)
    functions.push_back(toJson(*unit, lines, llvm::ArrayRef(costs).take_front(mostCostsListed)));
  std::string text;
  llvm::raw_string_ostream(text) << llvm::json::Value(std::move(functions));
  return text;
}

} // namespace pvjit
