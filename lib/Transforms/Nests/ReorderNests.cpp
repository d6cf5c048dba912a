// Runs the iterations of a nest that cannot fail in a better order. Each statement gets loops of
// its own, and those of the innermost body are then interchanged, tiled, jammed or skewed.
#include "ReorderNests.h"

#include "ApplySchedule.h"
#include "LowerNest.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_REORDERNESTS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

class Reorderer {
public:
  /// The best schedule that is right, or null.
  const Schedule *choose(const Loop &outermost) {
    if (!band.find(outermost).empty())
      return nullptr;
    schedules = proposeSchedules(band);
    if (schedules.empty())
      return nullptr;
    nest = std::make_unique<AffineNest>(band);
    if (obstacle = nest->raise(); !obstacle.empty())
      return nullptr;
    obstacle = "an iteration may use an element that another writes";
    for (Schedule &schedule : schedules) {
      if (!schedule.settle(nest->dependences))
        continue;
      obstacle = "an inner loop varies in length";
      body = &nest->isolate(band.loops.size() - 1);
      if (applySchedule(schedule, *body, nest->isRectangular))
        return &schedule;
    }
    return nullptr;
  }

  bool run(const Loop &outermost) {
    const Schedule *schedule = choose(outermost);
    if (!schedule) {
      if (!obstacle.empty() && !schedules.front().isWavefront)
        outermost.remark("not reordered: " + obstacle);
      return false;
    }
    for (StringRef remark : schedule->remarks())
      outermost.remark(remark);
    SmallVector<std::pair<size_t, Block *>> nests;
    for (auto [number, statement] : llvm::enumerate(band.statements))
      if (statement.hasEffect)
        nests.emplace_back(number, &statement == &band.body() ? body : &nest->isolate(number));
    lowerNests(*nest, nests);
    return true;
  }

private:
  Band band;
  std::vector<Schedule> schedules;
  std::unique_ptr<AffineNest> nest;
  Block *body = nullptr;
  StringRef obstacle;
};

/// Whether it is a fast copy, which hands its position back to a checked loop, and has no checks.
bool isUncheckedNest(const Loop &loop) {
  return loop.test && !loop.inner.empty() &&
         !cast<cf::CondBranchOp>(loop.header->getTerminator()).getFalseDestOperands().empty() &&
         llvm::none_of(loop.operations(), [](Operation *op) {
           return py::stateOperand(op) || py::needsGil(op) ||
                  isa<py::DryRunOp, py::BufferOp, py::RecordOp, py::RecordedOp, py::ScratchOp,
                      py::FreeScratchOp>(op);
         });
}

struct ReorderNests : impl::ReorderNestsBase<ReorderNests> {
  void runOnOperation() override {
    bool changed = false;
    forEachLoop(findLoops(getOperation()), [&](const Loop &loop) {
      changed |= isUncheckedNest(loop) && Reorderer().run(loop);
    });
    if (changed)
      removeDeadCode(getOperation());
  }
};

} // namespace

bool wouldReorder(const Loop &outermost) {
  Reorderer reorderer;
  const Schedule *schedule = reorderer.choose(outermost);
  return schedule && schedule->movesOutermost();
}

} // namespace pvjit
