// Stands in for canonicalisation, which would merge tuples that Python can tell apart.
#include "pvjit/Transforms/Passes.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

namespace pvjit {

#define GEN_PASS_DEF_REMOVEDEADCODE
#include "pvjit/Transforms/Passes.h.inc"

namespace {

struct RemoveDeadCode : impl::RemoveDeadCodeBase<RemoveDeadCode> {
  void runOnOperation() override { removeDeadCode(getOperation()); }
};

} // namespace

void removeDeadCode(mlir::func::FuncOp function) {
  mlir::IRRewriter rewriter(function.getContext());
  (void)mlir::eraseUnreachableBlocks(rewriter, function->getRegions());
  (void)mlir::runRegionDCE(rewriter, function->getRegions());
}

} // namespace pvjit
