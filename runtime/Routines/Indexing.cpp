// Boolean masks and arrays of indices. Each of those is a vector or contiguous, and picks along the
// first axis. An array with more axes than that is contiguous too.
#include "Elements/Cloned.h"
#include "Routines.h"

#include "llvm/Support/Endian.h"

namespace pvjit::routines {
namespace {

/// The items along an array's first axis.
struct Items {
  explicit Items(Array array)
      : line(array.data, array.length(), array.stride()), bytes(array.elementSize()) {
    for (unsigned axis = 1; axis < array.rank; ++axis)
      bytes *= array.length(axis);
  }

  /// Calls `visit` with a function that copies one item, the line and an item's size. It gets
  /// copies, since a write through a `char *` would make the compiler read members again.
  template <typename Visitor>
  bool withCopier(Visitor visit) const {
    auto with = [&](auto size) {
      return visit([size](char *to, const char *from) { std::memcpy(to, from, size); }, line, size);
    };
    if (bytes > 16 || !llvm::isPowerOf2_64(bytes))
      return with(bytes);
    return withSize(bytes, [&]<typename Element>(Element) {
      return with(std::integral_constant<int64_t, sizeof(Element)>());
    });
  }

  Line<char> line;
  int64_t bytes;
};

template <typename Visitor>
auto withIndices(Array indices, Visitor visit) {
  return indices.dtype == DType::Int64    ? visit(Line<int64_t>(indices))
         : indices.dtype == DType::UInt32 ? visit(Line<uint32_t>(indices))
                                          : visit(Line<int32_t>(indices));
}

int64_t wrapped(int64_t index, int64_t length) { return index < 0 ? index + length : index; }

template <typename Index>
bool areInRange(Line<Index> indices, int64_t length) {
  bool areAll = true;
  for (int64_t at = 0; at < indices.length; ++at)
    areAll &= uint64_t(wrapped(indices[at], length)) < uint64_t(length);
  return areAll;
}

PVJIT_INLINED int64_t countBytes(const uint8_t *bytes, int64_t length) {
  // So many can be counted in a byte.
  constexpr int64_t run = 128;
  int64_t count = 0, at = 0;
  for (; at + run <= length; at += run) {
    uint8_t some = 0;
    for (int64_t step = 0; step < run; ++step)
      some += bytes[at + step] != 0 ? 1 : 0;
    count += some;
  }
  for (; at < length; ++at)
    count += bytes[at] != 0 ? 1 : 0;
  return count;
}

int64_t countIn(Line<uint8_t> mask) {
  if (mask.stride == 1)
    return Cloned<countBytes>::call(&mask[0], mask.length);
  int64_t count = 0;
  for (int64_t at = 0; at < mask.length; ++at)
    count += mask[at] != 0 ? 1 : 0;
  return count;
}

constexpr int64_t group = sizeof(Word);
constexpr Word allTrue = 0x0101010101010101;

/// The start of the next group of positions that may have a true one.
PVJIT_INLINED int64_t skipFalse(Line<uint8_t> mask, int64_t at) {
  auto wordAt = [&](int64_t index) {
    return llvm::support::endian::read64le(mask.data + at + (index * group));
  };
  if (mask.stride != 1)
    return at;
  while (at + group <= mask.length && wordAt(0) == 0)
    at += at + (4 * group) <= mask.length && (wordAt(1) | wordAt(2) | wordAt(3)) == 0 ? 4 * group
                                                                                      : group;
  return at;
}

/// Calls `visit(position, number)` for each of the first `count` positions that are true, and for
/// some false ones with the number of the next. That needs no branch, and the next corrects it.
template <typename Visitor>
bool collectTrue(Line<uint8_t> mask, int64_t count, Visitor visit) {
  int64_t done = 0, at = 0;
  auto step = [&] {
    visit(at, done);
    done += mask[at++] != 0 ? 1 : 0;
  };
  while (done < count && (at = skipFalse(mask, at)) < mask.length)
    if (at + group > mask.length || done + group > count)
      step();
    else if (mask.stride == 1 && llvm::support::endian::read64le(&mask[at]) == allTrue)
      for (int64_t each = 0; each < group; ++each)
        visit(at++, done++);
    else
      for (int64_t each = 0; each < group; ++each)
        step();
  return done == count;
}

bool countTrue(Context /*context*/, Array mask, int64_t *count) {
  *count = countIn(Line<uint8_t>(mask));
  return true;
}

bool positionsOfTrue(Context /*context*/, Array mask, Array positions) {
  return collectTrue(
      Line<uint8_t>(mask), positions.length(),
      [to = positions.elements<int64_t>()](int64_t at, int64_t number) { to[number] = at; });
}

bool takeMasked(Context /*context*/, Array array, Array mask, Array taken) {
  return Items(array).withCopier([&](auto copy, Line<char> from, auto bytes) {
    return collectTrue(Line<uint8_t>(mask), taken.length(),
                       [=, to = taken.data](int64_t at, int64_t number) {
                         copy(to + (number * bytes), &from[at]);
                       });
  });
}

bool take(Context /*context*/, Array array, Array indices, Array taken) {
  return withIndices(indices, [&](auto line) {
    return Items(array).withCopier([line, to = taken.data](auto copy, Line<char> from, auto bytes) {
      for (int64_t at = 0; at < line.length; ++at) {
        int64_t index = wrapped(line[at], from.length);
        if (uint64_t(index) >= uint64_t(from.length))
          return false;
        copy(to + (at * bytes), &from[index]);
      }
      return true;
    });
  });
}

/// The positions in a contiguous matrix that `matrix[rows, columns]` stands for.
bool pairIndices(Context /*context*/, Array matrix, Array rows, Array columns, Array positions) {
  int64_t height = matrix.length(), width = matrix.length(1);
  if (rows.length() != columns.length())
    return false;
  return withIndices(rows, [&](auto down) {
    return withIndices(columns, [&](auto across) {
      if (!areInRange(down, height) || !areInRange(across, width))
        return false;
      for (int64_t at = 0; at < down.length; ++at)
        positions.elements<int64_t>()[at] =
            (wrapped(down[at], height) * width) + wrapped(across[at], width);
      return true;
    });
  });
}

/// Calls `forEach` with a function that writes the next value to an item. The values are a scalar,
/// or one item for each of `count`.
template <typename ForEach>
bool put(Array array, Array key, int64_t count, Array values, ForEach forEach) {
  Items items(array);
  // What NumPy does with operands that overlap depends on its version.
  if ((values.rank != 0 && (values.length() != count || overlap(array, values))) ||
      overlap(array, key))
    return false;
  if (values.rank == 0 && array.rank > 1) {
    withSize(array.elementSize(), [&]<typename Element>(Element) {
      forEach([&](int64_t index) {
        std::fill_n(reinterpret_cast<Element *>(&items.line[index]), items.bytes / sizeof(Element),
                    *values.elements<Element>());
      });
    });
    return true;
  }
  return items.withCopier([&](auto copy, Line<char> to, auto /*bytes*/) {
    const char *next = values.data;
    int64_t stride = values.rank == 0 ? 0 : values.stride();
    forEach([=](int64_t index) mutable { copy(&to[index], std::exchange(next, next + stride)); });
    return true;
  });
}

bool putMasked(Context /*context*/, Array array, Array mask, Array values) {
  Line<uint8_t> line(mask);
  int64_t count = values.rank == 0 ? line.length : countIn(line);
  return put(array, mask, count, values, [=](auto write) {
    for (int64_t at = 0, left = count; left > 0 && (at = skipFalse(line, at)) < line.length;)
      for (int64_t end = std::min(at + group, line.length); at < end; ++at)
        if (line[at] != 0 && left-- > 0)
          write(at);
  });
}

bool putAt(Context /*context*/, Array array, Array indices, Array values) {
  return withIndices(indices, [&](auto line) {
    if (!areInRange(line, array.length()))
      return false;
    return put(array, indices, line.length, values, [&](auto write) {
      for (int64_t at = 0; at < line.length; ++at)
        write(wrapped(line[at], array.length()));
    });
  });
}

/// How many bins `np.bincount` needs.
bool countBins(Context /*context*/, Array values, int64_t *count) {
  return withIndices(values, [&](auto line) {
    int64_t lowest = 0, highest = -1;
    for (int64_t at = 0; at < line.length; ++at) {
      lowest = std::min<int64_t>(lowest, line[at]);
      highest = std::max<int64_t>(highest, line[at]);
    }
    *count = highest + (highest < INT64_MAX ? 1 : 0);
    return lowest == 0 && highest >> (axisBound.bits - 1) <= 0;
  });
}

/// The weights may be one scalar for all. The bins start as zeros, and have the weights' dtype.
bool addToBins(Context /*context*/, Array values, Array weights, Array bins) {
  if (weights.rank != 0 && weights.length() != values.length())
    return false;
  auto add = [&]<typename Weight>(Weight *totals) {
    Line<Weight> each(weights.data, 0, weights.rank == 0 ? 0 : weights.stride());
    return withIndices(values, [&](auto line) {
      for (int64_t at = 0; at < line.length; ++at) {
        if (uint64_t(line[at]) >= uint64_t(bins.length()) || isNan(each[at]))
          return false;
        totals[line[at]] += each[at];
      }
      return true;
    });
  };
  return bins.dtype == DType::Int64 ? add(bins.elements<int64_t>()) : add(bins.elements<double>());
}

} // namespace

Symbols indexingRoutines() {
  static const HelperSymbol symbols[] = {{"countTrue", countTrue},
                                         {"positionsOfTrue", positionsOfTrue},
                                         {"takeMasked", takeMasked},
                                         {"take", take},
                                         {"pairIndices", pairIndices},
                                         {"putMasked", putMasked},
                                         {"putAt", putAt},
                                         {"countBins", countBins},
                                         {"addToBins", addToBins}};
  return symbols;
}

} // namespace pvjit::routines
