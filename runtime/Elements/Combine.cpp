#include "Combine.h"

#include "Cloned.h"

#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace pvjit {
namespace {

using enum Reduction;

template <typename T, size_t Lanes>
using Vector [[gnu::vector_size(Lanes * sizeof(T))]] = T;

template <typename T>
constexpr bool isFloat = std::is_floating_point_v<T>;

template <Reduction Kind, typename T>
PVJIT_INLINED T combine(T total, T next) {
  if constexpr (Kind == Sum)
    return total + next;
  else if constexpr (Kind == Product)
    return total * next;
  else // NOLINTNEXTLINE(misc-redundant-expression): a NaN wins.
    return (Kind == Minimum ? next < total : next > total) || next != next ? next : total;
}

template <Reduction Kind, typename T>
PVJIT_INLINED T startWith(T first) {
  return Kind == Sum ? T(0) + first : first;
}

template <typename T>
PVJIT_INLINED bool areOpposedZeros(T a, T b) {
  if constexpr (isFloat<T>)
    return (a == b) & (std::signbit(a) != std::signbit(b));
  return false;
}

/// Eight running sums, added as a tree, and then the remainder one by one.
template <typename T>
PVJIT_INLINED T sumLeaf(const T *items, int64_t count) {
  constexpr int64_t lanes = 8;
  T total = 0;
  int64_t done = 0;
  if (count >= lanes) {
    Vector<T, lanes> sums, next;
    std::memcpy(&sums, items, sizeof sums);
    for (done = lanes; done + lanes <= count; done += lanes) {
      std::memcpy(&next, items + done, sizeof next);
      sums += next;
    }
    total =
        ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (; done < count; ++done)
    total += items[done];
  return total;
}

/// Walks the tree of halves with a stack of its own, so that it can be inlined.
template <typename T>
PVJIT_INLINED T sumPairwise(const T *items, int64_t count) {
  struct Pending {
    /// 0 once the first half has been summed.
    int64_t secondHalf;
    T firstSum;
  };
  std::array<Pending, 64> stack; // NOLINT(cppcoreguidelines-pro-type-member-init)
  size_t depth = 0;
  while (true) {
    for (; count > pairwiseLeaf; count = pairwiseHalf(count))
      stack[depth++].secondHalf = count - pairwiseHalf(count);
    T total = sumLeaf(items, count);
    items += count;
    for (; depth > 0 && stack[depth - 1].secondHalf == 0; --depth)
      total = stack[depth - 1].firstSum + total;
    if (depth == 0)
      return total;
    count = stack[depth - 1].secondHalf;
    stack[depth - 1] = {0, total};
  }
}

/// LLVM will not reorder a reduction of floats, even to an extreme.
template <Reduction Kind, typename T>
PVJIT_INLINED T extremeOf(const T *items, int64_t count, T best) {
  constexpr int64_t lanes = 64 / sizeof(T);
  if (count < lanes) {
    for (int64_t i = 0; i < count; ++i)
      best = combine<Kind>(best, items[i]);
    return best;
  }
  // Seeing an element twice does no harm, so the last vector stands for the remainder.
  Vector<T, lanes> bests, next;
  std::memcpy(&bests, items + count - lanes, sizeof bests);
  auto isNan = bests != bests; // NOLINT(misc-redundant-expression)
  for (int64_t done = 0; done + lanes < count; done += lanes) {
    std::memcpy(&next, items + done, sizeof next);
    isNan |= next != next; // NOLINT(misc-redundant-expression)
    bests = (Kind == Minimum ? bests < next : bests > next) ? bests : next;
  }
  if (__builtin_reduce_or(isNan) != 0)
    return NAN;
  return combine<Kind>(best,
                       Kind == Minimum ? __builtin_reduce_min(bests) : __builtin_reduce_max(bests));
}

/// For rows of coordinates, several of which then fit a vector.
template <int64_t Length, typename T>
PVJIT_INLINED bool sumShortRows(const T *__restrict items, int64_t rows, T *__restrict results) {
  for (int64_t row = 0; row < rows; ++row) {
    T total = 0;
    for (int64_t i = 0; i < Length; ++i)
      total += items[(row * Length) + i];
    results[row] = total;
  }
  return true;
}

struct AlongRows {
  template <Reduction Kind, typename T>
  PVJIT_INLINED static bool run(const T *items, int64_t rows, int64_t length, T *results,
                                bool starts) {
    if constexpr (isFloat<T> && Kind == Sum) {
      if (starts && length == 2)
        return sumShortRows<2>(items, rows, results);
      if (starts && length == 3)
        return sumShortRows<3>(items, rows, results);
      if (starts && length == 4)
        return sumShortRows<4>(items, rows, results);
    }
    bool isAmbiguous = false;
    for (int64_t row = 0; row < rows; ++row, items += length) {
      T earlier = !starts           ? results[row]
                  : Kind == Sum     ? T(0)
                  : Kind == Product ? T(1)
                                    : items[0],
        total = earlier;
      if constexpr (isFloat<T> && Kind == Sum) {
        total += length <= pairwiseLeaf ? sumLeaf(items, length) : sumPairwise(items, length);
      } else if constexpr (isFloat<T> && Kind != Product) {
        total = extremeOf<Kind>(items, length, earlier);
        if (total == 0) {
          isAmbiguous |= areOpposedZeros(total, earlier);
          for (int64_t i = 0; i < length; ++i)
            isAmbiguous |= areOpposedZeros(total, items[i]);
        }
      } else {
        for (int64_t i = 0; i < length; ++i)
          total = combine<Kind>(total, items[i]);
      }
      results[row] = total;
    }
    return !isAmbiguous;
  }
};

struct DownColumns {
  /// `Length` is 0 if it is not known. Otherwise the totals stay in registers.
  template <Reduction Kind, int64_t Length, typename T>
  PVJIT_INLINED static bool fold(const T *__restrict items, int64_t rows, int64_t length,
                                 T *__restrict results) {
    bool isAmbiguous = false;
    for (int64_t row = 0; row < rows; ++row, items += length)
#pragma clang loop interleave_count(1)
      for (int64_t i = 0; i < (Length != 0 ? Length : length); ++i) {
        if constexpr (Kind == Minimum || Kind == Maximum)
          isAmbiguous |= areOpposedZeros(results[i], items[i]);
        results[i] = combine<Kind>(results[i], items[i]);
      }
    return !isAmbiguous;
  }

  template <Reduction Kind, typename T>
  PVJIT_INLINED static bool run(const T *items, int64_t rows, int64_t length, T *results,
                                bool starts) {
    if (starts) {
      for (int64_t i = 0; i < length; ++i)
        results[i] = startWith<Kind>(items[i]);
      items += length;
      --rows;
    }
    if constexpr (isFloat<T> && Kind == Sum) {
      if (length == 2)
        return fold<Kind, 2>(items, rows, length, results);
      if (length == 3)
        return fold<Kind, 3>(items, rows, length, results);
    }
    return fold<Kind, 0>(items, rows, length, results);
  }
};

struct Request {
  const char *block;
  int64_t rows, length;
  char *results;
  bool starts;

  template <typename Direction, Reduction Kind, typename T>
  PVJIT_INLINED bool run() const {
    return Direction::template run<Kind>(reinterpret_cast<const T *>(block), rows, length,
                                         reinterpret_cast<T *>(results), starts);
  }

  template <typename Direction, Reduction Kind>
  PVJIT_INLINED bool forDType(DType dtype) const {
    // Sums and products of integers are always of 64 bits, and wrap.
    if constexpr (Kind == Minimum || Kind == Maximum) {
      switch (dtype) {
      case DType::Bool:
      case DType::UInt8:
        return run<Direction, Kind, uint8_t>();
      case DType::UInt16:
        return run<Direction, Kind, uint16_t>();
      case DType::UInt32:
        return run<Direction, Kind, uint32_t>();
      case DType::Int8:
        return run<Direction, Kind, int8_t>();
      case DType::Int16:
        return run<Direction, Kind, int16_t>();
      case DType::Int32:
        return run<Direction, Kind, int32_t>();
      case DType::Int64:
        return run<Direction, Kind, int64_t>();
      default:
        break;
      }
    }
    return dtype == DType::Float32   ? run<Direction, Kind, float>()
           : dtype == DType::Float64 ? run<Direction, Kind, double>()
                                     : run<Direction, Kind, uint64_t>();
  }

  template <typename Direction>
  PVJIT_INLINED bool forKind(Combiner combiner) const {
    switch (combiner.kind) {
    case Sum:
      return forDType<Direction, Sum>(combiner.dtype);
    case Product:
      return forDType<Direction, Product>(combiner.dtype);
    case Minimum:
      return forDType<Direction, Minimum>(combiner.dtype);
    default:
      return forDType<Direction, Maximum>(combiner.dtype);
    }
  }
};

PVJIT_INLINED bool combineRows(Combiner combiner, Request request) {
  return request.forKind<AlongRows>(combiner);
}

PVJIT_INLINED bool combineColumns(Combiner combiner, Request request) {
  return request.forKind<DownColumns>(combiner);
}

} // namespace

bool Combiner::alongRows(const char *block, int64_t rows, int64_t length, char *results,
                         bool starts) const {
  return Cloned<combineRows>::call(*this, {block, rows, length, results, starts});
}

bool Combiner::downColumns(const char *block, int64_t rows, int64_t length, char *results,
                           bool starts) const {
  return Cloned<combineColumns>::call(*this, {block, rows, length, results, starts});
}

template <typename Real>
Real sumOfLeaf(const Real *terms, int64_t count) {
  return startWith<Sum>(sumLeaf(terms, count));
}
template float sumOfLeaf(const float *terms, int64_t count);
template double sumOfLeaf(const double *terms, int64_t count);

} // namespace pvjit
