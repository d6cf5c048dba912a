// An object that is read from another needs no reference of its own, if nothing can die between the
// reading and its last use.
#include "Transforms/TransformTuning.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_CANCELREFERENCECOUNTS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

bool mayFree(Operation *op) {
  // On 3.11 the cycle collector may run wherever a container is allocated.
  if (auto box = dyn_cast<py::BoxOp>(op))
    return py::anyPart(box.getInput().getType(),
                       llvm::IsaPred<py::TupleType, py::LazyType, py::ArrayType>);
  return isa<py::PollOp, py::ReleaseOp, py::MaterializeOp>(op) ||
         (py::isSlow(op) && !isa<py::AssumeOp, py::ObserveOp>(op));
}

bool givesAway(Operation *op, Value value) {
  return (op->hasTrait<OpTrait::IsTerminator>() || isa<py::RetainOp>(op)) &&
         llvm::is_contained(op->getOperands(), value);
}

bool cancel(py::RetainOp retain) {
  Value value = retain.getInput();
  SmallVector<Operation *> releases, pending = {retain->getNextNode()};
  llvm::SmallPtrSet<Block *, 8> seen;
  for (unsigned count = 0; !pending.empty(); ++count) {
    Operation *op = pending.pop_back_val();
    if (isa<py::ReleaseOp>(op) && op->getOperand(0) == value) {
      releases.push_back(op);
      continue;
    }
    if (count == tuning::operationsWithoutCount || mayFree(op) || givesAway(op, value))
      return false;
    if (Operation *next = op->getNextNode())
      pending.push_back(next);
    for (Block *successor : op->getSuccessors())
      if (seen.insert(successor).second)
        pending.push_back(&successor->front());
  }
  retain.erase();
  for (Operation *release : releases)
    release->erase();
  for (Operation *user : llvm::to_vector(value.getUsers()))
    if (auto state = dyn_cast<py::StateOp>(user))
      state.getOwnedMutable().assign(
          llvm::filter_to_vector(state.getOwned(), [&](Value owned) { return owned != value; }));
  return true;
}

struct CancelReferenceCounts : impl::CancelReferenceCountsBase<CancelReferenceCounts> {
  void runOnOperation() override {
    auto retains =
        llvm::filter_to_vector(getOperation().getOps<py::RetainOp>(), [](py::RetainOp retain) {
          Operation *source = retain.getInput().getDefiningOp();
          return source && source == retain->getPrevNode() && py::borrows(source) &&
                 !py::sharesOperands(source);
        });
    // Each release that goes may clear the way for another.
    for (size_t before = 0; before != retains.size();) {
      before = retains.size();
      llvm::erase_if(retains, cancel);
    }
  }
};

} // namespace

} // namespace pvjit
