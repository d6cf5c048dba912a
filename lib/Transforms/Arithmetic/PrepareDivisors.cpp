// Marks each division of integers by a value that does not change in its loop. The lowering divides
// once where that value is made, and multiplies in the loop.
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_PREPAREDIVISORS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

/// Not one under a condition, which might never pay back the first.
void markDivisions(const Loop &loop) {
  for (Operation *op : loop.operations()) {
    auto division = dyn_cast<py::BinaryOp>(op);
    if (division && isa<py::IntType>(division.getType()) &&
        !loop.conditional.contains(op->getBlock()) &&
        (division.getKind() == BinaryKind::FloorDiv || division.getKind() == BinaryKind::Mod) &&
        !loop.defines(division.getRhs()) && !py::constantInt(division.getRhs()))
      op->setAttr(invariantDivisorAttribute, UnitAttr::get(op->getContext()));
  }
}

struct PrepareDivisors : impl::PrepareDivisorsBase<PrepareDivisors> {
  void runOnOperation() override { forEachLoop(findLoops(getOperation()), markDivisions); }
};

} // namespace

} // namespace pvjit
