// Boolean masks and arrays of indices. Each of those is a vector or contiguous, and picks along the
// first axis. An array with more axes than that is contiguous too.
#include "Routines.h"

namespace pvjit::routines {
namespace {

/// The items along an array's first axis.
struct Items {
  explicit Items(Array array)
      : line(array.data, array.length(), array.stride()), bytes(array.elementSize()) {
    for (unsigned axis = 1; axis < array.rank; ++axis)
      bytes *= array.length(axis);
  }

  /// Calls `visit` with a function that copies one item.
  template <typename Visitor>
  void withCopier(Visitor visit) const {
    if (bytes > 16 || !llvm::isPowerOf2_64(bytes))
      return visit([this](char *to, const char *from) { std::memcpy(to, from, bytes); });
    withSize(bytes, [&]<typename Element>(Element) {
      visit([](char *to, const char *from) { std::memcpy(to, from, sizeof(Element)); });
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

int64_t countIn(Line<uint8_t> mask) {
  int64_t count = 0;
  if (mask.stride == 1)
    return mask.length - std::count(&mask[0], &mask[mask.length], 0);
  for (int64_t at = 0; at < mask.length; ++at)
    count += mask[at] != 0 ? 1 : 0;
  return count;
}

/// Calls `visit(position, number)` for each of the first `count` positions that are true, and for
/// some false ones with the number of the next. That needs no branch, and the next corrects it.
template <typename Visitor>
bool collectTrue(Line<uint8_t> mask, int64_t count, Visitor visit) {
  int64_t done = 0;
  for (int64_t at = 0; at < mask.length && done < count; ++at) {
    visit(at, done);
    done += mask[at] != 0 ? 1 : 0;
  }
  return done == count;
}

bool countTrue(Context /*context*/, Array mask, int64_t *count) {
  *count = countIn(Line<uint8_t>(mask));
  return true;
}

bool positionsOfTrue(Context /*context*/, Array mask, Array positions) {
  return collectTrue(Line<uint8_t>(mask), positions.length(), [&](int64_t at, int64_t number) {
    positions.elements<int64_t>()[number] = at;
  });
}

bool takeMasked(Context /*context*/, Array array, Array mask, Array taken) {
  Items items(array);
  bool isWhole = false;
  items.withCopier([&](auto copy) {
    isWhole = collectTrue(Line<uint8_t>(mask), taken.length(), [&](int64_t at, int64_t number) {
      copy(taken.data + (number * items.bytes), &items.line[at]);
    });
  });
  return isWhole;
}

bool take(Context /*context*/, Array array, Array indices, Array taken) {
  Items items(array);
  return withIndices(indices, [&](auto line) {
    bool isInRange = true;
    items.withCopier([&](auto copy) {
      for (int64_t at = 0; at < line.length && isInRange; ++at) {
        int64_t index = wrapped(line[at], array.length());
        isInRange = uint64_t(index) < uint64_t(array.length());
        if (isInRange)
          copy(taken.data + (at * items.bytes), &items.line[index]);
      }
    });
    return isInRange;
  });
}

/// The positions in a contiguous matrix that `matrix[rows, columns]` stands for.
bool pairIndices(Context /*context*/, Array matrix, Array rows, Array columns, Array positions) {
  int64_t height = matrix.length(), width = matrix.length(1);
  return rows.length() == columns.length() && withIndices(rows, [&](auto down) {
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
  items.withCopier([&](auto copy) {
    const char *next = values.data;
    int64_t stride = values.rank == 0 ? 0 : values.stride();
    forEach([&](int64_t index) { copy(&items.line[index], std::exchange(next, next + stride)); });
  });
  return true;
}

bool putMasked(Context /*context*/, Array array, Array mask, Array values) {
  Line<uint8_t> line(mask);
  int64_t count = values.rank == 0 ? line.length : countIn(line);
  return put(array, mask, count, values, [&](auto write) {
    for (int64_t at = 0, left = count; at < line.length && left > 0; ++at)
      if (line[at] != 0) {
        write(at);
        --left;
      }
  });
}

bool putAt(Context /*context*/, Array array, Array indices, Array values) {
  return withIndices(indices, [&](auto line) {
    return areInRange(line, array.length()) &&
           put(array, indices, line.length, values, [&](auto write) {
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
