// What goes into the frontend and what it learns, free of MLIR's headers.
#pragma once

#include "pvjit/ABI/Native.h"

#include <set>

namespace pvjit {

struct EntryPoint {
  /// 0 for a call, else where to carry on in a frame that is under way.
  unsigned instruction = 0;
  /// The type of each local and then of each stack slot.
  std::vector<ValueType> slots;
};

/// How much the frontend may speculate. The tiering decides that.
struct Policy {
  /// Whether the profile is complete enough to speculate on.
  bool isHot = false;
  /// How often a call must have run for its callee to be inlined.
  uint64_t runsToInline = 1;
  /// How often a branch must have run for a side that was never taken to be left out.
  uint64_t runsToPrune = UINT64_MAX;
};

/// Something that `explain` shows beside a source line.
struct Remark {
  enum Kind : uint8_t { Type, Slow, Unsupported, Loop };
  ObjectId function;
  int line;
  Kind kind;
  std::string text;

  auto operator<=>(const Remark &) const = default;
};

struct Findings {
  /// The arrays that may be written.
  Origins written = 0;
  std::set<Remark> remarks;
  bool observes = false;
};

/// The names of the builtins that have a row.
std::vector<std::string> builtinNames();

} // namespace pvjit
