// Reductions of flat blocks, each in the order that NumPy's own loop has.
#pragma once

#include "pvjit/ABI/Enums.h"

#include <cstdint>

namespace pvjit {

struct Combiner {
  Reduction kind;
  DType dtype;

  /// Reduces each row of a block to one element of `results`. Unless it `starts` them, it takes in
  /// what they hold. These return false if zeros of both signs tie for an extreme.
  bool alongRows(const char *block, int64_t rows, int64_t length, char *results, bool starts) const;
  /// Likewise for each column.
  bool downColumns(const char *block, int64_t rows, int64_t length, char *results,
                   bool starts) const;
};

/// Pairwise summation splits more elements than this in two.
constexpr int64_t pairwiseLeaf = 128;
constexpr int64_t pairwiseHalf(int64_t count) { return count / 2 / 8 * 8; }
/// Of no more floats than that.
template <typename Real>
Real sumOfLeaf(const Real *terms, int64_t count);

} // namespace pvjit
