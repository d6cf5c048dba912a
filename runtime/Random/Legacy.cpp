// RandomState's distributions. NumPy exports none of them, and promises never to change their
// streams, so these follow its methods operation for operation.
#include "NumPySource.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

namespace pvjit::random {
namespace {

double uniform(bitgen_t *bits) { return bits->next_double(bits->state); }

double exponential(bitgen_t *bits) { return -std::log(1 - uniform(bits)); }

/// Marsaglia's polar method, which gives two at a time.
double normal(bitgen_t *bits) {
  LegacyState &state = legacyStateOf(bits);
  if (std::exchange(state.hasGauss, 0) != 0)
    return std::exchange(state.gauss, 0.0);
  while (true) {
    double first = (2 * uniform(bits)) - 1, second = (2 * uniform(bits)) - 1;
    double radius = (first * first) + (second * second);
    if (radius >= 1 || radius == 0)
      continue;
    double factor = std::sqrt(-2 * std::log(radius) / radius);
    state.hasGauss = 1;
    state.gauss = factor * first;
    return factor * second;
  }
}

double gammaBelowOne(bitgen_t *bits, double shape) {
  while (true) {
    double chosen = uniform(bits), bound = exponential(bits);
    bool isInTail = chosen > 1 - shape;
    double excess = isInTail ? -std::log((1 - chosen) / shape) : 0;
    double candidate = std::pow(isInTail ? 1 - shape + (shape * excess) : chosen, 1 / shape);
    if (candidate <= bound + excess)
      return candidate;
  }
}

/// Above 1 it is the method of Marsaglia and Tsang.
double gamma(bitgen_t *bits, double shape) {
  if (shape <= 1)
    return shape == 1 ? exponential(bits) : shape == 0 ? 0 : gammaBelowOne(bits, shape);
  double shifted = shape - (1.0 / 3), spread = 1 / std::sqrt(9 * shifted);
  while (true) {
    double deviate = normal(bits), root = 1 + (spread * deviate);
    if (root <= 0)
      continue;
    double cube = root * root * root, square = deviate * deviate, chosen = uniform(bits);
    if (chosen < 1 - (0.0331 * square * square) ||
        std::log(chosen) < (0.5 * deviate * deviate) + (shifted * (1 - cube + std::log(cube))))
      return shifted * cube;
  }
}

/// A ratio of gammas, or for small parameters Jöhnk's method.
double beta(bitgen_t *bits, double a, double b) {
  if (a > 1 || b > 1) {
    double first = gamma(bits, a);
    return first / (first + gamma(bits, b));
  }
  while (true) {
    double u = uniform(bits), v = uniform(bits), x = std::pow(u, 1 / a), y = std::pow(v, 1 / b);
    if (x + y > 1)
      continue;
    if (x + y > 0)
      return x / (x + y);
    x = std::log(u) / a;
    y = std::log(v) / b;
    double larger = x > y ? x : y;
    return std::exp(x - larger - std::log(std::exp(x - larger) + std::exp(y - larger)));
  }
}

double studentsT(bitgen_t *bits, double freedom, double /*unused*/) {
  double deviate = normal(bits);
  return std::sqrt(freedom / 2) * deviate / std::sqrt(gamma(bits, freedom / 2));
}

double cauchy(bitgen_t *bits, double /*unused*/, double /*unused*/) {
  double numerator = normal(bits);
  return numerator / normal(bits);
}

} // namespace

Draw legacyDraw(llvm::StringRef method) {
  using Bits = bitgen_t *;
  return llvm::StringSwitch<Draw>(method)
      .Case("standard_normal", [](Bits bits, double, double) { return normal(bits); })
      .Case("normal",
            [](Bits bits, double mean, double scale) { return mean + (scale * normal(bits)); })
      .Case("lognormal", [](Bits bits, double mean,
                            double scale) { return std::exp(mean + (scale * normal(bits))); })
      .Case("standard_exponential", [](Bits bits, double, double) { return exponential(bits); })
      .Case("exponential",
            [](Bits bits, double scale, double) { return scale * exponential(bits); })
      .Case("standard_gamma", [](Bits bits, double shape, double) { return gamma(bits, shape); })
      .Case("gamma",
            [](Bits bits, double shape, double scale) { return scale * gamma(bits, shape); })
      .Case("chisquare",
            [](Bits bits, double freedom, double) { return 2 * gamma(bits, freedom / 2); })
      .Case("beta", beta)
      .Case("standard_t", studentsT)
      .Case("standard_cauchy", cauchy)
      .Case("weibull",
            [](Bits bits, double shape, double) {
              return shape == 0 ? 0 : std::pow(exponential(bits), 1 / shape);
            })
      .Case("pareto",
            [](Bits bits, double shape, double) { return std::exp(exponential(bits) / shape) - 1; })
      .Default(nullptr);
}

} // namespace pvjit::random
