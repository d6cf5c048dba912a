// While other code runs, native code *lends* its values to real frames. Each object then has the
// references that it would have under CPython, and no others.
#pragma once

#include "pvjit/ABI/Native.h"

namespace pvjit {

/// How to do that at one site.
struct Loan {
  /// Where a pointer is: among the site's words, the version's objects, or those made for the loan.
  struct Place {
    enum Kind : uint8_t { Word, Table, Temporary };
    Kind kind = Table;
    /// The table's first entry is null.
    unsigned index = 0;
    auto operator<=>(const Place &) const = default;
  };
  /// A value that has no object yet.
  struct Temporary {
    unsigned value;
    unsigned firstSource;
    /// For a cell, what it holds.
    std::optional<Place> contents;
  };

  explicit Loan(const Site &site);

  std::vector<Temporary> temporaries;
  /// For each local of each frame.
  std::vector<Place> locals;
  /// What gets a reference, and what then loses one.
  std::vector<Place> retained, released;
  /// Those of the latter that a temporary view stands for, unless NumPy gives it another base.
  std::vector<Place> bases;
  /// What a temporary or a stack has too.
  std::vector<Place> shared;
  /// Whether a temporary is an instance, which nothing could compare with native code's copy.
  bool hasInstance = false;
};

} // namespace pvjit
