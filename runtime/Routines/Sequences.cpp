// Routines that fill a new, contiguous array in order.
#include "Routines.h"

namespace pvjit::routines {
namespace {

bool copy(Context context, Array from, Array to) {
  LongWork unlocked(context, double(from.size()));
  pack(from, to.data);
  return true;
}

/// Clears what is above a diagonal, or below it.
bool keepTriangle(Context /*context*/, Array matrix, int64_t diagonal, int64_t keepsUpper) {
  int64_t width = matrix.length(1), size = matrix.elementSize();
  for (int64_t row = 0; row < matrix.length(); ++row) {
    int64_t cut = std::clamp<int64_t>(row + diagonal + 1 - keepsUpper, 0, width);
    auto [first, end] = keepsUpper != 0 ? std::pair(int64_t(0), cut) : std::pair(cut, width);
    std::memset(matrix.data + (((row * width) + first) * size), 0, (end - first) * size);
  }
  return true;
}

/// `np.cumsum` and `np.cumprod` along the rows of a vector or a matrix, in place.
template <bool IsProduct>
bool accumulate(Context /*context*/, Array array) {
  return withRealType(array.dtype, [&]<typename Number>(Number) {
    // Integers wrap.
    using Total = std::conditional_t<std::is_floating_point_v<Number>, Number, uint64_t>;
    for (int64_t row = 0; row < rowCountOf(array); ++row) {
      Line<Number> line(array, row);
      Total total = line.length > 0 ? line[0] : 0;
      for (int64_t at = 1; at < line.length; ++at)
        line[at] = Number(total = IsProduct ? total * Total(line[at]) : total + Total(line[at]));
      // Once infinite or NaN it stays so. NumPy may have warned, and picks between NaNs its own
      // way.
      if constexpr (std::is_floating_point_v<Number>)
        if (!std::isfinite(total))
          return false;
    }
    return true;
  });
}

bool countFrom(Context /*context*/, int64_t start, int64_t step, Array numbers) {
  for (int64_t at = 0, length = numbers.length(); at < length; ++at)
    numbers.elements<uint64_t>()[at] = uint64_t(start) + (uint64_t(at) * uint64_t(step));
  return true;
}

/// The length of `np.arange` of floats.
bool countSteps(Context /*context*/, double start, double stop, double step, int64_t *count) {
  double steps = (stop - start) / step;
  if (!(std::abs(steps) < 0x1p47) || (steps == 0 && stop != start))
    return false;
  *count = std::max<int64_t>(int64_t(std::ceil(steps)), 0);
  return true;
}

/// NumPy makes two elements, and goes on by their difference.
bool stepFrom(Context /*context*/, double start, double step, Array numbers) {
  double second = start + step, difference = second - start;
  for (int64_t at = 0, length = numbers.length(); at < length; ++at)
    numbers.elements<double>()[at] = at == 0   ? start
                                     : at == 1 ? second
                                               : start + (double(at) * difference);
  return true;
}

bool spaceEvenly(Context /*context*/, double start, double stop, int64_t includesStop,
                 Array numbers) {
  int64_t length = numbers.length();
  double step = (stop - start) / double(length - includesStop);
  if (length < 2 || !std::isnormal(step))
    return false;
  auto *elements = numbers.elements<double>();
  for (int64_t at = 0; at < length; ++at)
    elements[at] = (double(at) * step) + start;
  bool isFinite = std::isfinite(elements[length - 1]);
  if (includesStop != 0)
    elements[length - 1] = stop;
  return isFinite;
}

} // namespace

Symbols sequenceRoutines() {
  static const HelperSymbol symbols[] = {{"copy", copy},
                                         {"keepTriangle", keepTriangle},
                                         {"cumsum", accumulate<false>},
                                         {"cumprod", accumulate<true>},
                                         {"countFrom", countFrom},
                                         {"countSteps", countSteps},
                                         {"stepFrom", stepFrom},
                                         {"spaceEvenly", spaceEvenly}};
  return symbols;
}

} // namespace pvjit::routines
