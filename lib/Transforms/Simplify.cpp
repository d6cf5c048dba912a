// MLIR's own folding and elimination of common subexpressions. Arithmetic gains nothing from them
// that LLVM would not find, so only code that calls primitives pays for them.
#include "pvjit/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_SIMPLIFY
#include "pvjit/Transforms/Passes.h.inc"

namespace {

struct Simplify : impl::SimplifyBase<Simplify> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getOps<py::PrimitiveOp>().empty())
      return;
    // Equal constants may stand for different objects, and the loop passes rely on the blocks.
    auto config = GreedyRewriteConfig()
                      .enableConstantCSE(false)
                      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
                      .setUseTopDownTraversal()
                      .setMaxIterations(1);
    (void)applyPatternsGreedily(function, FrozenRewritePatternSet(), config);
    IRRewriter rewriter(&getContext());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(), function);
  }
};

} // namespace

} // namespace pvjit
