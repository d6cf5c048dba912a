// Unrolls loops of a small constant length, such as those over three coordinates. The loop around
// one is then innermost, and each of its stores has an element of its own.
#include "Transforms/TransformTuning.h"
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_UNROLLLOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

/// Replaces the position with a constant.
void fixPosition(BlockArgument position, int64_t value) {
  ImplicitLocOpBuilder builder =
      ImplicitLocOpBuilder::atBlockBegin(position.getLoc(), position.getOwner());
  position.replaceAllUsesWith(
      py::ConstantOp::create(builder, position.getType(), builder.getI64IntegerAttr(value)));
}

bool unroll(const Loop &loop) {
  int64_t length =
      loop.test && loop.inner.empty() ? py::constantInt64(loop.length()).value_or(0) : 0;
  SmallVector<Operation *> operations = loop.operations();
  if (length <= 0 || !loop.startsAtZero() || length > tuning::unrolledIterations ||
      length * int64_t(operations.size()) > tuning::unrolledOperations ||
      llvm::any_of(operations,
                   [](Operation *op) { return py::needsGil(op) && !isa<py::CallOp>(op); }))
    return false;
  Blocks region = loop.blocksWithTails();
  if (region.empty())
    return false;

  loop.remark("unrolled");
  // The poll before a recursive call is the only one that the recursion has.
  for (Operation *poll : llvm::filter_to_vector(operations, llvm::IsaPred<py::PollOp>))
    if (!isa<py::CanRecurseOp>(poll->getNextNode()))
      poll->erase();
  for (int64_t position = 0; position < length; ++position) {
    IRMapping copies;
    cloneBlocks(region, loop.header, copies);
    Block *copy = copies.lookup(loop.header);
    auto backEdges = llvm::to_vector(llvm::make_pointer_range(copy->getUses()));
    for (BlockOperand &edge : llvm::make_early_inc_range(loop.header->getUses()))
      if (!loop.blocks.contains(edge.getOwner()->getBlock()))
        edge.set(copy);
    for (BlockOperand *edge : backEdges)
      edge->set(loop.header);
    fixPosition(cast<BlockArgument>(copies.lookup(loop.position())), position);
    takeSide(copy, 0);
  }
  takeSide(loop.header, 1);
  return true;
}

struct UnrollLoops : impl::UnrollLoopsBase<UnrollLoops> {
  void runOnOperation() override {
    // The second round takes the loop around one, as over the rows of a small window.
    bool changed = true;
    for (unsigned round = 0; changed && round < 2; ++round) {
      changed = false;
      forEachLoop(findLoops(getOperation()), [&](const Loop &loop) { changed |= unroll(loop); });
      if (changed)
        removeDeadCode(getOperation());
    }
  }
};

} // namespace

} // namespace pvjit
