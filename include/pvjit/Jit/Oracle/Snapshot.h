// A value as plain data, exact to the bit. It stays as it was when the object changes, and can be
// sent to another process.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include <optional>
#include <vector>

namespace pvjit::oracle {

enum class Clarity : uint8_t {
  Exact,
  /// Agreement counts, but a difference may mean nothing.
  Incidental,
  /// Some of its state could not be read.
  Opaque
};

struct Snapshot {
  /// How it is reached from its parent: "[2]", "['key']" or ".name".
  std::string label;
  /// Its class, and for an array also its dtype, shape and order.
  std::string type;
  /// The whole of a value that has no parts.
  std::string text;
  /// For floats and numeric arrays: NumPy's code for an element, such as "f8", and their bytes in C
  /// order.
  std::string element;
  std::string bytes;
  std::vector<int64_t> shape;
  std::vector<Snapshot> children;
  /// For a dict's value, its key as plain text.
  std::string key;
  Clarity clarity = Clarity::Exact;

  bool isPartlyOpaque() const;
};

struct Difference {
  std::string path;
  std::string expected;
  std::string actual;
  /// How many values differ in all.
  uint64_t count = 0;

  std::string str() const;
};

/// Ways in which a comparison may be looser than exact.
struct Leniency {
  /// Floats may differ by `absolute + relative * |expected|`. Integers never may.
  double relative = 0;
  double absolute = 0;
  bool noneIsNan = false;
  /// In a dict that is the result, a key on one side only is noted and is not a difference.
  bool byKey = false;
  /// Globs for keys of such a dict whose values do not count.
  std::vector<std::string> ignoredKeys;
};

struct Agreement {
  std::optional<Difference> difference;
  /// Why the lack of a difference does not show that they agree, or "".
  std::string doubt;
  /// Values that agree only by leniency.
  uint64_t tolerated = 0;
  std::vector<std::string> oneSidedKeys;
  /// Those ignored keys whose values differ.
  std::vector<std::string> ignoredKeys;
};

/// With no leniency it is exact, except that all NaNs count as one.
Agreement compare(const Snapshot &expected, const Snapshot &actual, const Leniency &leniency = {});

} // namespace pvjit::oracle
