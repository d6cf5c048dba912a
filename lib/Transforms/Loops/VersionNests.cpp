// Gives a loop of innermost loops a fast copy as a whole. Short inner loops then need no tests of
// their own, and a copy with no check left may be reordered.
#include "FastCopy.h"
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

bool isPlainNest(const Loop &loop) {
  SmallVector<Operation *> operations = loop.operations();
  return loop.test && !loop.inner.empty() && operations.size() <= tuning::versionedNestOperations &&
         llvm::all_of(loop.inner,
                      [](const Loop &inner) { return inner.test && inner.inner.empty(); }) &&
         llvm::none_of(operations, [](Operation *op) {
           return py::needsGil(op) || isWatched(op) || isa<py::SpeculateOp, py::ParallelOp>(op);
         });
}

void version(const Loop &loop, bool keepsGil) {
  using enum BinaryKind;
  Slopes slopes(loop);
  NestRange nest(loop, slopes);
  if (keepsGil)
    nest.allowIndexArrays();
  Blocks region = loop.blocksWithTails();
  if (region.empty() || !slopes.isInvariant(loop.length()) ||
      !llvm::all_of(loop.inner, [&](const Loop &inner) { return nest.canBound(inner); }))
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

  SafeRange range(loop, slopes);
  nest.coverChecks(checks.getArrayRef(), range);
  Value work = range.constant(int64_t(loop.operations().size()));
  for (const Loop &inner : loop.inner) {
    Value run =
        range.pick(Comparison::Gt, nest.longestRun(inner, range), range.toInt64(range.constant(0)));
    work = range.binary(Add, work,
                        range.binary(Mul, run, range.constant(int64_t(inner.operations().size()))));
  }
  // A long inner loop is better off in the checked nest, where it can have threads.
  bool mayHaveThreads = llvm::any_of(
      loop.inner, [](const Loop &inner) { return inner.test->hasAttr(threadsLaterAttribute); });
  range.require(
      range.compare(Comparison::Le, work,
                    range.constant(mayHaveThreads ? tuning::operationsPerStripBesideThreads
                                                  : tuning::operationsPerStrip)));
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
    if (isPlainNest(loop))
      version(loop, keepsGil);
    else if (!hasLanes)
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
