// Lets threads run a kernel on blocks that the loop has not reached. Its scalar pass still takes
// their results in order, so a sum of floats keeps its bits.
#pragma once

#include "Backoff.h"
#include "LaneKernel.h"

namespace pvjit {

class RunAhead {
public:
  /// Whether it is right, and the kernel is most of the work.
  static bool suits(const LanePlan &plan, const LaneCosts &costs, bool eager);

  /// Emits before the loop what has to be reset there.
  RunAhead(const Loop &loop, Counting &at, mlir::Value begin, mlir::Value end, double cycles);
  /// Goes on to `filled` if the buffer has the block's results. Otherwise the builder goes on.
  void ask(Counting &at, const LaneKernel &kernel, mlir::Value position, py::BufferOp buffer,
           mlir::Block *filled);

private:
  const Loop &loop;
  mlir::Value end;
  /// Holds the last outcome of the py.ahead.
  mlir::Value state;
};

} // namespace pvjit
