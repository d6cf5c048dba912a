// The one comparison of results.
#include "OracleTuning.h"

#include "pvjit/Jit/Oracle/Snapshot.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MathExtras.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

#include <fnmatch.h>

namespace pvjit::oracle {
namespace {

/// The elements of a snapshot.
class Elements {
public:
  explicit Elements(const Snapshot &snapshot)
      : bytes(snapshot.bytes), kind(snapshot.element[0]),
        size(std::stoul(snapshot.element.substr(1))) {}

  size_t count() const { return bytes.size() / size; }

  bool same(size_t index, const Elements &other) const {
    if (kind != 'f' && kind != 'c')
      return at(index) == other.at(index);
    return llvm::all_of(llvm::seq(parts()), [&](size_t part) {
      double a = real(index, part), b = other.real(index, part);
      return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
    });
  }

  bool isClose(size_t index, const Elements &other, const Leniency &leniency) const {
    if ((kind != 'f' && kind != 'c') || (leniency.relative == 0 && leniency.absolute == 0))
      return false;
    return llvm::all_of(llvm::seq(parts()), [&](size_t part) {
      double a = real(index, part), b = other.real(index, part);
      if (!std::isfinite(a) || !std::isfinite(b))
        return std::isnan(a) ? std::isnan(b) : a == b;
      return std::abs(a - b) <= leniency.absolute + (leniency.relative * std::abs(a));
    });
  }

  bool isOneNan() const { return kind == 'f' && count() == 1 && std::isnan(real(0, 0)); }

  std::string str(size_t index) const {
    if (kind == 'f')
      return fmt::format("{:#}", real(index, 0));
    if (kind == 'c')
      return fmt::format("({}{:+}j)", real(index, 0), real(index, 1));
    uint64_t word = 0;
    std::memcpy(&word, at(index).data(), size);
    if (kind == 'b')
      return word != 0 ? "True" : "False";
    return kind == 'i' ? std::to_string(llvm::SignExtend64(word, 8 * size)) : std::to_string(word);
  }

private:
  llvm::StringRef at(size_t index) const { return bytes.substr(index * size, size); }
  size_t parts() const { return kind == 'c' ? 2 : 1; }

  double real(size_t index, size_t part) const {
    const char *start = at(index).data() + (part * size / parts());
    return size / parts() == sizeof(float)
               ? llvm::support::endian::read<float>(start, llvm::endianness::native)
               : llvm::support::endian::read<double>(start, llvm::endianness::native);
  }

  llvm::StringRef bytes;
  char kind;
  size_t size;
};

std::string subscript(llvm::ArrayRef<int64_t> shape, size_t flat) {
  std::vector<size_t> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis])
    indices[axis] = flat % shape[axis];
  return shape.empty() ? "" : fmt::format("[{}]", fmt::join(indices, ", "));
}

std::string brief(const Snapshot &snapshot) {
  if (!snapshot.element.empty() && snapshot.shape.empty() && !snapshot.bytes.empty())
    return fmt::format("{} {}", snapshot.type, Elements(snapshot).str(0));
  return snapshot.text.empty() ? snapshot.type : snapshot.type + " " + snapshot.text;
}

/// Two long texts, from a little before the point where they part.
std::pair<std::string, std::string> excerpts(llvm::StringRef a, llvm::StringRef b) {
  size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  size_t start =
      std::max(a.size(), b.size()) > tuning::longestExcerpt && common > tuning::longestExcerpt / 2
          ? common - (tuning::longestExcerpt / 2)
          : 0;
  auto cut = [&](llvm::StringRef text) {
    std::string piece = (start > 0 ? "..." : "") +
                        text.substr(start, tuning::longestExcerpt).str() +
                        (text.size() > start + tuning::longestExcerpt ? "..." : "");
    return llvm::json::isUTF8(piece) ? piece : llvm::json::fixUTF8(piece);
  };
  return {cut(a), cut(b)};
}

bool isNoneAndNan(const Snapshot &a, const Snapshot &b) {
  return a.type == "NoneType" && !b.element.empty() && b.shape.empty() && Elements(b).isOneNan();
}

class Comparer {
public:
  explicit Comparer(const Leniency &leniency) : leniency(leniency) {}

  void visit(const std::string &parent, const Snapshot &expected, const Snapshot &actual) {
    std::string path = parent + expected.label;
    if (expected.label != actual.label)
      return note(parent, expected.label + " = " + brief(expected),
                  actual.label + " = " + brief(actual));
    Clarity clarity = std::max(expected.clarity, actual.clarity);
    if (clarity == Clarity::Exact || expected.type != actual.type)
      return visitContents(path, expected, actual);
    Comparer inner(leniency);
    inner.visitContents(path, expected, actual);
    found.tolerated += inner.found.tolerated;
    if (found.doubt.empty())
      found.doubt = clarity == Clarity::Opaque || inner.found.difference
                        ? fmt::format("cannot see all of {} ({})", path, expected.type)
                        : inner.found.doubt;
  }

  Agreement found;

private:
  void visitContents(const std::string &path, const Snapshot &expected, const Snapshot &actual) {
    if (leniency.noneIsNan && (isNoneAndNan(expected, actual) || isNoneAndNan(actual, expected))) {
      ++found.tolerated;
      return;
    }
    if (expected.type != actual.type || expected.element != actual.element ||
        expected.bytes.size() != actual.bytes.size())
      return note(path, brief(expected), brief(actual));
    if (expected.text != actual.text)
      return expected.text.empty() || actual.text.empty()
                 ? note(path, brief(expected), brief(actual))
                 : note(path, expected.text, actual.text);
    if (expected.bytes != actual.bytes)
      visitElements(path, expected, actual);
    if (leniency.byKey && expected.type == "dict" && llvm::StringRef(path).starts_with("result"))
      return visitByKey(path, expected, actual);
    for (auto [a, b] : llvm::zip(expected.children, actual.children))
      visit(path, a, b);
    if (expected.children.size() != actual.children.size())
      note(path, fmt::format("{} items", expected.children.size()),
           fmt::format("{} items", actual.children.size()));
  }

  bool isIgnored(const Snapshot &entry) const {
    return llvm::any_of(leniency.ignoredKeys, [&](const std::string &glob) {
      return fnmatch(glob.c_str(), entry.key.c_str(), 0) == 0;
    });
  }

  void visitByKey(const std::string &path, const Snapshot &expected, const Snapshot &actual) {
    llvm::MapVector<llvm::StringRef, std::array<const Snapshot *, 2>> entries;
    for (auto [side, dict] : llvm::enumerate(std::array{&expected, &actual}))
      for (const Snapshot &entry : dict->children)
        entries[entry.label][side] = &entry;
    const Snapshot *previous = nullptr;
    for (auto [a, b] : llvm::make_second_range(entries)) {
      const Snapshot &entry = a ? *a : *b;
      if (isIgnored(entry)) {
        if (!a || !b || compare(*a, *b).difference)
          found.ignoredKeys.push_back(path + entry.label);
      } else if (!a || !b) {
        found.oneSidedKeys.push_back(path + entry.label);
      } else {
        if (previous && b < previous)
          note(path, b->label + " after " + previous->label, b->label + " before it");
        previous = b;
        visit(path, *a, *b);
      }
    }
    if (!previous && !entries.empty() && path == "result")
      note(path, fmt::format("{} keys", expected.children.size()),
           fmt::format("{} keys, with none in common to compare", actual.children.size()));
  }

  void visitElements(const std::string &path, const Snapshot &expected, const Snapshot &actual) {
    Elements a(expected), b(actual);
    for (size_t index = 0; index < a.count(); ++index) {
      if (a.same(index, b))
        continue;
      if (a.isClose(index, b, leniency))
        ++found.tolerated;
      else if (found.difference)
        ++found.difference->count;
      else
        note(path + subscript(expected.shape, index), a.str(index), b.str(index));
    }
  }

  void note(const std::string &path, llvm::StringRef expected, llvm::StringRef actual) {
    if (!found.difference) {
      auto [a, b] = excerpts(expected, actual);
      found.difference = {path, a, b};
    }
    ++found.difference->count;
  }

  const Leniency &leniency;
};

} // namespace

std::string Difference::str() const {
  return fmt::format("{}: CPython gave {}, compiled code gave {}{}",
                     path.empty() ? "outcome" : path, expected, actual,
                     count > 1 ? fmt::format(" ({} values differ)", count) : "");
}

Agreement compare(const Snapshot &expected, const Snapshot &actual, const Leniency &leniency) {
  Comparer comparer(leniency);
  comparer.visit("", expected, actual);
  return std::move(comparer.found);
}

bool Snapshot::isPartlyOpaque() const {
  return clarity == Clarity::Opaque ||
         llvm::any_of(children, [](const Snapshot &child) { return child.isPartlyOpaque(); });
}

} // namespace pvjit::oracle
