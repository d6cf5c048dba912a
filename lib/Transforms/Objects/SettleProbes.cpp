// A draft is code on objects that LLVM does not optimise, because it may soon be outdated. It
// counts its calls and the turns of its loops, so that the runtime can tell when it has lasted.
// Only a draft, or a first version, goes on noting which way its branches go.

#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_SETTLEPROBES
#include "pvjit/Transforms/Passes.h.inc"

namespace {

struct SettleProbes : impl::SettleProbesBase<SettleProbes> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!isDraft) {
      for (py::ObserveOp probe : llvm::make_early_inc_range(function.getOps<py::ObserveOp>()))
        if (Channel(probe.getProbe()[1] % channelCount) == Channel::Branch)
          probe.erase();
      return;
    }
    countBefore(function.front().getTerminator());
    for (py::PollOp poll : function.getOps<py::PollOp>())
      countBefore(poll);
  }

  static void countBefore(Operation *op) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    py::ObserveOp::create(builder, ArrayRef<int32_t>{RootFunctionId, probeOf(0, Channel::Turn)},
                          ValueRange());
  }
};

} // namespace

} // namespace pvjit
