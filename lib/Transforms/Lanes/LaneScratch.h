// A kernel's private arrays and rows. The lanes' elements for one index lie side by side, so that
// lanes that are in step use whole vectors.
#pragma once

#include "LanePlan.h"
#include "Transforms/Kernel.h"

namespace pvjit {

class LaneScratch {
public:
  LaneScratch(LanePlan &plan, Kernel &kernel) : plan(plan), kernel(kernel) {}

  /// At the start of the kernel. `atFirstLane` computes a value whose slope is known.
  void open(SafeRange &range, llvm::function_ref<mlir::Value(mlir::Value)> atFirstLane);
  /// Copies a load or a store of scratch memory. False for any other op.
  bool copyAccess(mlir::Operation *op);
  /// Once every check has passed.
  void commit();

private:
  struct Copy {
    /// The index of the first element that it has.
    mlir::Value start;
    mlir::Value scratch;
    /// What each store covers for all the lanes, in the array and in the copy.
    llvm::SmallVector<std::pair<mlir::Value, mlir::Value>> written;
  };

  Copy openRow(const LaneRow &row, SafeRange &range,
               llvm::function_ref<mlir::Value(mlir::Value)> atFirstLane);
  mlir::Value compute(BinaryKind kind, mlir::Value a, mlir::Value b);
  /// This lane's view of a scratch array.
  mlir::Value ownPartOf(mlir::Value array);

  LanePlan &plan;
  Kernel &kernel;
  /// One for each of the plan's rows.
  llvm::SmallVector<Copy> copies;
};

} // namespace pvjit
