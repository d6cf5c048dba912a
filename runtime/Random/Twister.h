// The Mersenne Twister inside a random.Random.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include <array>
#include <bit>
#include <cmath>

namespace pvjit::random {

/// The module's NV_MAGICCONST.
inline double ratioOfUniformsBound() { return 4 * std::exp(-0.5) / std::sqrt(2.0); }

/// Laid out as an instance of CPython's `_random.Random`.
class Twister {
public:
  /// Null unless the source is a plain Random, whose class and module are as they were written.
  static Twister *of(PyObject *source);
  /// Where the last source that `of` accepted keeps its `gauss_next`.
  static PyObject **nextGauss;

  /// As `random()`.
  double real() {
    uint32_t high = next() >> 5, low = next() >> 6;
    return ((double(high) * 0x1p26) + double(low)) * 0x1p-53;
  }

  /// As `getrandbits`, for 1 to 64 of them.
  uint64_t bits(unsigned count) {
    if (count <= 32)
      return next() >> (32 - count);
    uint64_t low = next();
    return low | (uint64_t(next() >> (64 - count)) << 32);
  }

  /// As `_randbelow`, for a positive limit.
  uint64_t below(uint64_t limit) {
    while (true)
      if (uint64_t drawn = bits(std::bit_width(limit)); drawn < limit)
        return drawn;
  }

private:
  static constexpr int wordCount = 624;

  void renew();
  uint32_t next() {
    if (index >= wordCount)
      renew();
    uint32_t word = state[index++];
    word ^= word >> 11;
    word ^= (word << 7) & 0x9D2C5680;
    word ^= (word << 15) & 0xEFC60000;
    return word ^ (word >> 18);
  }

  [[maybe_unused]] PyObject header;
  int index;
  std::array<uint32_t, wordCount> state;
};

} // namespace pvjit::random
