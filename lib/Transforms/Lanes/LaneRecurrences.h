// The start of a kernel with recurrences: a loop that is the same in all lanes, and leaves each
// lane the values of its iteration.
#pragma once

#include "LanePlan.h"
#include "Transforms/Kernel.h"

namespace pvjit {

class LaneRecurrences {
public:
  LaneRecurrences(LanePlan &plan, Kernel &kernel) : plan(plan), kernel(kernel) {}

  /// `linearAt` computes a value whose slope is known, at a position.
  void run(llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> linearAt);
  /// Once the rest of the kernel has been written.
  void dropUnused();

private:
  LanePlan &plan;
  Kernel &kernel;
  /// Each value as it is stored, and as a lane reads it.
  llvm::SmallVector<std::pair<py::RecordOp, py::RecordedOp>> passedOn;
};

} // namespace pvjit
