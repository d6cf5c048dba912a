// Finds positions: of an extreme, or of a value among sorted ones. NumPy does not check that those
// are sorted, so the searches look at the very elements that its own do.
#include "NumPy/Api.h"
#include "Routines.h"

namespace pvjit::routines {
namespace {

/// The first of the best, or the first NaN.
template <bool IsMaximum, typename Number>
int64_t positionOfExtreme(Line<Number> line) {
  int64_t position = 0;
  Number best = line[0];
  for (int64_t at = 0; at < line.length; ++at) {
    Number next = line[at];
    if (isNan(next))
      return at;
    position = (IsMaximum ? next > best : next < best) ? at : position;
    best = (IsMaximum ? next > best : next < best) ? next : best;
  }
  return position;
}

template <bool IsMaximum>
int64_t positionOfExtreme(DType dtype, Line<char> line) {
  if (dtype == DType::Bool) {
    int64_t at = 0;
    while (at < line.length && (line[at] != 0) != IsMaximum)
      ++at;
    return at < line.length ? at : 0;
  }
  if (line.length <= tuning::shortLine || line.stride != infoOf(dtype).bytes())
    return withRealType(dtype, [&]<typename Number>(Number) {
      return positionOfExtreme<IsMaximum>(Line<Number>(line.data, line.length, line.stride));
    });
  PyArray_ArrFuncs *functions =
      PyDataType_GetArrFuncs(reinterpret_cast<PyArray_Descr *>(numpy::dtypeObject(dtype).get()));
  npy_intp position = 0;
  (IsMaximum ? functions->argmax : functions->argmin)(line.data, line.length, &position, nullptr);
  return position;
}

template <bool IsMaximum>
bool argExtreme(Context /*context*/, Array array, int64_t *position) {
  Line<char> line(array);
  if (line.length > 0)
    *position = positionOfExtreme<IsMaximum>(array.dtype, line);
  return line.length > 0;
}

template <bool IsMaximum>
bool argExtremeOfRows(Context /*context*/, Array matrix, Array positions) {
  for (int64_t row = 0; row < matrix.length() && matrix.length(1) > 0; ++row)
    positions.elements<int64_t>()[row] = positionOfExtreme<IsMaximum>(matrix.dtype, {matrix, row});
  return matrix.length(1) > 0;
}

/// Whether an element comes before the place for a key. NaN sorts last.
template <bool IsRight, typename Number>
bool precedes(Number element, Number key) {
  // NaN comes last. In this form the first test is one that a processor can predict.
  auto isLess = [](Number a, Number b) { return isNan(b) ? !isNan(a) : a < b; };
  return IsRight ? !isLess(key, element) : isLess(element, key);
}

/// Before NumPy 2.5: bisection, which keeps one bound from the last key.
template <bool IsRight, typename Number>
void bisect(Line<Number> sorted, Line<Number> keys, int64_t *places) {
  int64_t place = 0;
  for (int64_t at = 0; at < keys.length; ++at) {
    bool ascends = at > 0 && precedes<IsRight>(keys[at - 1], keys[at]);
    int64_t high = ascends || at == 0 ? sorted.length : std::min(place + 1, sorted.length);
    for (place = ascends ? place : 0; place < high;) {
      int64_t middle = place + ((high - place) / 2);
      bool isBefore = precedes<IsRight>(sorted[middle], keys[at]);
      place = isBefore ? middle + 1 : place;
      high = isBefore ? high : middle;
    }
    places[at] = place;
  }
}

/// Since then: a window that halves, in step for all keys.
template <bool IsRight, typename Number>
void halve(Line<Number> sorted, Line<Number> keys, int64_t *places) {
  std::fill_n(places, keys.length, 0);
  auto advance = [&](int64_t ahead, int64_t step) {
    for (int64_t at = 0; at < keys.length; ++at)
      places[at] += int64_t(precedes<IsRight>(sorted[places[at] + ahead], keys[at])) * step;
  };
  for (int64_t window = sorted.length; window > 1; window -= window / 2)
    advance(window / 2, window / 2);
  if (sorted.length > 0)
    advance(0, 1);
}

enum class Search : uint8_t { NotAsked, Bisecting, Halving, Unknown };

/// Tells the two apart by what NumPy makes of elements that are out of order.
Search askNumPy() {
  std::array<double, 23> elements{}, keys{};
  for (auto [index, element, key] : llvm::enumerate(elements, keys)) {
    element = double(index * 7 % elements.size());
    key = double(index * 5 % keys.size());
  }
  const int64_t length = elements.size();
  auto wrap = [&](double *data) {
    return numpy::wrapMemory(DType::Float64, length, nullptr, data, false, nullptr);
  };
  Ref haystack = wrap(elements.data()), needles = wrap(keys.data());
  Ref found =
      Ref::steal(haystack && needles ? PyArray_SearchSorted(numpy::asArray(haystack.get()),
                                                            needles.get(), NPY_SEARCHLEFT, nullptr)
                                     : nullptr);
  PyErr_Clear();
  auto agrees = [&](auto search) {
    std::array<int64_t, keys.size()> places{};
    search(Line<double>(reinterpret_cast<char *>(elements.data()), length, sizeof(double)),
           Line<double>(reinterpret_cast<char *>(keys.data()), length, sizeof(double)),
           places.data());
    return found && std::memcmp(places.data(), PyArray_DATA(numpy::asArray(found.get())),
                                sizeof places) == 0;
  };
  return agrees(bisect<false, double>)  ? Search::Bisecting
         : agrees(halve<false, double>) ? Search::Halving
                                        : Search::Unknown;
}

template <bool IsRight>
bool searchOne(Context /*context*/, Array sorted, Array keys, int64_t *places) {
  static Search search = Search::NotAsked;
  if (search == Search::NotAsked)
    search = askNumPy();
  withRealType(sorted.dtype, [&]<typename Number>(Number) {
    search == Search::Halving ? halve<IsRight>(Line<Number>(sorted), Line<Number>(keys), places)
                              : bisect<IsRight>(Line<Number>(sorted), Line<Number>(keys), places);
  });
  return search != Search::Unknown;
}

template <bool IsRight>
bool searchEach(Context context, Array sorted, Array keys, Array places) {
  return searchOne<IsRight>(context, sorted, keys, places.elements<int64_t>());
}

/// The last of the points that is not beyond `x`, which is within their ends. np.interp first looks
/// beside its last answer, and then a little further.
int64_t intervalOf(double x, Line<double> points, int64_t last) {
  constexpr int64_t fewPoints = 4, nearby = 8;
  int64_t low = 0, high = points.length;
  if (points.length <= fewPoints) {
    while (low + 1 < high && x >= points[low + 1])
      ++low;
    return low;
  }
  int64_t guess = std::max<int64_t>(std::min(last, points.length - 3), 1);
  if (x < points[guess]) {
    if (!(x < points[guess - 1]))
      return guess - 1;
    high = guess - 1;
    low = guess > nearby && x >= points[guess - nearby] ? guess - nearby : 0;
  } else {
    for (int64_t next : {guess, guess + 1})
      if (x < points[next + 1])
        return next;
    low = guess + 2;
    high = guess + nearby + 1 < high && x < points[guess + nearby] ? guess + nearby : high;
  }
  while (low < high) {
    int64_t middle = low + ((high - low) / 2);
    bool isBefore = x >= points[middle];
    low = isBefore ? middle + 1 : low;
    high = isBefore ? high : middle;
  }
  return low - 1;
}

bool interpolateOne(Context /*context*/, Array wanted, Array xs, Array ys, double *results) {
  Line<double> keys(wanted), points(xs), values(ys);
  if (points.length != values.length || points.length < 2)
    return false;
  int64_t end = points.length - 1, found = 0;
  for (int64_t at = 0; at < keys.length; ++at) {
    double x = keys[at];
    if (std::isnan(x)) {
      results[at] = x;
      continue;
    }
    found = x > points[end] ? points.length : x < points[0] ? -1 : intervalOf(x, points, found);
    if (found < 0 || found >= end || points[found] == x) {
      results[at] = values[std::clamp<int64_t>(found, 0, end)];
      continue;
    }
    double slope = (values[found + 1] - values[found]) / (points[found + 1] - points[found]);
    results[at] = (slope * (x - points[found])) + values[found];
    // NumPy then tries again from the other end.
    if (std::isnan(results[at]))
      return false;
  }
  return true;
}

bool interpolateEach(Context context, Array wanted, Array xs, Array ys, Array results) {
  return interpolateOne(context, wanted, xs, ys, results.elements<double>());
}

/// Whether these characters, without the zeros that pad them, are those of a str or a bytes.
bool spells(Context /*context*/, Array characters, PyObject *string, bool *isEqual) {
  llvm::ArrayRef own(characters.elements<uint32_t>(), characters.length());
  while (!own.empty() && own.back() == 0)
    own = own.drop_back();
  bool isBytes = PyBytes_Check(string);
  *isEqual = std::ssize(own) == (isBytes ? PyBytes_GET_SIZE(string) : PyUnicode_GetLength(string));
  for (Py_ssize_t at = 0; *isEqual && at < std::ssize(own); ++at)
    *isEqual = own[at] ==
               (isBytes ? uint8_t(PyBytes_AS_STRING(string)[at]) : PyUnicode_READ_CHAR(string, at));
  return true;
}

} // namespace

Symbols searchingRoutines() {
  static const HelperSymbol symbols[] = {{"spells", spells},
                                         {"argmax", argExtreme<true>},
                                         {"argmin", argExtreme<false>},
                                         {"argmaxOfRows", argExtremeOfRows<true>},
                                         {"argminOfRows", argExtremeOfRows<false>},
                                         {"searchLeft", searchOne<false>},
                                         {"searchRight", searchOne<true>},
                                         {"searchLeftEach", searchEach<false>},
                                         {"searchRightEach", searchEach<true>},
                                         {"interpolate", interpolateOne},
                                         {"interpolateEach", interpolateEach}};
  return symbols;
}

} // namespace pvjit::routines
