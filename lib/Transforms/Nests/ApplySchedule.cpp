#include "ApplySchedule.h"

#include "AffineNest.h"
#include "Transforms/TransformTuning.h"

#include "mlir/Dialect/Affine/Analysis/AffineAnalysis.h"
#include "mlir/Dialect/Affine/Analysis/AffineStructures.h"
#include "mlir/Dialect/Affine/Analysis/LoopAnalysis.h"
#include "mlir/Dialect/Affine/LoopUtils.h"
#include "mlir/IR/IntegerSet.h"

using namespace mlir;
using namespace mlir::affine;

namespace pvjit {
namespace {

/// Gives each loop the bounds that the nest's iterations have once those inside it are projected
/// out.
bool fitBounds(ArrayRef<AffineForOp> loops, FlatAffineValueConstraints domain) {
  for (AffineForOp loop : llvm::reverse(loops)) {
    unsigned own = 0;
    if (!domain.findVar(loop.getInductionVar(), &own) || domain.getNumLocalVars() != 0)
      return false;
    auto [lower, upper] =
        domain.getLowerAndUpperBound(0, own, 1, domain.getNumDimVars(), {}, loop.getContext());
    if (lower.getNumResults() == 0 || upper.getNumResults() == 0)
      return false;
    SmallVector<Value> others;
    domain.getValues(0, domain.getNumDimAndSymbolVars(), &others);
    others.erase(others.begin() + own);
    SmallVector<Value> forUpper = others;
    canonicalizeMapAndOperands(&lower, &others);
    canonicalizeMapAndOperands(&upper, &forUpper);
    loop.setLowerBound(others, lower);
    loop.setUpperBound(forUpper, upper);
    domain.projectOut(loop.getInductionVar());
  }
  return true;
}

bool interchange(Block &nest, ArrayRef<unsigned> order, bool isRectangular) {
  SmallVector<AffineForOp> loops = loopsOf(nest);
  FlatAffineValueConstraints domain;
  if (auto all = llvm::to_vector_of<Operation *>(loops); failed(getIndexSet(all, &domain)))
    return false;
  SmallVector<unsigned> levels(order.size());
  for (auto [level, loop] : llvm::enumerate(order))
    levels[loop] = level;
  permuteLoops(loops, levels);
  return isRectangular || fitBounds(loopsOf(nest), domain);
}

bool jam(AffineForOp loop, unsigned size) {
  if (getConstantTripCount(loop) || getLargestDivisorOfTripCount(loop) != 1 ||
      loop.getLowerBoundMap().getNumResults() != 1)
    return false;
  OpBuilder builder(loop);
  Value first = AffineApplyOp::create(builder, loop.getLoc(), loop.getLowerBoundMap(),
                                      loop.getLowerBoundOperands());
  if (failed(loopUnrollJamByFactor(loop, size)))
    return false;
  // MLIR takes the length not to be negative. If it is, the loop for the rest would start too soon.
  auto rest = cast<AffineForOp>(loop->getNextNode());
  builder.setInsertionPoint(rest);
  SmallVector<Value> starts = {first, AffineApplyOp::create(builder, loop.getLoc(),
                                                            rest.getLowerBoundMap(),
                                                            rest.getLowerBoundOperands())};
  AffineMap later = builder.getMultiDimIdentityMap(2);
  fullyComposeAffineMapAndOperands(&later, &starts);
  canonicalizeMapAndOperands(&later, &starts);
  rest.setLowerBound(starts, later);
  for (AffineApplyOp unused : llvm::make_early_inc_range(loop->getBlock()->getOps<AffineApplyOp>()))
    if (unused.use_empty())
      unused.erase();
  return true;
}

/// Makes each jammed row of the inner loop lag behind the one before.
void skewRows(AffineForOp inner, int64_t skew) {
  ImplicitLocOpBuilder builder(inner.getLoc(), inner);
  Value lower =
            AffineMaxOp::create(builder, inner.getLowerBoundMap(), inner.getLowerBoundOperands()),
        upper =
            AffineMinOp::create(builder, inner.getUpperBoundMap(), inner.getUpperBoundOperands());
  AffineExpr column, from, to;
  bindDims(builder.getContext(), column, from, to);
  IntegerSet isInRow = IntegerSet::get(3, 0, {column - from, to - column - 1}, {false, false});
  auto rows =
      llvm::filter_to_vector(llvm::make_pointer_range(*inner.getBody()), AffineNest::isStatement);
  for (auto [row, statement] : llvm::enumerate(rows)) {
    builder.setInsertionPoint(statement);
    Value own = AffineApplyOp::create(builder, AffineMap::get(1, 0, column - (skew * int64_t(row))),
                                      inner.getInductionVar());
    statement->replaceUsesOfWith(inner.getInductionVar(), own);
    auto test = AffineIfOp::create(builder, isInRow, ValueRange{own, lower, upper},
                                   /*withElseRegion=*/false);
    statement->moveBefore(test.getThenBlock()->getTerminator());
  }
  inner.setUpperBound(upper, AffineMap::get(1, 0, column + (skew * int64_t(rows.size() - 1))));
}

} // namespace

bool applySchedule(const Schedule &schedule, Block &nest, bool isRectangular) {
  if (schedule.isInterchanged() && !interchange(nest, schedule.order, isRectangular))
    return false;
  SmallVector<AffineForOp> loops = loopsOf(nest);
  if (schedule.isTiled)
    return isRectangular && succeeded(tilePerfectlyNested(MutableArrayRef(loops).take_back(2),
                                                          {tuning::tileSize, tuning::tileSize}));
  if (!llvm::all_of(schedule.jams, [&](auto each) { return jam(loops[each.first], each.second); }))
    return false;
  if (schedule.isWavefront)
    skewRows(loops.back(), schedule.skew);
  return true;
}

} // namespace pvjit
