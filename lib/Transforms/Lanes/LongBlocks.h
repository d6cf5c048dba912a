// Runs long blocks of a loop in a second kernel, which refills its lanes. That costs more than it
// gains where iterations are alike, so it is for the pauses after the first kernel has given up.
#pragma once

#include "Backoff.h"
#include "LaneKernel.h"

namespace pvjit {

class LongBlocks {
public:
  /// Whether the loop's work is in a `while` loop that its lanes leave at different times.
  static bool suits(const LanePlan &plan, const LaneCosts &costs);

  /// Before `range` is finished.
  LongBlocks(const Loop &loop, SafeRange &range, LaneCosts costs, bool eager);
  /// If it runs a block, it goes on to `next` with the variables and `extra`. Otherwise the builder
  /// goes on. The safe iterations are those from `begin`, of which so many are `left`.
  void attempt(Counting &at, mlir::ValueRange variables, mlir::Value begin, mlir::Value left,
               mlir::Block *next, mlir::ValueRange extra);

private:
  LanePlan plan;
  SafeRange &range;
  unsigned lanes;
  bool eager;
  std::optional<LaneKernel> kernel;
  /// Holds the number of attempts that are to be passed up.
  mlir::Value pause;
};

} // namespace pvjit
