// A hot version does not go on noting which way its branches go: that would cost more than pruning
// a few more of them could gain.
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_DROPBRANCHPROBES
#include "pvjit/Transforms/Passes.h.inc"

namespace {

struct DropBranchProbes : impl::DropBranchProbesBase<DropBranchProbes> {
  void runOnOperation() override {
    for (py::ObserveOp probe : llvm::make_early_inc_range(getOperation().getOps<py::ObserveOp>()))
      if (Channel(probe.getProbe()[1] % channelCount) == Channel::Branch)
        probe.erase();
  }
};

} // namespace
} // namespace pvjit
