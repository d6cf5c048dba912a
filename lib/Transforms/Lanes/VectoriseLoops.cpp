// Runs a block of iterations of one loop of each nest in vector lanes.
//
// An innermost loop is usually a reduction, whose order must be kept. The iterations of an outer
// loop are usually independent, so each lane runs the inner loops in their own order. The checked
// loop stays in charge: it runs the borders, and any block that the kernel gives up, so a failure
// comes at the same element as in CPython.
#include "Backoff.h"
#include "RunAhead.h"
#include "ScalarPass.h"
#include "pvjit/Analysis/NestRange.h"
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

/// Every edge into the header now goes through a block that may run a block of lanes first.
void vectorise(LanePlan &plan, const LaneCosts &costs, std::optional<double> cyclesAhead) {
  const Loop &loop = plan.loop;
  SafeRange range(loop, plan.slopes);
  plan.borders.exclude(range);
  NestRange(loop, plan.slopes).coverChecks(plan.coveredChecks.getArrayRef(), range);
  LaneKernel kernel(plan, range, costs);
  plan.dependences->require(range);
  auto [begin, end] = range.finish();

  Counting at{range.builder};
  ImplicitLocOpBuilder &builder = at.builder;
  auto jump = [&](Block *target, ValueRange variables, ValueRange nextTry) {
    cf::BranchOp::create(builder, target,
                         llvm::to_vector_of<Value>(llvm::concat<Value>(variables, nextTry)));
  };
  auto buffer = py::BufferOp::create(builder, builder.getType<py::BufferType>(costs.lanes), 0);
  Backoff backoff(loop, costs.lanes);
  // A search that ends at once should not pay for a block.
  bool endsEarly = llvm::any_of(loop.exits(), [&](auto edge) { return edge.first != loop.header; });
  Value firstTry = backoff.onEntry(at, at.add(begin, at.number(endsEarly ? costs.lanes : 0)), end);

  std::optional<RunAhead> ahead;
  if (cyclesAhead)
    ahead.emplace(loop, at, begin, end, *cyclesAhead);

  Block *header = loop.header;
  SmallVector<BlockOperand *> edges = llvm::to_vector(llvm::make_pointer_range(header->getUses()));
  Block *choose = createBlockLike(builder, header);
  auto variables = llvm::to_vector_of<Value>(choose->getArguments());
  Value nextTry = choose->addArgument(end.getType(), builder.getLoc()),
        position = variables[loop.position().getArgNumber()];
  Value left = at.subtract(end, position);
  Value isReady = both(builder, at.compare(Comparison::Ge, position, nextTry),
                       at.compare(Comparison::Ge, left, at.number(costs.fewestIterations)));
  Block *attempt = builder.createBlock(header), *succeeded = builder.createBlock(header),
        *failed = builder.createBlock(header);
  builder.setInsertionPointToEnd(choose);
  cf::CondBranchOp::create(builder, isReady, attempt, ValueRange(), header, choose->getArguments(),
                           tuning::usually);

  builder.setInsertionPointToEnd(attempt);
  Value whole = at.number(costs.lanes);
  Value count = py::ConvertOp::create(
      builder, position.getType(),
      costs.fewestIterations == costs.lanes ? whole : at.pick(Comparison::Lt, left, whole),
      nullptr);
  Value blockEnd = at.add(position, count);
  Block *scalarPass = plan.isWhole() ? nullptr
                                     : writeScalarPass(plan, range, kernel, buffer, position,
                                                       blockEnd, choose, nextTry);
  kernel.finish(buffer);
  if (ahead)
    ahead->ask(at, kernel, position, buffer, succeeded);
  cf::CondBranchOp::create(builder, kernel.call(builder, count, position, buffer), succeeded,
                           failed, ValueRange(), tuning::nearlyAlways);

  builder.setInsertionPointToEnd(failed);
  jump(header, variables, backoff.onFailure(at, position, end));
  builder.setInsertionPointToEnd(succeeded);
  backoff.onSuccess(at);
  if (scalarPass) {
    jump(scalarPass, variables, {});
  } else {
    kernel.memory().recallBlock(builder, buffer, count);
    jump(choose, blockEnd, nextTry);
  }

  Value kept = header->addArgument(end.getType(), builder.getLoc());
  for (BlockOperand *edge : edges) {
    cast<cf::BranchOp>(edge->getOwner())
        .getDestOperandsMutable()
        .append(edge->getOwner()->getBlock() == loop.preheader ? firstTry : kept);
    edge->set(choose);
  }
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
    choice.costs = estimateCosts(*plan, settings.vectorBytes);
    double cost = choice.costs.vector;
    if (std::optional<int64_t> length = loop.expectedLength();
        length && *length < choice.costs.lanes)
      cost *= double(choice.costs.lanes) / double(std::max<int64_t>(*length, 1));
    if (settings.eager) {
      choice.costs.fewestIterations = 1;
      choice.costs.fewestBusy = 0;
      cost = llvm::all_of(loop.inner,
                          [&](const Loop &inner) { return plan->blocks.contains(inner.header); })
                 ? 0
                 : cost;
    }
    choice.runsAhead = settings.usesThreads && RunAhead::suits(*plan, choice.costs, settings.eager);
    double leastGain =
        plan->isWhole() ? tuning::leastLaneGain : tuning::leastLaneGainWithScalarPass;
    if ((cost * leastGain < plain && cost <= best) ||
        (choice.runsAhead && cost <= best * tuning::toleratedLaneLoss)) {
      choice.plan = std::move(plan);
      return cost;
    }
    choice.obstacle = best < plain      ? "an inner loop gains more"
                      : plan->isWhole() ? "there is little to gain beyond what LLVM does"
                                        : plan->whyNotWhole;
    return best;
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
    vectorise(plan, choice.costs,
              choice.runsAhead ? std::optional(settings.eager ? INFINITY : choice.costs.vector)
                               : std::nullopt);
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
