// An object that is read from another needs no reference of its own, if nothing can die between the
// reading and its last use.
#include "Transforms/FunctionPass.h"

using namespace mlir;

namespace pvjit {
namespace {

/// Longer stretches nearly always hold a call.
constexpr unsigned mostOperations = 300;

bool mayFree(Operation *op) {
  // On 3.11 the cycle collector may run wherever a container is allocated.
  if (auto box = dyn_cast<py::BoxOp>(op))
    return py::anyPart(box.getInput().getType(),
                       llvm::IsaPred<py::TupleType, py::LazyType, py::ArrayType>);
  return isa<py::PollOp, py::ReleaseOp, py::MaterializeOp>(op) ||
         (op->hasTrait<py::Slow>() && !isa<py::AssumeOp, py::ObserveOp>(op));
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
    if (count == mostOperations || mayFree(op) || givesAway(op, value))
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

struct CancelReferenceCounts : FunctionPass<CancelReferenceCounts> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CancelReferenceCounts)
  static constexpr llvm::StringLiteral name = "py-cancel-reference-counts";
  static constexpr llvm::StringLiteral summary =
      "Drop a retain and its releases if nothing can die between them";

  void runOnOperation() override {
    auto retains =
        llvm::filter_to_vector(getOperation().getOps<py::RetainOp>(), [](py::RetainOp retain) {
          Operation *source = retain.getInput().getDefiningOp();
          return source && source == retain->getPrevNode() && source->hasTrait<py::Borrows>() &&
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

std::unique_ptr<Pass> createCancelReferenceCountsPass() {
  return std::make_unique<CancelReferenceCounts>();
}

} // namespace pvjit
