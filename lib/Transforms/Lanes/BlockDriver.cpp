#include "BlockDriver.h"

#include "LongBlocks.h"
#include "RunAhead.h"
#include "ScalarPass.h"
#include "Transforms/Loops/FastCopy.h"
#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {

namespace {

/// Whether some variable starts with what an earlier run of the loop left.
bool goesOnFromOuterLoop(const Loop &loop) {
  return llvm::any_of(loop.preheader->getTerminator()->getOperands(), [](Value initial) {
    auto widen = initial.getDefiningOp<py::WidenOp>();
    auto carried = dyn_cast<BlockArgument>(widen ? widen.getInput() : initial);
    return carried && !carried.getOwner()->isEntryBlock();
  });
}

} // namespace

void runInBlocks(LanePlan &plan, const LaneCosts &costs, const BlockOptions &options) {
  const Loop &loop = plan.loop;
  SafeRange range(loop, plan.slopes);
  plan.borders.exclude(range);
  NestRange(loop, plan.slopes).coverChecks(plan.coveredChecks.getArrayRef(), range);
  LaneKernel kernel(plan, range, costs, costs.lanes);
  plan.dependences->require(range);
  std::optional<LongBlocks> longBlocks;
  if (options.refills)
    longBlocks.emplace(loop, range, costs, options.eager);
  // A loop with a usual path spends much of its time off it, in pauses.
  std::optional<FastCopy> copy;
  if (plan.usualPath)
    copy.emplace(loop, loop.blocksWithTails(), plan.coveredChecks.getArrayRef(), plan.slopes,
                 range);
  auto [begin, end] = range.finish();

  Counting at{range.builder};
  ImplicitLocOpBuilder &builder = at.builder;
  auto jump = [&](Block *target, ValueRange variables, ValueRange nextTry) {
    cf::BranchOp::create(builder, target,
                         llvm::to_vector_of<Value>(llvm::concat<Value>(variables, nextTry)));
  };
  auto buffer = py::BufferOp::create(builder, builder.getType<py::BufferType>(costs.lanes), 0);
  Backoff backoff(loop, costs.lanes, /*forgives=*/plan.usualPath.has_value());
  // A search that ends at once should not pay for a block, and a new extreme changes often at
  // first.
  bool startsLate = (plan.usualPath && !goesOnFromOuterLoop(loop)) || loop.exits().size() > 1 ||
                    (longBlocks && options.eager);
  Value firstTry = backoff.onEntry(at, at.add(begin, at.number(startsLate ? costs.lanes : 0)), end);

  std::optional<RunAhead> ahead;
  if (options.cyclesAhead)
    ahead.emplace(loop, at, begin, end, *options.cyclesAhead);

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
  Block *paused = builder.createBlock(header);
  if (longBlocks)
    longBlocks->attempt(at, variables, begin, left, choose, nextTry);
  if (copy) {
    Value isSafe = both(builder, at.compare(Comparison::Ge, position, begin),
                        at.compare(Comparison::Lt, position, end));
    Value last = py::SelectOp::create(builder, at.compare(Comparison::Lt, position, nextTry),
                                      at.pick(Comparison::Lt, nextTry, end), end);
    Block *border = builder.createBlock(header);
    jump(header, variables, nextTry);
    builder.setInsertionPointToEnd(paused);
    cf::CondBranchOp::create(builder, isSafe, copy->leadTo(last, choose, nextTry), variables,
                             border, ValueRange(), tuning::usually);
  } else {
    jump(header, variables, nextTry);
  }
  builder.setInsertionPointToEnd(choose);
  cf::CondBranchOp::create(builder, isReady, attempt, paused, ValueRange(), tuning::usually);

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
  cf::CondBranchOp::create(builder, kernel.call(builder, count, variables, buffer), succeeded,
                           failed, ValueRange(), tuning::nearlyAlways);

  builder.setInsertionPointToEnd(failed);
  jump(header, variables, backoff.onFailure(at, position, end));
  builder.setInsertionPointToEnd(succeeded);
  backoff.onSuccess(at);
  if (scalarPass) {
    jump(scalarPass, variables, {});
  } else {
    kernel.memory().recallBlock(builder, buffer, count);
    variables[loop.position().getArgNumber()] = blockEnd;
    jump(choose, variables, nextTry);
  }

  Value kept = header->addArgument(end.getType(), builder.getLoc());
  for (BlockOperand *edge : edges) {
    cast<cf::BranchOp>(edge->getOwner())
        .getDestOperandsMutable()
        .append(edge->getOwner()->getBlock() == loop.preheader ? firstTry : kept);
    edge->set(choose);
  }
}

} // namespace pvjit
