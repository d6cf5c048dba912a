// Puts a plan to work. Every edge into the loop's header then goes through a block that may run a
// block of lanes first.
#pragma once

#include "LaneCosts.h"

namespace pvjit {

struct BlockOptions {
  /// Those of an iteration, if threads are to run blocks ahead.
  std::optional<double> cyclesAhead;
  bool refills = false;
  bool eager = false;
};

void runInBlocks(LanePlan &plan, const LaneCosts &costs, const BlockOptions &options);

} // namespace pvjit
