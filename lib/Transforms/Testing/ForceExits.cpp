// For tests: lets the runtime take any exit at any visit, whether or not its check fails.
#include "Transforms/FunctionPass.h"

using namespace mlir;

namespace pvjit {
namespace {

/// Its state is on the side that is not taken.
bool guardsBranch(Operation *op) {
  auto expect = dyn_cast<py::ExpectOp>(op);
  return expect && Channel(expect.getProbe()[1] % channelCount) == Channel::Branch;
}

struct ForceExits : FunctionPass<ForceExits> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ForceExits)
  static constexpr llvm::StringLiteral name = "py-force-exits";
  static constexpr llvm::StringLiteral summary =
      "Ask the runtime before each check whether to exit";

  void runOnOperation() override {
    if (py::isKernel(getOperation()))
      return;
    getOperation().walk([](Operation *op) {
      // The state of these is for what happens during them, not for running them again.
      OpOperand *state =
          op->hasTrait<py::Observable>() || isa<py::StagesOp, py::ExitOp>(op) || guardsBranch(op)
              ? nullptr
              : py::stateOperand(op);
      if (!state || !state->get().getDefiningOp<py::StateOp>())
        return;
      ImplicitLocOpBuilder builder(op->getLoc(), op);
      py::GuardOp::create(builder, py::MayContinueOp::create(builder), state->get(),
                          ExitReason::Forced);
    });
  }
};

} // namespace

std::unique_ptr<Pass> createForceExitsPass() { return std::make_unique<ForceExits>(); }

} // namespace pvjit
