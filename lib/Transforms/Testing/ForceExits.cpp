// For tests: lets the runtime take any exit at any visit, whether or not its check fails.
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_FORCEEXITS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

/// Its state is on the side that is not taken.
bool guardsBranch(Operation *op) {
  auto expect = dyn_cast<py::ExpectOp>(op);
  return expect && Channel(expect.getProbe()[1] % channelCount) == Channel::Branch;
}

/// Its state is for what happens while it runs, and not for running it again.
bool isUnderWay(Operation *op) {
  auto primitive = dyn_cast<py::PrimitiveOp>(op);
  return py::isObservable(op) || isa<py::StagesOp>(op) || (primitive && primitive.showsFrames());
}

struct ForceExits : impl::ForceExitsBase<ForceExits> {
  void runOnOperation() override {
    if (py::isKernel(getOperation()))
      return;
    getOperation().walk([](Operation *op) {
      OpOperand *state = isUnderWay(op) || isa<py::ExitOp>(op) || guardsBranch(op)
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

} // namespace pvjit
