// A draft is code on objects that LLVM does not optimise, because it may soon be outdated. It
// counts its calls and the turns of its loops, so that the runtime can tell when it has lasted.
// Only a draft, or a first version, goes on noting which way its branches go.

#include "Transforms/FunctionPass.h"

using namespace mlir;

namespace pvjit {
namespace {

struct SettleProbes : FunctionPass<SettleProbes> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SettleProbes)
  static constexpr llvm::StringLiteral name = "py-settle-probes";
  static constexpr llvm::StringLiteral summary =
      "Count a draft's turns, or drop the probes on branches";

  explicit SettleProbes(bool isDraft) : isDraft(isDraft) {}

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

  bool isDraft;
};

} // namespace

std::unique_ptr<Pass> createSettleProbesPass(bool isDraft) {
  return std::make_unique<SettleProbes>(isDraft);
}

} // namespace pvjit
