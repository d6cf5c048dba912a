// Gives each innermost counted loop a fast copy, which LLVM can vectorise.
#include "FastCopy.h"
#include "pvjit/Transforms/Passes.h"

#include "Transforms/TransformTuning.h"
#include "pvjit/ABI/Limits.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_VERSIONLOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

void version(const Loop &loop) {
  SmallVector<Operation *> operations = loop.operations();
  if (llvm::any_of(operations, py::isSlow))
    return;
  auto polls = llvm::filter_to_vector(operations, llvm::IsaPred<py::PollOp>);
  if (py::constantInt64(loop.length()).value_or(INT64_MAX) <= limits::shortLoop) {
    for (Operation *poll : polls)
      poll->erase();
    return;
  }
  Slopes slopes(loop);
  Blocks region = loop.blocksWithTails();
  if (region.empty() || !slopes.isInvariant(loop.length()))
    return;

  auto checks = llvm::filter_to_vector(operations, [&](Operation *op) {
    return py::stateOperand(op) && SafeRange::canCover(op, slopes);
  });
  Tallies tallies(loop);
  Borders borders(loop, slopes);
  size_t dropped = checks.size() + tallies.additions.size();
  bool exitsRemain = size_t(llvm::count_if(operations, py::stateOperand)) > dropped + polls.size();
  if (dropped == 0 && (polls.empty() || (exitsRemain && operations.size() > tuning::tightLoop)))
    return;
  loop.remark(exitsRemain ? "some checks are made before the loop"
                          : "all checks are made before the loop");
  SafeRange range(loop, slopes);
  borders.exclude(range);
  for (Operation *op : checks)
    range.cover(op);
  Value strip =
      range.constant(std::max<int64_t>(limits::operationsPerPoll / int64_t(operations.size()), 1));
  checks.append(tallies.additions);
  FastCopy copy(loop, region, checks, slopes, range);
  copy.dropBorders(borders);
  copy.enterInStrips(strip, &tallies);
}

struct VersionLoops : impl::VersionLoopsBase<VersionLoops> {
  void runOnOperation() override {
    if (getOperation()->hasAttr(py::lanesAttribute))
      return;
    forEachLoop(findLoops(getOperation()), [](const Loop &loop) {
      if (loop.test && loop.inner.empty())
        version(loop);
    });
  }
};

} // namespace

} // namespace pvjit
