// A value as plain data, exact to the bit. It stays as it was when the object changes, and can be
// sent to another process.
#pragma once

#include "pvjit/Runtime/Ref.h"

#include <optional>
#include <unordered_map>
#include <vector>

namespace pvjit::oracle {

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
};

/// Takes snapshots that also record which mutable objects are the same one.
class Photographer {
public:
  Snapshot take(std::string label, PyObject *object);

private:
  void addParts(Snapshot &snapshot, PyObject *object);
  void addArray(Snapshot &snapshot, PyObject *array);
  void addItems(Snapshot &snapshot, PyObject *iterable);
  void addEntries(Snapshot &snapshot, PyObject *dict);
  void addReduced(Snapshot &snapshot, PyObject *object);

  std::string path;
  unsigned depth = 0;
  std::unordered_map<PyObject *, std::pair<std::string, Ref>> seen;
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
  /// Values that agree only by leniency.
  uint64_t tolerated = 0;
  std::vector<std::string> oneSidedKeys;
  /// Those ignored keys whose values differ.
  std::vector<std::string> ignoredKeys;
};

Agreement compare(const Snapshot &expected, const Snapshot &actual, const Leniency &leniency);

/// Exact, except that all NaNs count as one.
std::optional<Difference> compare(const Snapshot &expected, const Snapshot &actual);

} // namespace pvjit::oracle
