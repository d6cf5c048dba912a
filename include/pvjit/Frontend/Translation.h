// What goes into the frontend and what it learns, free of MLIR's headers.
#pragma once

#include "pvjit/ABI/Native.h"

#include <optional>
#include <set>

namespace pvjit {

struct EntryPoint {
  /// 0 for a call, else where to carry on in a frame that is under way.
  unsigned instruction = 0;
  /// The type of each local and then of each stack slot.
  std::vector<ValueType> slots;
  /// By slot, the length of an array's last axis, if it has many rows of a few elements. Else 0.
  std::vector<int64_t> shortRows;
};

/// How much the frontend may speculate. The tiering decides that.
struct Policy {
  /// Whether the profile is complete enough to speculate on.
  bool isHot = false;
  /// How often a call must have run for its callee to be inlined.
  uint64_t runsToInline = 1;
  /// How often a branch must have run for a side that was never taken to be left out.
  uint64_t runsToPrune = UINT64_MAX;
  /// Set for *standalone* code, which runs without the interpreter and returns its result unboxed.
  /// So many of its first slots come from a host, and have no objects.
  std::optional<unsigned> hostArguments;
};

/// Something that `explain` shows beside a source line.
struct Remark {
  /// `Slow` and `Generic` go through the C API, in a loop and outside one.
  enum Kind : uint8_t { Type, Slow, Generic, Unsupported, Loop };
  ObjectId function;
  int line;
  Kind kind;
  std::string text;
  /// For those two.
  unsigned instruction = 0;

  auto operator<=>(const Remark &) const = default;
};

struct Findings {
  /// The arrays that may be written.
  Origins written = 0;
  std::set<Remark> remarks;
  bool observes = false;
  bool callsDirectly = false;
  /// What the entry returns, before it is boxed.
  ValueType result;
};

/// The names of the builtins that have a row.
std::vector<std::string> builtinNames();

} // namespace pvjit
