// What a version takes for granted about globals, closures, classes and the functions that it
// inlined.
#pragma once

#include "pvjit/Guards/Holdings.h"
#include "pvjit/Runtime/Values/Values.h"

namespace pvjit {

/// A place that holds an object.
struct Source {
  enum Kind : uint8_t {
    Lost,   // stands for an object that has died
    Global, // `key` in the dict `holder`, or else in `builtins`
    Item,   // `key` in the dict `holder`
    Cell,
    RootCell, // the cell at `index` of whichever closure is being called
    Code,     // of the function `holder`
    Default,  // of the function `holder`, for the parameter at `index` of the code `key`
    Class,
    TupleItem, // at `index`
    Wrapped,   // the function of the descriptor `holder`, or if `index` is 1 its setter
    Monitored, // True if `sys.monitoring` has events for the code `holder`
    Member,    // what the class `holder` has for `key`, after the class `builtins` if there is one
    SharedKey, // `key`, if the instances of the class `holder` share it
    Ancestry,  // `key`, if the class `holder` inherits from that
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
  /// What reports and errors call the source.
  std::string name;
  /// Whether it must be `expected`. Otherwise it is read at entry and must be of `type`.
  bool isFixed = true;
  PyObject *expected = nullptr;
  /// Another object may come to have the address of one that is not kept alive.
  PyTypeObject *expectedClass = nullptr;
  std::string expectedText;
  ValueType type;

  /// Like `source.read`, but looks into a dict only if it has changed.
  PyObject *current(PyObject *rootFunction) const;

  bool accepts(PyObject *value) const {
    return value == expected && (!value || Py_TYPE(value) == expectedClass);
  }

  mutable std::pair<uint64_t, uint64_t> seenVersions;
  mutable PyObject *seenValue = nullptr;
};

using CapturedObjects = llvm::SmallVector<Ref, 4>;

class Assumptions {
public:
  /// One that looks into an object comes after the one that finds that object.
  std::vector<Assumption> entries;
  Holdings holdings;
  /// What numpy::mayOmitWarnings said, if the version asked.
  std::optional<bool> omitsWarnings;
  /// It calls SciPy's special functions, which must then go on ignoring their errors.
  bool callsSpecialFunctions = false;

  /// `capture` runs at entry and `recheck` in mid-call. Each returns the first assumption that
  /// fails, or null. A lost object fails them all.
  const Assumption *capture(PyObject *rootFunction, Unboxer &unboxer,
                            CapturedObjects &captured) const;
  const Assumption *recheck(PyObject *rootFunction, const CapturedObjects &captured) const;
  /// The first fixed entry that fails, or null. It must not be asked once an object has been lost.
  const Assumption *firstFailure(PyObject *rootFunction) const;
  bool warningsAreAsAssumed() const;
  /// The fast check: true only if the assumptions hold, with nothing to capture or to ask NumPy.
  bool holdUnaided() const {
    return !holdings.haveLostOne() && stampsHold() && unstamped->empty() && !omitsWarnings;
  }
  /// Words of which one changes whenever an entry does, for a thread without the GIL to watch.
  /// `owners` is given what keeps them readable. Nothing if some entry has no such word.
  std::optional<std::vector<const void *>> watchedWords(PyObject *rootFunction,
                                                        std::vector<Ref> &owners) const;

private:
  /// A stamp is a word, such as a dict's version, that changes whenever a fixed entry does.
  bool stampsHold() const;
  const Assumption *checkFixed(PyObject *rootFunction) const;

  mutable std::vector<std::pair<const void *, Word>> stamps;
  /// The entries that stamps do not cover. Empty until the first check.
  mutable std::optional<std::vector<unsigned>> unstamped;
  mutable bool wereUnsteady = false;
};

/// As `watchedWords`, for a function's defaults.
llvm::SmallVector<const void *, 2> watchDefaults(PyObject *function, std::vector<Ref> &owners);

} // namespace pvjit
