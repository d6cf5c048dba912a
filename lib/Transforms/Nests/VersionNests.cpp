// Gives a loop of innermost loops a fast copy as a whole. Short inner loops then need no tests of
// their own, and a copy with no check left may be reordered. A deeper nest gets one only for that.
#include "ReorderNests.h"
#include "Transforms/Loops/FastCopy.h"
#include "pvjit/Analysis/NestRange.h"
#include "pvjit/Transforms/Passes.h"

#include "Transforms/TransformTuning.h"
#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SharedMemory.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_VERSIONNESTS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

bool allInside(const Loop &loop, function_ref<bool(const Loop &)> holds) {
  return llvm::all_of(loop.inner,
                      [&](const Loop &inner) { return holds(inner) && allInside(inner, holds); });
}

bool isDeep(const Loop &loop) {
  return llvm::any_of(loop.inner, [](const Loop &inner) { return !inner.inner.empty(); });
}

/// The most operations that an iteration runs.
Value workOf(const Loop &loop, NestRange &nest, SafeRange &range) {
  using enum BinaryKind;
  Value work = range.constant(int64_t(loop.operations().size()));
  for (const Loop &inner : loop.inner) {
    Value run =
        range.pick(Comparison::Gt, nest.longestRun(inner, range), range.toInt64(range.constant(0)));
    work = range.binary(Add, work, range.binary(Mul, run, workOf(inner, nest, range)));
  }
  return work;
}

bool isPlainNest(const Loop &loop) {
  SmallVector<Operation *> operations = loop.operations();
  return loop.test && !loop.inner.empty() && operations.size() <= tuning::versionedNestOperations &&
         allInside(loop, [](const Loop &inner) { return bool(inner.test); }) &&
         llvm::none_of(operations, [](Operation *op) {
           return py::needsGil(op) || isWatched(op) || isa<py::SpeculateOp, py::ParallelOp>(op);
         });
}

void version(const Loop &loop, bool keepsGil) {
  using enum BinaryKind;
  Slopes slopes(loop);
  NestRange nest(loop, slopes);
  if (keepsGil && !isDeep(loop))
    nest.allowIndexArrays();
  Blocks region = loop.blocksWithTails();
  if (region.empty() || !slopes.isInvariant(loop.length()) ||
      !allInside(loop, [&](const Loop &inner) { return nest.canBound(inner); }))
    return;
  llvm::SetVector<Operation *> checks = nest.coverableChecks();
  // If an index check would remain, leave the nest alone. Versioning each inner loop can split off
  // its borders.
  if (llvm::any_of(loop.inner, [&](const Loop &inner) {
        return llvm::any_of(inner.operations(), [&](Operation *op) {
          return isa<py::IndexOp>(op) && py::stateOperand(op) && !checks.contains(op);
        });
      }))
    return;

  auto remains = [&](Operation *op) {
    return py::stateOperand(op) && !isa<py::PollOp>(op) && !checks.contains(op);
  };
  if (isDeep(loop) && (llvm::any_of(loop.operations(), remains) || !wouldReorder(loop)))
    return;

  SafeRange range(loop, slopes);
  nest.coverChecks(checks.getArrayRef(), range);
  Value work = workOf(loop, nest, range);
  // A long inner loop is better off in the checked nest, where it can have threads.
  bool mayHaveThreads = !allInside(
      loop, [](const Loop &inner) { return !inner.test->hasAttr(threadsLaterAttribute); });
  int64_t most = mayHaveThreads ? tuning::operationsPerStripBesideThreads
                 : isDeep(loop) ? tuning::operationsPerStrip / tuning::shortestReorderedStrip
                                : tuning::operationsPerStrip;
  range.require(range.compare(Comparison::Le, work, range.constant(most)));
  loop.remark(nest.hasReadIndexArray()
                  ? "checks are made once for the nest, and once for each index array"
                  : "checks are made once for the nest");
  if (nest.hasReadIndexArray()) {
    FastCopy(loop, region, checks.getArrayRef(), slopes, range).enterOnce();
    return;
  }
  // If the estimate overflowed the copy is not entered, but the division below must still be safe.
  work = range.pick(Comparison::Gt, work, range.toInt64(range.constant(1)));
  Value strip = range.binary(FloorDiv, range.constant(tuning::operationsPerStrip), work);
  FastCopy(loop, region, checks.getArrayRef(), slopes, range).enterInStrips(strip);
}

void visit(ArrayRef<Loop> loops, bool keepsGil) {
  for (const Loop &loop : loops) {
    // If the loop runs in lanes, its scalar inner loops are left only the borders.
    bool hasLanes = llvm::any_of(loop.operations(), [&](Operation *op) {
      return isa<py::SpeculateOp>(op) && !loop.innerLoopOf(op->getBlock());
    });
    bool isPlain = isPlainNest(loop);
    if (isPlain)
      version(loop, keepsGil);
    if (isPlain ? isDeep(loop) : !hasLanes)
      visit(loop.inner, keepsGil);
  }
}

struct VersionNests : impl::VersionNestsBase<VersionNests> {
  void runOnOperation() override {
    if (!getOperation()->hasAttr(py::lanesAttribute))
      visit(findLoops(getOperation()), !py::isKernel(getOperation()));
  }
};

} // namespace

} // namespace pvjit
