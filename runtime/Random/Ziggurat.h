// A Generator's normal deviates, without the branch on their sign that NumPy mispredicts.
#pragma once

#include <numpy/random/bitgen.h>

#include <array>
#include <bit>
#include <cstdint>

namespace pvjit::random {

/// One word gives a layer, a sign and a magnitude. If the magnitude is within the layer's limit, as
/// 99 in 100 are, that is the draw. NumPy's own function does the rest.
class Ziggurat {
public:
  /// NumPy exports no tables, so they are found by trying its function. Null if that turns out to
  /// work in another way.
  static const Ziggurat *learn();

  double draw(bitgen_t *bits) const {
    uint64_t word = bits->next_uint64(bits->state), magnitude = (word >> 9) & largestMagnitude;
    const Layer &layer = layers[word & 0xff];
    if (magnitude >= layer.limit) [[unlikely]]
      return finish(bits, word);
    double deviate = double(int64_t(magnitude)) * layer.width;
    return std::bit_cast<double>(std::bit_cast<uint64_t>(deviate) ^ ((word >> 8) << 63));
  }

private:
  static constexpr uint64_t largestMagnitude = (uint64_t(1) << 52) - 1;
  struct Layer {
    uint64_t limit;
    double width;
  };

  double finish(bitgen_t *bits, uint64_t first) const;
  void measure(uint64_t layer);
  bool agreesWithNumPy() const;

  double (*original)(bitgen_t *) = nullptr;
  std::array<Layer, 256> layers{};
};

} // namespace pvjit::random
