// What a version takes for granted about globals, closures, classes and the functions that it
// inlined.
#pragma once

#include "pvjit/Runtime/Values.h"

namespace pvjit {

/// A place that holds an object.
struct Source {
  enum Kind : uint8_t {
    Global, // `key` in the dict `holder`, or else in `builtins`
    Item,   // `key` in the dict `holder`
    Cell,
    RootCell, // the cell at `index` of whichever closure is being called
    Code,     // these three are of the function `holder`
    Defaults,
    KeywordDefaults,
    Member,    // what the class `holder` has for `key`, after the class `builtins` if there is one
    SharedKey, // `key`, if the instances of the class `holder` share it
    Ancestry,  // the tuple of the classes that `holder` inherits from
  };

  Kind kind;
  PyObject *holder = nullptr;
  PyObject *key = nullptr;
  PyObject *builtins = nullptr;
  unsigned index = 0;

  /// Borrowed, or null if it is empty.
  PyObject *read(PyObject *rootFunction) const;
  auto operator<=>(const Source &) const = default;
};

struct Assumption {
  Source source;
  /// For people.
  std::string name;
  /// Whether it must be `expected`. Otherwise it is read at entry and must be of `type`.
  bool isFixed = true;
  PyObject *expected = nullptr;
  ValueType type;

  /// Like `source.read`, but looks into a dict only if it has changed.
  PyObject *current(PyObject *rootFunction) const;

  mutable std::pair<uint64_t, uint64_t> seenVersions;
  mutable PyObject *seenValue = nullptr;
};

using CapturedObjects = llvm::SmallVector<Ref, 4>;

class Assumptions {
public:
  std::vector<Assumption> entries;
  /// What numpy::mayOmitWarnings said, if the version asked.
  std::optional<bool> omitsWarnings;

  /// At entry. Each of these returns the first that fails, or null.
  const Assumption *capture(PyObject *rootFunction, Unboxer &unboxer,
                            CapturedObjects &captured) const;
  const Assumption *recheck(PyObject *rootFunction, const CapturedObjects &captured) const;
  bool warningsAreAsAssumed() const;
  /// True only if they hold, and there is nothing to capture and nothing to ask NumPy.
  bool holdUnaided() const {
    return (entries.empty() || (stampsHold() && unstamped->empty())) && !omitsWarnings;
  }

private:
  /// Whether no word has changed that would if a fixed entry did.
  bool stampsHold() const;
  const Assumption *checkFixed(PyObject *rootFunction) const;

  mutable std::vector<std::pair<const void *, Word>> stamps;
  /// The entries that stamps do not cover. Empty until the first check.
  mutable std::optional<std::vector<unsigned>> unstamped;
  mutable bool hadTagless = false;
};

} // namespace pvjit
