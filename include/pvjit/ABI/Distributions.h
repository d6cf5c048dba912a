// The distributions that native code draws from. The frontend makes a builtin of each row, and the
// runtime a routine of the same name.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <array>
#include <limits>

namespace pvjit {

/// The class whose method is called. A module's functions are the methods of a hidden instance.
enum class RandomSource : uint8_t { Generator, RandomState, Random };
constexpr const char *randomSourceNames[] = {"Generator", "RandomState", "Random"};

struct Distribution {
  /// The values for which a draw is made natively. They are finite, and NumPy accepts them all.
  enum Domain : uint8_t { Any, NotNegative, Positive, Probability, Rate };
  static constexpr double required = std::numeric_limits<double>::quiet_NaN();
  struct Parameter {
    Domain domain = Any;
    double fallback = required;
  };

  llvm::StringLiteral method;
  /// Its parameters' names, separated by spaces. NumPy's are followed by `size`.
  llvm::StringLiteral keywords;
  unsigned arity;
  std::array<Parameter, 2> parameters;
  /// Whether RandomState draws from it natively too.
  bool hasLegacyForm = true;
  bool isDiscrete = false;
};

namespace distributions {

using enum Distribution::Domain;
constexpr Distribution::Parameter location{Any, 0}, scale{NotNegative, 1}, positive{Positive},
    notNegative{NotNegative};

constexpr Distribution ofNumPy[] = {
    {"random", "size", 0},
    {"standard_normal", "size", 0},
    {"uniform", "low high size", 2, {location, {Any, 1}}},
    {"normal", "loc scale size", 2, {location, scale}},
    {"standard_exponential", "size", 0},
    {"exponential", "scale size", 1, {scale}},
    {"lognormal", "mean sigma size", 2, {location, scale}},
    {"standard_gamma", "shape size", 1, {notNegative}},
    {"gamma", "shape scale size", 2, {notNegative, scale}},
    {"beta", "a b size", 2, {positive, positive}},
    {"chisquare", "df size", 1, {positive}},
    {"standard_t", "df size", 1, {positive}},
    {"standard_cauchy", "size", 0},
    {"weibull", "a size", 1, {notNegative}},
    {"pareto", "a size", 1, {positive}},
    {"laplace", "loc scale size", 2, {location, scale}},
    {"logistic", "loc scale size", 2, {location, scale}},
    {"gumbel", "loc scale size", 2, {location, scale}},
    {"rayleigh", "scale size", 1, {scale}, false},
    {"wald", "mean scale size", 2, {positive, positive}, false},
    {"vonmises", "mu kappa size", 2, {{{Any}, notNegative}}, false},
    {"poisson", "lam size", 1, {{{Rate, 1}}}, true, true},
    {"geometric", "p size", 1, {{{Probability}}}, false, true},
};
constexpr size_t uniform = 0, standardNormal = 1, uniformBetween = 2, normal = 3;

/// Python's `random` checks nothing, so the runtime declines wherever it would raise.
constexpr Distribution ofPython[] = {
    {"random", "", 0},
    {"uniform", "a b", 2},
    {"gauss", "mu sigma", 2, {location, {Any, 1}}},
    {"normalvariate", "mu sigma", 2, {location, {Any, 1}}},
    {"lognormvariate", "mu sigma", 2},
    {"expovariate", "lambd", 1},
};

} // namespace distributions

} // namespace pvjit
