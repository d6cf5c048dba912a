#include "Baseline/Routine.h"

#include "Notes.h"
#include "Python/Conversions.h"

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

/// The remarks of a version that a better one has replaced are left out.
bool isSuperseded(const Version &version, const std::list<Version> &versions) {
  return llvm::any_of(versions, [&](const Version &other) {
    return (version.isOutdated || (other.isHot && !version.isHot)) &&
           other.compiledAtEpoch >= version.compiledAtEpoch && !other.isOutdated &&
           llvm::is_contained(llvm::make_second_range(other.tables.codes), &entryUnitOf(version));
  });
}

/// The time in Python code at each instruction.
using Costs = std::map<std::pair<const PythonCode *, unsigned>, double>;

Costs costsIn(const std::list<Version> &versions) {
  Costs costs;
  for (const Version &version : versions)
    for (auto [index, site] : llvm::enumerate(version.tables.sites))
      if (!site.frames.empty() && version.tables.tallies)
        costs[{version.tables.siteCodes[index].back(), site.frames.back().instruction}] +=
            version.tables.tallies[index].seconds();
  return costs;
}

/// Finding the words takes the source and its syntax tree, which is a job for Python.
Ref advice(const char *function) { return importModule("pvjit._advice").attribute(function); }

Note noteOnOperation(const Unit &unit, const Remark &remark, PyObject *function,
                     const Ref &compiled) {
  bool isInLoop = remark.kind == Remark::Slow;
  Note note{isInLoop ? "stayed slow" : "left to Python", remark.text + " on objects"};
  auto probe = unit.probes.find(probeOf(remark.instruction, Channel::Operands));
  Ref inputs = Ref::steal(toList(probe == unit.probes.end() ? std::vector<std::string>()
                                                            : probe->second.describeInputs(),
                                 toStr));
  Ref words = advice("on_operation")(
      toStr(remark.text), Ref::borrow(unit.object),
      // The globals may have died, so they are looked for by their address.
      advice("find_namespace")(Ref::steal(PyLong_FromVoidPtr(unit.globals)),
                               Ref::borrow(function ? function : Py_None)),
      Ref::steal(PyLong_FromLong(unit.code.instructions[remark.instruction].workOffset)), inputs,
      Ref::borrow(isInLoop ? Py_True : Py_False), compiled);
  if (words && PyTuple_Check(words.get())) {
    note.text = textOf(PyTuple_GET_ITEM(words.get(), 0));
    note.hint = textOf(PyTuple_GET_ITEM(words.get(), 1));
  }
  PyErr_Clear();
  return note;
}

Note plainNote(std::string label, std::string text, bool isCost) {
  Ref hint = label.empty() ? Ref() : advice("on_note")(toStr(label), toStr(text));
  PyErr_Clear();
  return {std::move(label), std::move(text), hint ? textOf(hint.get()) : "", isCost};
}

std::optional<Note> noteOnTier(const Unit &unit) {
  if (unit.isGivenBack)
    return plainNote("given back", "it spent much of its time calling Python code", true);
  baseline::Routine *routine = unit.isOnBaseline ? baseline::routineOf(unit.codeObject()) : nullptr;
  const char *why =
      routine && routine->body ? whyNotOptimised(routine->body->spot.verdict) : nullptr;
  return why ? std::optional(plainNote("in the baseline", why, true)) : std::nullopt;
}

} // namespace

const Unit &entryUnitOf(const Version &version) {
  return *static_cast<const Unit *>(version.tables.codes.lookup(RootFunctionId));
}

const char *whyNotOptimised(tiering::Spot::Verdict verdict) {
  using Verdict = tiering::Spot::Verdict;
  switch (verdict) {
  case Verdict::TooShort:
    return "a run is too short to gain unless its caller is optimised";
  case Verdict::TooLarge:
    return "it would take too long to optimise, with its callees";
  case Verdict::CallsOut:
    return "too much of it calls code that the optimiser cannot see into";
  case Verdict::KeepsLeaving:
    return "it kept leaving its optimised code at once";
  case Verdict::None:
    break;
  }
  return nullptr;
}

Notes notesOn(const Unit &root, PyObject *function, const std::list<Version> &versions) {
  Notes notes;
  notes.try_emplace(&root);
  Costs costs = costsIn(versions);
  Ref compiled = Ref::steal(toList(
      versions, [](const Version &version) { return Ref::borrow(entryUnitOf(version).object); }));
  auto isShown = [&](const Unit &unit) {
    return !isInstalled(unit.object) || isInstalled(root.object);
  };
  auto add = [&](const Unit &unit, int line, Note note) {
    std::vector<Note> &others = notes[&unit][line];
    auto same = llvm::find_if(others, [&](const Note &other) {
      return other.label == note.label && other.text == note.text;
    });
    if (same == others.end())
      others.push_back(std::move(note));
    else
      *same = {note.label, note.text, note.hint, same->isCost || note.isCost,
               same->seconds + note.seconds};
  };
  auto addOwnNotes = [&](const Unit &unit) {
    if (std::optional<Note> note = noteOnTier(unit))
      add(unit, unit.codeObject()->co_firstlineno, *note);
    for (const auto &[instruction, history] : unit.history)
      for (auto [reason, count] : history.exits)
        add(unit, unit.code.instructions[instruction].line,
            plainNote(fmt::format("exited {} time{}", count, count == 1 ? "" : "s"),
                      describe(reason), true));
  };
  for (const bytecode::UnsupportedFeature &feature : root.info.unsupported)
    add(root, feature.line, plainNote("not compiled", feature.reason, true));
  for (const Version &version : versions) {
    for (const Remark &remark :
         isSuperseded(version, versions) ? std::set<Remark>() : version.remarks) {
      const auto &unit = *static_cast<const Unit *>(version.tables.codes.lookup(remark.function));
      if (!isShown(unit))
        continue;
      if (remark.kind == Remark::Slow || remark.kind == Remark::Generic) {
        Note note = noteOnOperation(unit, remark, function, compiled);
        note.seconds = std::exchange(costs[{&unit, remark.instruction}], 0);
        // Beside a loop, what runs once matters only if it has been seen to take time.
        note.isCost = remark.kind == Remark::Slow || note.seconds >= shortestCost ||
                      llvm::none_of(root.code.blocks, std::mem_fn(&bytecode::Block::isLoopHeader));
        if (!note.text.empty())
          add(unit, remark.line, std::move(note));
      } else {
        const char *label = remark.kind == Remark::Type   ? ""
                            : remark.kind == Remark::Loop ? "loop"
                                                          : "not compiled";
        add(unit, remark.line, plainNote(label, remark.text, remark.kind == Remark::Unsupported));
      }
    }
    for (const PythonCode *code : llvm::make_second_range(version.tables.codes))
      if (const auto &unit = *static_cast<const Unit *>(code); isShown(unit))
        addOwnNotes(unit);
  }
  return notes;
}

} // namespace pvjit
