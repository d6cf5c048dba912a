// Runs a block of iterations of one loop of each nest in vector lanes.
//
// An innermost loop is usually a reduction, whose order must be kept. The iterations of an outer
// loop are usually independent, so each lane runs the inner loops in their own order. The checked
// loop stays in charge: it runs the borders, and any block that the kernel gives up, so a failure
// comes at the same element as in CPython.
#include "BlockDriver.h"
#include "LongBlocks.h"
#include "RunAhead.h"
#include "pvjit/Transforms/Passes.h"

#include "Transforms/Kernel.h"
#include "Transforms/TransformTuning.h"
#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SharedMemory.h"

#include <fmt/format.h>

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_VECTORISELOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

constexpr llvm::StringLiteral makesObjects = "it makes or uses objects";

/// Branches as the frontend makes them: those with a choice pass nothing, and enter no loop.
bool isRegular(const Loop &loop) {
  bool regular = llvm::all_of(loop.operations(), [](Operation *op) {
    return !isa<cf::CondBranchOp>(op) || op->getNumOperands() == 1;
  });
  forEachLoop(loop.inner, [&](const Loop &inner) {
    regular &=
        inner.preheader && inner.preheader->getNumSuccessors() == 1 && !inner.exits().empty();
  });
  return regular && !loop.blocksWithTails().empty() && Slopes(loop).isInvariant(loop.length());
}

StringRef obstacleOf(const Loop &loop) {
  SmallVector<Operation *> operations = loop.operations();
  if (!loop.test)
    return "it is not a `for` over a range or an array";
  PrivateArrays own(loop);
  if (llvm::any_of(operations, [&](Operation *op) { return own.needsObjects(op); }))
    return makesObjects;
  if (llvm::any_of(operations, isWatched))
    return watchesForeignMemory;
  if (operations.size() > limits::optimisedLoopSize)
    return "it is too large";
  return isRegular(loop) ? "" : "its control flow is irregular";
}

class Vectoriser {
public:
  explicit Vectoriser(const VectoriseLoopsOptions &settings) : settings(settings) {}

  void run(const Loop &loop) {
    choose(loop);
    apply(loop);
  }

private:
  struct Choice {
    std::unique_ptr<LanePlan> plan;
    LaneCosts costs;
    bool runsAhead = false;
    /// Why there is no plan.
    std::string obstacle;
  };

  /// Returns the cycles of an iteration with the best choice for it and its inner loops.
  double choose(const Loop &loop) {
    double best = scalarCost(loop), plain = best;
    for (const Loop &inner : loop.inner)
      best -= (scalarCost(inner) - choose(inner)) * assumedIterations(inner);
    Choice &choice = choices[&loop];
    choice.obstacle = obstacleOf(loop);
    if (!choice.obstacle.empty())
      return best;

    auto plan = std::make_unique<LanePlan>(loop);
    if (!plan->keepsPrivateArraysInLanes()) {
      choice.obstacle = makesObjects;
      return best;
    }
    choice.obstacle = best < plain      ? "an inner loop gains more"
                      : plan->isWhole() ? "there is little to gain beyond what LLVM does"
                                        : plan->whyNotWhole;
    bool isOrdered = !loop.whyOrdered().empty() && plan->privateArrays.allocations.empty();
    consider(std::move(plan), plain, best);
    if (!isOrdered)
      return best;
    if (plan = std::make_unique<LanePlan>(loop, LanePlan::Form::AfterRecurrences);
        !plan->recurrences.variables.empty())
      consider(std::move(plan), plain, best);
    // It gains nothing if the data keeps changing the variables, so it is the last resort.
    if (plan = std::make_unique<LanePlan>(loop, LanePlan::Form::UsualPath);
        plan->isWhole() && (!choice.plan || settings.eager))
      consider(std::move(plan), plain, best);
    return best;
  }

  /// Chooses the plan, and lowers `best`, if it gains enough on the `plain` loop.
  void consider(std::unique_ptr<LanePlan> plan, double plain, double &best) {
    const Loop &loop = plan->loop;
    LaneCosts costs = estimateCosts(*plan, settings.vectorBytes);
    double cost = costs.vector;
    if (std::optional<int64_t> length = loop.expectedLength(); length && *length < costs.lanes)
      cost *= double(costs.lanes) / double(std::max<int64_t>(*length, 1));
    if (settings.eager) {
      costs.fewestIterations = 1;
      costs.fewestBusy = 0;
      cost = llvm::all_of(loop.inner,
                          [&](const Loop &inner) { return plan->blocks.contains(inner.header); })
                 ? 0
                 : cost;
    }
    bool runsAhead = settings.usesThreads && RunAhead::suits(*plan, costs, settings.eager);
    double leastGain =
        plan->isWhole() ? tuning::leastLaneGain : tuning::leastLaneGainWithScalarPass;
    if ((cost * leastGain < plain && cost <= best) ||
        (runsAhead && cost <= best * tuning::toleratedLaneLoss)) {
      choices[&loop] = {std::move(plan), costs, runsAhead};
      best = cost;
    }
  }

  void apply(const Loop &loop) {
    Choice &choice = choices[&loop];
    if (!choice.plan) {
      loop.remark("no lanes: " + choice.obstacle);
      for (const Loop &inner : loop.inner)
        apply(inner);
      return;
    }
    LanePlan &plan = *choice.plan;
    loop.remark(fmt::format(
        "{} iterations at a time in vector lanes{}{}", choice.costs.lanes,
        plan.isWhole() ? "" : ", and then the rest of each in order: ", plan.whyNotWhole.str()));
    forEachLoop(loop.inner, [&](const Loop &inner) {
      inner.remark(plan.blocks.contains(inner.header) ? "runs in each lane of an outer loop"
                                                      : "no lanes: an outer loop gains more");
    });
    Operation *function = loop.header->getParentOp();
    if (loop.preheader->isEntryBlock() && function->hasAttr(py::parallelAttribute))
      function->setAttr(py::parallelAttribute,
                        Builder(function).getI64IntegerAttr(choice.costs.lanes));
    if (choice.runsAhead)
      loop.remark("threads compute its terms ahead when it is long");
    if (plan.usualPath)
      loop.remark("only the iterations around a change, or its end, run one by one");
    if (!plan.recurrences.variables.empty())
      loop.remark("the variables that its calls need are computed ahead");
    BlockOptions options{.refills = LongBlocks::suits(plan, choice.costs), .eager = settings.eager};
    if (options.refills) {
      loop.remark("lanes are refilled where iterations differ much in length");
      if (!settings.eager)
        choice.costs.fewestBusy = std::max(
            choice.costs.fewestBusy, unsigned(choice.costs.lanes * tuning::refilledOccupancy));
    }
    if (choice.runsAhead)
      options.cyclesAhead = settings.eager ? INFINITY : choice.costs.vector;
    runInBlocks(plan, choice.costs, options);
  }

  VectoriseLoopsOptions settings;
  std::map<const Loop *, Choice> choices;
};

struct VectoriseLoops : impl::VectoriseLoopsBase<VectoriseLoops> {
  using Base::Base;

  void runOnOperation() override {
    forEachOriginalFunction(getOperation(), [&](func::FuncOp function) { runOn(function); });
  }

  void runOn(func::FuncOp function) const {
    for (const Loop &loop : findLoops(function))
      Vectoriser({vectorBytes, eager, usesThreads}).run(loop);
  }
};

} // namespace

} // namespace pvjit
