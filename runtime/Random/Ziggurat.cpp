#include "NumPySource.h"

#include "Ziggurat.h"

namespace pvjit::random {
namespace {

/// A bit generator that gives one word first, and then goes on with another generator.
struct Prefixed {
  Prefixed(uint64_t first, bitgen_t *rest) : first(first), rest(rest) {}

  static Prefixed &of(void *state) { return *static_cast<Prefixed *>(state); }
  static uint64_t nextWord(void *state) {
    Prefixed &own = of(state);
    return own.draws++ == 0 ? own.first : own.rest->next_uint64(own.rest->state);
  }
  static double nextDouble(void *state) {
    Prefixed &own = of(state);
    ++own.draws;
    return own.rest->next_double(own.rest->state);
  }

  uint64_t first;
  bitgen_t *rest;
  unsigned draws = 0;
  bitgen_t bits{this, nextWord, nullptr, nextDouble, nullptr};
};

/// With these numbers any draw ends at once.
bitgen_t steady{nullptr, [](void *) { return uint64_t(2); }, nullptr, [](void *) { return 0.5; },
                nullptr};

} // namespace

const Ziggurat *Ziggurat::learn() {
  static Ziggurat learnt;
  static const bool isRight = [] {
    learnt.original =
        reinterpret_cast<double (*)(bitgen_t *)>(exportedFunction("random_standard_normal"));
    for (uint64_t layer = 0; learnt.original && layer < learnt.layers.size(); ++layer)
      learnt.measure(layer);
    return learnt.original && learnt.agreesWithNumPy();
  }();
  return isRight ? &learnt : nullptr;
}

double Ziggurat::finish(bitgen_t *bits, uint64_t first) const {
  Prefixed again(first, bits);
  return original(&again.bits);
}

void Ziggurat::measure(uint64_t layer) {
  uint64_t limit = 0;
  for (uint64_t bit = largestMagnitude / 2 + 1; bit != 0; bit /= 2) {
    Prefixed trial(layer | ((limit + bit - 1) << 9), &steady);
    original(&trial.bits);
    limit += trial.draws == 1 ? bit : 0;
  }
  layers[layer] = {limit, finish(&steady, layer | (1 << 9))};
}

/// This also shows whether NumPy was built to fuse the sum and the product of `normal`.
bool Ziggurat::agreesWithNumPy() const {
  auto *scaled =
      reinterpret_cast<double (*)(bitgen_t *, double, double)>(exportedFunction("random_normal"));
  constexpr uint64_t trials = 1024, oddStep = 0x9E3779B97F4A7C15;
  for (uint64_t trial = 1; scaled && trial <= trials; ++trial) {
    Prefixed ours(trial * oddStep, &steady), theirs(trial * oddStep, &steady);
    if (0.1 + (0.7 * draw(&ours.bits)) != scaled(&theirs.bits, 0.1, 0.7) ||
        ours.draws != theirs.draws)
      return false;
  }
  return scaled != nullptr;
}

} // namespace pvjit::random
