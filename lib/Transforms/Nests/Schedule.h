// The order in which a band's body is to run.
#pragma once

#include "Band.h"

namespace pvjit {

struct Dependence;

/// The levels count from the outermost loop, after the interchange.
struct Schedule {
  /// The band's loop at each level.
  llvm::SmallVector<unsigned> order;
  /// Whether the innermost two levels are tiled.
  bool isTiled = false;
  /// Levels, innermost first, each with how many of its iterations are jammed.
  llvm::SmallVector<std::pair<unsigned, unsigned>> jams;
  /// Whether each jammed row lags behind the one before, and by how much.
  bool isWavefront = false;
  int64_t skew = 0;

  bool isInterchanged() const { return !llvm::is_sorted(order); }
  bool movesOutermost() const;
  /// Whether it keeps the dependences. A wavefront is given the skew that does.
  bool settle(llvm::ArrayRef<Dependence> dependences);
  llvm::SmallVector<llvm::StringRef> remarks() const;
};

/// Those that would suit the way in which the body walks its arrays, best first.
std::vector<Schedule> proposeSchedules(const Band &band);

} // namespace pvjit
