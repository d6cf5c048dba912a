// Standalone code runs no Python code, and its caller keeps alive all that it reads. So it needs no
// reference counts, and no checks on what Python code may have done.
#include "pvjit/Dialect/Effects.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_MAKESTANDALONE
#include "pvjit/Transforms/Passes.h.inc"

namespace {

bool needsInterpreter(Operation *op) {
  if (auto call = dyn_cast<py::CallOp>(op))
    return call.getFramed();
  if (auto routine = dyn_cast<py::RoutineOp>(op))
    return !routine.getRoutine().starts_with("ufunc");
  return py::needsGil(op);
}

struct MakeStandalone : impl::MakeStandaloneBase<MakeStandalone> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (auto state = dyn_cast<py::StateOp>(op))
        state.getOwnedMutable().clear();
      else if (isa<py::RetainOp, py::ReleaseOp, py::AdoptOp, py::AssumeOp, py::ObserveOp,
                   py::FinaliseOp, py::CheckFramesOp, py::EndFrameOp>(op))
        op->erase();
    });
    removeDeadCode(getOperation());
    getOperation().walk([&](Operation *op) {
      if (!needsInterpreter(op))
        return WalkResult::advance();
      auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
      mlir::emitError(UnknownLoc::get(op->getContext()))
          << "line " << (place ? place.getLine() : 0) << " makes or uses objects";
      signalPassFailure();
      return WalkResult::interrupt();
    });
  }
};

} // namespace

} // namespace pvjit
