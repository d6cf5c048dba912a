// An exit runs the code again from its state, so no effect may lie on any path between the two.
#include "pvjit/Dialect/Effects.h"

using namespace mlir;

namespace pvjit::py {
namespace {

/// An effect from which the user can be reached without passing the state again, or null.
/// `visited` are ops that are known to have none before them.
Operation *findEffect(Operation *state, Operation *user, DenseSet<Operation *> &visited) {
  SmallVector<Operation *> pending;
  auto addPredecessors = [&](Operation *op) {
    if (Operation *previous = op->getPrevNode())
      pending.push_back(previous);
    else
      for (Block *block : op->getBlock()->getPredecessors())
        pending.push_back(&block->back());
  };
  for (addPredecessors(user); !pending.empty();) {
    Operation *op = pending.pop_back_val();
    if (op == state || !visited.insert(op).second)
      continue;
    if (isObservable(op))
      return op;
    addPredecessors(op);
  }
  return nullptr;
}

} // namespace

LogicalResult StateOp::verify() {
  if (getFrames().empty() || getFrames().size() % 4 != 0)
    return emitOpError("needs four numbers for each frame");
  size_t slotCount = 0;
  for (const FrameLayout &frame : llvm::concat<FrameLayout>(getFrameLayouts(), getWaitingLayouts()))
    slotCount += frame.localCount + frame.stackCount;
  if (slotCount != getSlots().size())
    return emitOpError("needs a slot for each local and stack entry");
  if (llvm::any_of(getSlots(), [&](int slot) { return slot >= int(getValues().size()); }))
    return emitOpError("has a slot with no value");

  DenseSet<Operation *> visited;
  for (Operation *user : getResult().getUsers())
    if (Operation *effect = showsFrames(user) ? nullptr : findEffect(*this, user, visited)) {
      InFlightDiagnostic error = user->emitOpError("would repeat an effect that follows its state");
      error.attachNote(effect->getLoc()) << "the effect is " << effect->getName();
      return error;
    }
  return success();
}

} // namespace pvjit::py
