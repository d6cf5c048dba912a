// Marks each division of integers by a value that does not change in its loop. The lowering divides
// once where that value is made, and multiplies in the loop.
#include "Transforms/FunctionPass.h"
#include "pvjit/Analysis/Loop.h"

using namespace mlir;

namespace pvjit {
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

struct PrepareDivisors : FunctionPass<PrepareDivisors> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PrepareDivisors)
  static constexpr llvm::StringLiteral name = "py-prepare-divisors";
  static constexpr llvm::StringLiteral summary = "Divide by an invariant integer by multiplying";

  void runOnOperation() override { forEachLoop(findLoops(getOperation()), markDivisions); }
};

} // namespace

std::unique_ptr<Pass> createPrepareDivisorsPass() { return std::make_unique<PrepareDivisors>(); }

} // namespace pvjit
