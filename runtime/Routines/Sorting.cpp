// Sorts, and the statistics that rest on order. NumPy's default sort orders ties by the CPU's
// vector code, so its own functions do the sorting.
#include "Elements/Cloned.h"
#include "NumPy/Api.h"
#include "Routines.h"

#include <numeric>

namespace pvjit::routines {
namespace {

PyArray_ArrFuncs *functionsOf(DType dtype) {
  return PyDataType_GetArrFuncs(reinterpret_cast<PyArray_Descr *>(numpy::dtypeObject(dtype).get()));
}

NPY_SORTKIND kindFor(int64_t isStable) { return isStable != 0 ? NPY_STABLESORT : NPY_QUICKSORT; }

/// Sorts each row of a contiguous vector or matrix.
bool sort(Context context, Array array, int64_t isStable, int64_t isNew) {
  PyArray_SortFunc *function = functionsOf(array.dtype)->sort[kindFor(isStable)];
  LongWork unlocked(context, isNew != 0 ? double(array.size()) : 0);
  for (int64_t row = 0; function && row < rowCountOf(array); ++row)
    if (Line<char> line(array, row);
        line.length > 1 && function(line.data, line.length, nullptr) < 0)
      return false;
  return function != nullptr;
}

/// The same, into a contiguous array of positions.
bool argsort(Context context, Array array, int64_t isStable, Array order) {
  PyArray_ArgSortFunc *function = functionsOf(array.dtype)->argsort[kindFor(isStable)];
  LongWork unlocked(context, double(array.size()));
  for (int64_t row = 0; function && row < rowCountOf(array); ++row) {
    Line<int64_t> positions(order, row);
    std::iota(&positions[0], &positions[0] + positions.length, 0);
    if (positions.length > 1 &&
        function(Line<char>(array, row).data, &positions[0], positions.length, nullptr) < 0)
      return false;
  }
  return function != nullptr;
}

/// No function table has NumPy's selection, so this one goes through an array.
bool partition(Context /*context*/, PyObject *copy, int64_t position) {
  const int64_t one = 1;
  Ref positions = numpy::wrapMemory(DType::Int64, one, nullptr, &position, false, nullptr);
  bool isDone =
      positions && PyArray_Partition(numpy::asArray(copy), numpy::asArray(positions.get()), -1,
                                     NPY_INTROSELECT) == 0;
  PyErr_Clear();
  return isDone;
}

/// The values of one rank and the next.
struct Neighbours {
  double lower, upper;
};

/// The value of a rank is the largest that has no more than so many below it. For a few values,
/// counting those has no branch to mispredict. They are padded to whole vectors with -inf.
PVJIT_INLINED Neighbours selectByRank(const double *values, int64_t count, int64_t rank) {
  constexpr int64_t lanes = 8;
  using Reals [[gnu::vector_size(lanes * sizeof(double))]] = double;
  using Counts [[gnu::vector_size(lanes * sizeof(int64_t))]] = int64_t;
  const Reals lowest = Reals{} - INFINITY;
  Reals lower = lowest, upper = lowest;
  for (int64_t first = 0; first < count; first += lanes) {
    Reals own;
    std::memcpy(&own, values + first, sizeof own);
    Counts smaller{};
    for (int64_t other = 0; other < count; ++other)
      smaller -= values[other] < own;
    lower = ((smaller <= rank) & (own > lower)) != 0 ? own : lower;
    upper = ((smaller <= rank + 1) & (own > upper)) != 0 ? own : upper;
  }
  return {__builtin_reduce_max(lower), __builtin_reduce_max(upper)};
}

/// An array's values as doubles, in no particular order.
class Sample {
public:
  Sample(Array array, bool skipsNan) : values(array.size() + padding) {
    if (values.data)
      withRealType(array.dtype, [&]<typename Number>(Number) {
        Line<Number> line(array);
        for (int64_t at = 0; at < line.length; ++at) {
          auto value = double(line[at]);
          values.data[count] = value;
          count += std::isnan(value) ? 0 : 1;
          hasNegativeZero |= std::bit_cast<Word>(value) == std::bit_cast<Word>(-0.0);
        }
      });
    if (count < array.size() && !skipsNan)
      count = 0;
  }

  /// The last value is its own neighbour.
  Neighbours around(int64_t rank) {
    double *first = values.data, *end = first + count;
    if (count <= tuning::shortLine) {
      std::fill_n(end, padding, -INFINITY);
      return Cloned<selectByRank>::call(first, count, rank);
    }
    std::nth_element(first, first + rank, end);
    return {first[rank], *std::min_element(std::min(first + rank + 1, end - 1), end)};
  }

  /// Which zero NumPy would have picked depends on its selection, and an infinity may warn.
  bool isCertain(double result) const {
    return std::isfinite(result) && (result != 0 || !hasNegativeZero);
  }

  /// 0 if NumPy has to do the work.
  int64_t count = 0;

private:
  static constexpr int64_t padding = 8;
  Scratch<double> values;
  bool hasNegativeZero = false;
};

/// Of doubles or integers.
bool median(Context /*context*/, Array array, int64_t skipsNan, double *result) {
  Sample sample(array, skipsNan != 0);
  if (sample.count == 0)
    return false;
  auto [lower, upper] = sample.around((sample.count - 1) / 2);
  *result = sample.count % 2 != 0 ? lower : (lower + upper) / 2;
  return sample.isCertain(*result);
}

/// Of doubles, by the default method, which interpolates from the nearer neighbour.
bool quantile(Context /*context*/, Array array, int64_t skipsNan, double share, double *result) {
  Sample sample(array, skipsNan != 0);
  if (sample.count == 0 || !(share >= 0 && share <= 1))
    return false;
  double place = double(sample.count - 1) * share, whole = std::floor(place), rest = place - whole;
  auto [lower, upper] = sample.around(int64_t(whole));
  double gap = upper - lower, fromBelow = lower + (gap * rest);
  *result = rest < 0.5 ? fromBelow : upper - (gap * (1 - rest));
  return std::isfinite(fromBelow) && sample.isCertain(*result);
}

} // namespace

Symbols sortingRoutines() {
  static const HelperSymbol symbols[] = {{"sort", sort},
                                         {"argsort", argsort},
                                         {"partition", partition},
                                         {"median", median},
                                         {"quantile", quantile}};
  return symbols;
}

} // namespace pvjit::routines
