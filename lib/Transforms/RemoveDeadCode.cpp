// Stands in for canonicalisation, which would merge tuples that Python can tell apart.
#include "FunctionPass.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

namespace pvjit {
namespace {

struct RemoveDeadCode : FunctionPass<RemoveDeadCode> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RemoveDeadCode)
  static constexpr llvm::StringLiteral name = "py-remove-dead-code";
  static constexpr llvm::StringLiteral summary = "Remove unused blocks, ops and block arguments";

  void runOnOperation() override { removeDeadCode(getOperation()); }
};

} // namespace

void removeDeadCode(mlir::func::FuncOp function) {
  mlir::IRRewriter rewriter(function.getContext());
  (void)mlir::eraseUnreachableBlocks(rewriter, function->getRegions());
  (void)mlir::runRegionDCE(rewriter, function->getRegions());
}

std::unique_ptr<mlir::Pass> createRemoveDeadCodePass() {
  return std::make_unique<RemoveDeadCode>();
}

} // namespace pvjit
