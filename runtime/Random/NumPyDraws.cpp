// The routines that draw from a Generator or a RandomState. Each checks all that it has to before
// its first draw, so that one which declines leaves the stream as it was.
#include "NumPySource.h"
#include "Routines/Routines.h"
#include "Ziggurat.h"

#include "llvm/Support/StringSaver.h"

namespace pvjit::routines {
namespace {

using namespace random;
using distributions::ofNumPy, distributions::normal, distributions::standardNormal;

bool isWithin(Distribution::Domain domain, double value) {
  constexpr double largestRate = 0x1p62;
  switch (domain) {
  case Distribution::Any:
    return std::isfinite(value);
  case Distribution::NotNegative:
    return std::isfinite(value) && !std::signbit(value);
  case Distribution::Positive:
    return std::isfinite(value) && value > 0;
  case Distribution::Probability:
    return value > 0 && value <= 1;
  case Distribution::Rate:
    return value >= 0 && value < largestRate;
  }
  return false;
}

[[gnu::noinline]] void *findFunction(RandomSource kind, const Distribution &row) {
  if (Draw legacy = kind == RandomSource::RandomState ? legacyDraw(row.method) : nullptr)
    return reinterpret_cast<void *>(legacy);
  return exportedFunction("random_" +
                          (row.method == "random" ? "standard_uniform" : row.method.str()));
}

/// Calls a function of up to two parameters. The ABI lets it ignore those that it has not got.
template <typename Result>
[[clang::no_sanitize("function")]] Result callWith(void *function, bitgen_t *bits, double first,
                                                   double second) {
  return reinterpret_cast<Result (*)(bitgen_t *, double, double)>(function)(bits, first, second);
}

/// One for each row and kind of source, so that nothing is looked up for a draw.
template <RandomSource Kind, size_t Row>
struct Drawer {
  static constexpr const Distribution &row = ofNumPy[Row];
  using Result = std::conditional_t<row.isDiscrete, int64_t, double>;
  static inline void *function = nullptr;

  [[gnu::always_inline]] static bool draw(PyObject *source, double first, double second,
                                          Result *results, int64_t count) {
    // It is the width that NumPy checks, and draws from.
    if constexpr (Row == distributions::uniformBetween) {
      second -= first;
      if (!isWithin(Distribution::NotNegative, second))
        return false;
    }
    if (!function)
      function = findFunction(Kind, row);
    bitgen_t *bits = bitsOf(Kind, source);
    if (!bits || (row.arity > 0 && !isWithin(row.parameters[0].domain, first)) ||
        (row.arity > 1 && !isWithin(row.parameters[1].domain, second)) || !function)
      return false;
    if constexpr (Kind == RandomSource::Generator && (Row == standardNormal || Row == normal))
      if (static const Ziggurat *ziggurat = Ziggurat::learn(); ziggurat) {
        for (int64_t at = 0; at < count; ++at)
          results[at] =
              Row == normal ? first + (second * ziggurat->draw(bits)) : ziggurat->draw(bits);
        return true;
      }
    for (int64_t at = 0; at < count; ++at)
      if constexpr (Row == distributions::uniform)
        results[at] = bits->next_double(bits->state);
      else
        results[at] = callWith<Result>(function, bits, first, second);
    return true;
  }

  static bool one(Context /*context*/, PyObject *source, double first, double second,
                  Result *result) {
    return draw(source, first, second, result, 1);
  }

  static bool each(Context /*context*/, PyObject *source, double first, double second,
                   Array results) {
    return draw(source, first, second, results.elements<Result>(), results.size());
  }
};

template <RandomSource Kind, size_t... Rows>
void addDrawers(std::vector<HelperSymbol> &symbols, std::index_sequence<Rows...> /*rows*/) {
  static llvm::BumpPtrAllocator &memory = *new llvm::BumpPtrAllocator;
  auto nameOf = [](size_t row, const char *suffix) {
    return llvm::StringSaver(memory).save(llvm::Twine(randomSourceNames[unsigned(Kind)]) + "." +
                                          ofNumPy[row].method + suffix);
  };
  (symbols.emplace_back(nameOf(Rows, ""), Drawer<Kind, Rows>::one), ...);
  (symbols.emplace_back(nameOf(Rows, "Each"), Drawer<Kind, Rows>::each), ...);
}

/// The exported functions on integers, or nulls.
struct IntegerFunctions {
  template <typename Function>
  static Function *find(const char *name) {
    return reinterpret_cast<Function *>(exportedFunction(name));
  }

  /// From `offset` to `offset + range` inclusive, by rejecting under a mask or by Lemire's method.
  using Fill = void(bitgen_t *, uint64_t offset, uint64_t range, int64_t count, bool masks,
                    uint64_t *results);
  Fill *fill = find<Fill>("random_bounded_uint64_fill");
  using Interval = uint64_t(bitgen_t *, uint64_t highest);
  Interval *interval = find<Interval>("random_interval");
  using Binomial = int64_t(bitgen_t *, double probability, int64_t trials, void *constants);
  Binomial *binomial = find<Binomial>("random_binomial");
};

const IntegerFunctions &integerFunctions() {
  static const IntegerFunctions functions;
  return functions;
}

bool drawIntegers(int64_t kind, PyObject *source, int64_t low, int64_t high, int64_t *results,
                  int64_t count) {
  bitgen_t *bits = bitsOf(RandomSource(kind), source);
  if (!bits || low >= high || !integerFunctions().fill)
    return false;
  integerFunctions().fill(bits, low, uint64_t(high - 1) - uint64_t(low), count,
                          RandomSource(kind) == RandomSource::RandomState,
                          reinterpret_cast<uint64_t *>(results));
  return true;
}

bool drawInteger(Context /*context*/, int64_t kind, PyObject *source, int64_t low, int64_t high,
                 int64_t *result) {
  return drawIntegers(kind, source, low, high, result, 1);
}

bool drawIntegerEach(Context /*context*/, int64_t kind, PyObject *source, int64_t low, int64_t high,
                     Array results) {
  return drawIntegers(kind, source, low, high, results.elements<int64_t>(), results.size());
}

/// Only a Generator's. It keeps constants for the last parameters after its bit generator.
bool drawBinomials(PyObject *source, int64_t trials, double probability, int64_t *results,
                   int64_t count) {
  bitgen_t *bits = bitsOf(RandomSource::Generator, source);
  if (!bits || trials < 0 || !(probability >= 0 && probability <= 1) ||
      !integerFunctions().binomial)
    return false;
  std::generate_n(results, count,
                  [&] { return integerFunctions().binomial(bits, probability, trials, bits + 1); });
  return true;
}

bool drawBinomial(Context /*context*/, PyObject *source, int64_t trials, double probability,
                  int64_t *result) {
  return drawBinomials(source, trials, probability, result, 1);
}

bool drawBinomialEach(Context /*context*/, PyObject *source, int64_t trials, double probability,
                      Array results) {
  return drawBinomials(source, trials, probability, results.elements<int64_t>(), results.size());
}

/// Positions by their probabilities, which NumPy turns into cumulative ones for each call.
bool drawWeighted(int64_t kind, PyObject *source, Line<double> weights, int64_t *results,
                  int64_t count) {
  // NumPy allows 2**-26. A plain sum of n terms in [0, 1] that comes to about 1 is within n *
  // 2**-53 of the exact one, so up to 2**24 terms this never passes what NumPy's compensated sum
  // fails.
  constexpr double tolerance = 0x1p-27;
  constexpr int64_t mostWeights = 1 << 24;
  bitgen_t *bits = bitsOf(RandomSource(kind), source);
  Scratch<double> totals(weights.length);
  if (!bits || !totals.data || weights.length > mostWeights)
    return false;
  double total = 0;
  for (int64_t at = 0; at < weights.length; ++at) {
    if (!(weights[at] >= 0))
      return false;
    totals.data[at] = total += weights[at];
  }
  if (!(std::abs(total - 1) < tolerance))
    return false;
  std::generate_n(results, count, [&] {
    return std::upper_bound(totals.data, totals.data + weights.length,
                            bits->next_double(bits->state),
                            [&](double drawn, double sum) { return drawn < sum / total; }) -
           totals.data;
  });
  return true;
}

/// `weights` is a scalar if there are none.
bool choosePositions(int64_t kind, PyObject *source, int64_t length, Array weights,
                     int64_t *results, int64_t count) {
  return weights.rank == 0 ? drawIntegers(kind, source, 0, length, results, count)
                           : weights.length() == length &&
                                 drawWeighted(kind, source, Line<double>(weights), results, count);
}

bool choosePosition(Context /*context*/, int64_t kind, PyObject *source, int64_t length,
                    Array weights, int64_t *result) {
  return choosePositions(kind, source, length, weights, result, 1);
}

/// The population is a vector, or a scalar for the integers below it.
bool chooseEach(Context /*context*/, int64_t kind, PyObject *source, Array population,
                Array weights, Array results) {
  int64_t count = results.size();
  if (population.rank == 0)
    return choosePositions(kind, source, *population.elements<int64_t>(), weights,
                           results.elements<int64_t>(), count);
  Scratch<int64_t> positions(count);
  if (!positions.data ||
      !choosePositions(kind, source, population.length(), weights, positions.data, count))
    return false;
  withSize(population.elementSize(), [&]<typename Element>(Element) {
    for (int64_t at = 0; at < count; ++at)
      results.elements<Element>()[at] = Line<Element>(population)[positions.data[at]];
  });
  return true;
}

bool shuffle(Context /*context*/, int64_t kind, PyObject *source, Array vector) {
  bitgen_t *bits = bitsOf(RandomSource(kind), source);
  if (!bits || !integerFunctions().interval)
    return false;
  withSize(vector.elementSize(), [&]<typename Element>(Element) {
    Line<Element> line(vector);
    for (int64_t last = line.length - 1; last > 0; --last)
      std::swap(line[last], line[int64_t(integerFunctions().interval(bits, last))]);
  });
  return true;
}

} // namespace

Symbols numpyRandomRoutines() {
  static const std::vector<HelperSymbol> symbols = [] {
    std::vector<HelperSymbol> all = {{"drawInteger", drawInteger},
                                     {"drawIntegerEach", drawIntegerEach},
                                     {"drawBinomial", drawBinomial},
                                     {"drawBinomialEach", drawBinomialEach},
                                     {"choosePosition", choosePosition},
                                     {"chooseEach", chooseEach},
                                     {"shuffle", shuffle}};
    addDrawers<RandomSource::Generator>(all, std::make_index_sequence<std::size(ofNumPy)>());
    addDrawers<RandomSource::RandomState>(all, std::make_index_sequence<std::size(ofNumPy)>());
    return all;
  }();
  return symbols;
}

} // namespace pvjit::routines
