// A rough model of cycles, good enough to choose which loop of a nest gets the lanes.
#pragma once

#include "LanePlan.h"

namespace pvjit {

struct LaneCosts {
  unsigned lanes;
  /// Rough cycles for each iteration.
  double scalar;
  double vector;
  /// The part of the latter that is the scalar pass.
  double scalarPass;
  /// With fewer iterations left than this, scalar code is quicker.
  unsigned fewestIterations;
  /// Likewise for the lanes that are still busy in an inner loop.
  unsigned fewestBusy;
  /// Whether lanes leave an inner loop at different times.
  bool diverges;
};

/// For the loop as it is, in which LLVM may yet vectorise the innermost loops.
double scalarCost(const Loop &loop);
double assumedIterations(const Loop &loop);
LaneCosts estimateCosts(LanePlan &plan, unsigned vectorBytes);

} // namespace pvjit
