#include "LongBlocks.h"

#include "RefillLanes.h"
#include "ScalarPass.h"
#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {

bool LongBlocks::suits(const LanePlan &plan, const LaneCosts &costs) {
  const Loop &loop = plan.loop;
  if (!costs.diverges || loop.inner.size() != 1 || loop.exits().size() != 1 ||
      loop.inner.front().test || !plan.rows.empty() || !plan.privateArrays.allocations.empty() ||
      !plan.recurrences.variables.empty())
    return false;
  const Loop &inner = loop.inner.front();
  // A call before the inner loop would be made again in each round.
  return LanePlan(loop, LanePlan::Form::WithScalarPass).blocks.contains(inner.header) &&
         llvm::none_of(inner.header->getArgumentTypes(), py::holdsReference) &&
         llvm::none_of(loop.operations(), [&](Operation *op) {
           auto remember = dyn_cast<py::RememberOp>(op);
           return inner.blocks.contains(op->getBlock())
                      ? remember && py::holdsReference(remember.getValue().getType())
                      : isLibraryCall(op);
         });
}

LongBlocks::LongBlocks(const Loop &loop, SafeRange &range, LaneCosts costs, bool eager)
    : plan(loop, LanePlan::Form::WithScalarPass), range(range), lanes(costs.lanes), eager(eager) {
  costs.fewestBusy = 0;
  kernel.emplace(plan, range, costs, tuning::longBlock * lanes);
  plan.dependences->require(range);
  Counting top{
      ImplicitLocOpBuilder::atBlockBegin(loop.test->getLoc(), &loop.header->getParent()->front())};
  pause = py::BufferOp::create(top.builder, top.builder.getType<py::BufferType>(1), 1);
  py::RecordOp::create(top.builder, top.number(0), pause, top.number(0), 0);
}

void LongBlocks::attempt(Counting &at, ValueRange variables, Value begin, Value left, Block *next,
                         ValueRange extra) {
  ImplicitLocOpBuilder &builder = at.builder;
  const Loop &loop = plan.loop;
  auto setPause = [&](Value blocks) {
    py::RecordOp::create(builder, blocks, pause, at.number(0), 0);
  };
  Value owed = py::RecordedOp::create(builder, left.getType(), pause, at.number(0), 0);
  setPause(at.subtract(owed, at.number(1)));
  Value position = variables[loop.position().getArgNumber()];
  Value isDue = both(
      builder,
      both(builder, at.compare(Comparison::Le, owed, at.number(0)),
           at.compare(Comparison::Ge, position, begin)),
      at.compare(Comparison::Ge, left, at.number(lanes * (eager ? 1 : tuning::shortestLongBlock))));
  Block *before = builder.getInsertionBlock(), *start = builder.createBlock(loop.header),
        *succeeded = builder.createBlock(loop.header), *failed = builder.createBlock(loop.header),
        *otherwise = builder.createBlock(loop.header);
  builder.setInsertionPointToEnd(before);
  cf::CondBranchOp::create(builder, isDue, start, otherwise);

  builder.setInsertionPointToEnd(start);
  unsigned most = tuning::longBlock * lanes;
  auto buffer = py::BufferOp::create(builder, builder.getType<py::BufferType>(most), 0);
  Value count = py::ConvertOp::create(builder, position.getType(),
                                      at.pick(Comparison::Lt, left, at.number(most)), nullptr);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor made it.
  LaneKernel &made = *kernel;
  Block *scalarPass =
      writeScalarPass(plan, range, made, buffer, position, at.add(position, count), next, extra);
  made.finish(buffer);
  unsigned verdict = buffer.getWords();
  buffer.setWords(verdict + 1);
  refillLanes(made.function(), lanes, verdict,
              int64_t(tuning::cycles::refill / scalarCost(loop.inner.front())));
  cf::CondBranchOp::create(builder, made.call(builder, count, variables, buffer), succeeded, failed,
                           ValueRange(), tuning::nearlyAlways);

  builder.setInsertionPointToEnd(succeeded);
  Value hasPaid =
      py::RecordedOp::create(builder, builder.getI1Type(), buffer, at.number(0), verdict);
  setPause(py::SelectOp::create(builder, hasPaid, at.number(0), at.number(tuning::longBlockPause)));
  cf::BranchOp::create(builder, scalarPass, variables);
  builder.setInsertionPointToEnd(failed);
  setPause(at.number(tuning::longBlockPause));
  cf::BranchOp::create(builder, otherwise);
  builder.setInsertionPointToEnd(otherwise);
}

} // namespace pvjit
