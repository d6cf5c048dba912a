// What a program has to say about each of its lines.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"

#include "llvm/ADT/MapVector.h"

namespace pvjit {

struct Note {
  /// What stands before the text, or "" for a variable's type.
  std::string label;
  std::string text;
  /// What a user can do about it, or "".
  std::string hint;
  /// Whether it costs time, and an estimate of how much, which is 0 if nothing was measured.
  bool isCost = false;
  double seconds = 0;
};

/// In seconds.
constexpr double shortestCost = 1e-4;

/// For each function, in the order in which they were met, the notes on each of its lines.
using Notes = llvm::MapVector<const Unit *, std::map<int, std::vector<Note>>>;

/// `function` is the root's, or null if it has died.
Notes notesOn(const Unit &root, PyObject *function, const std::list<Version> &versions);
const Unit &entryUnitOf(const Version &version);
/// Null if there is nothing to say.
const char *whyNotOptimised(tiering::Spot::Verdict verdict);

} // namespace pvjit
