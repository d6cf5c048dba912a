// The routines that draw from a random.Random, operation for operation as its methods do. Each
// checks all that it has to before its first draw.
#include "Routines/Routines.h"
#include "Twister.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

#include <numbers>

namespace pvjit::routines {
namespace {

using random::Twister;

/// Apart, so that the compiler does not make one call of `sincos` from the two.
[[gnu::noinline]] double sine(double angle) { return std::sin(angle); }

/// The method of Kinderman and Monahan. No deviate is beyond 12.2: it is accepted only if its
/// square is at most -4 ln(2**-53).
double ratioOfUniforms(Twister &twister) {
  while (true) {
    double first = twister.real(), second = 1 - twister.real();
    double deviate = random::ratioOfUniformsBound() * (first - 0.5) / second;
    if (deviate * deviate / 4 <= -std::log(second))
      return deviate;
  }
}

bool real(Twister &twister, double /*unused*/, double /*unused*/, double *result) {
  *result = twister.real();
  return true;
}

bool uniform(Twister &twister, double low, double high, double *result) {
  *result = low + ((high - low) * twister.real());
  return true;
}

/// The method of Box and Muller, which gives two at a time.
bool gauss(Twister &twister, double mean, double scale, double *result) {
  PyObject *&kept = *Twister::nextGauss;
  double deviate = 0;
  if (PyFloat_CheckExact(kept)) {
    deviate = PyFloat_AS_DOUBLE(kept);
    pvjitRelease(std::exchange(kept, Py_NewRef(Py_None)));
  } else if (kept == Py_None) {
    double angle = twister.real() * (2 * std::numbers::pi);
    double radius = std::sqrt(-2 * std::log(1 - twister.real()));
    deviate = std::cos(angle) * radius;
    pvjitRelease(std::exchange(kept, pvjitBoxFloat(sine(angle) * radius)));
  } else {
    return false;
  }
  *result = mean + (deviate * scale);
  return true;
}

bool normal(Twister &twister, double mean, double scale, double *result) {
  *result = mean + (ratioOfUniforms(twister) * scale);
  return true;
}

bool logNormal(Twister &twister, double mean, double scale, double *result) {
  // `math.exp` raises beyond 709.78.
  if (!(mean + (13 * std::abs(scale)) < 709))
    return false;
  *result = std::exp(mean + (ratioOfUniforms(twister) * scale));
  return true;
}

bool exponential(Twister &twister, double rate, double /*unused*/, double *result) {
  if (rate != 0)
    *result = -std::log(1 - twister.real()) / rate;
  return rate != 0;
}

template <bool (*Draw)(Twister &, double, double, double *)>
bool drawReal(Context /*context*/, PyObject *source, double first, double second, double *result) {
  Twister *twister = Twister::of(source);
  return twister && std::isfinite(first) && std::isfinite(second) &&
         Draw(*twister, first, second, result);
}

bool drawBits(Context /*context*/, PyObject *source, int64_t count, uint64_t *result) {
  Twister *twister = count > 0 && count <= 64 ? Twister::of(source) : nullptr;
  if (twister)
    *result = twister->bits(count);
  return twister != nullptr;
}

bool drawBelow(Context /*context*/, PyObject *source, int64_t limit, uint64_t *result) {
  Twister *twister = limit > 0 ? Twister::of(source) : nullptr;
  if (twister)
    *result = twister->below(limit);
  return twister != nullptr;
}

bool shuffleList(Context /*context*/, PyObject *source, PyObject *list) {
  Twister *twister = Twister::of(source);
  PyObject **items = PySequence_Fast_ITEMS(list);
  for (Py_ssize_t last = PyList_GET_SIZE(list) - 1; twister && last > 0; --last)
    std::swap(items[last], items[twister->below(last + 1)]);
  return twister != nullptr;
}

bool isPlainTwister(Context /*context*/, PyObject *source) {
  return Twister::of(source) != nullptr;
}

} // namespace

Symbols pythonRandomRoutines() {
  static const HelperSymbol symbols[] = {{"Random.random", drawReal<real>},
                                         {"Random.uniform", drawReal<uniform>},
                                         {"Random.gauss", drawReal<gauss>},
                                         {"Random.normalvariate", drawReal<normal>},
                                         {"Random.lognormvariate", drawReal<logNormal>},
                                         {"Random.expovariate", drawReal<exponential>},
                                         {"isPlainTwister", isPlainTwister},
                                         {"drawBits", drawBits},
                                         {"drawBelow", drawBelow},
                                         {"shuffleList", shuffleList}};
  return symbols;
}

} // namespace pvjit::routines
