#include "RunAhead.h"

#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {

bool RunAhead::suits(const LanePlan &plan, const LaneCosts &costs, bool eager) {
  const Loop &loop = plan.loop;
  // A poll in the scalar pass could let Python code change what the threads have read.
  bool isRight = !plan.isWhole() && plan.recurrences.variables.empty() &&
                 !py::isKernel(cast<func::FuncOp>(loop.header->getParentOp())) &&
                 llvm::all_of(loop.inner, [&](const Loop &inner) {
                   return plan.blocks.contains(inner.header);
                 });
  double kernel = costs.vector - costs.scalarPass;
  return isRight && (eager || (loop.exits().size() == 1 && kernel >= tuning::leastCyclesAhead &&
                               kernel >= tuning::leastShareAhead * costs.scalarPass));
}

RunAhead::RunAhead(const Loop &loop, Counting &at, Value begin, Value end, double cycles)
    : loop(loop), end(end) {
  auto top =
      ImplicitLocOpBuilder::atBlockBegin(loop.test->getLoc(), &loop.header->getParent()->front());
  state = py::BufferOp::create(top, top.getType<py::BufferType>(1), 1);
  Value isLong = at.compare(Comparison::Gt, at.subtract(end, begin),
                            at.number(int64_t(tuning::leastCyclesToRunAhead / cycles)));
  py::RecordOp::create(at.builder,
                       py::SelectOp::create(at.builder, isLong, at.number(0), at.number(INT64_MAX)),
                       state, at.number(0), 0);
}

void RunAhead::ask(Counting &at, const LaneKernel &kernel, Value position, py::BufferOp buffer,
                   Block *filled) {
  ImplicitLocOpBuilder &builder = at.builder;
  Kernel block(loop.test, py::parallelAttribute, builder.getI64IntegerAttr(1),
               {position.getType(), buffer.getType()});
  SmallVector<Value> arguments = {
      py::createInt(block.builder, 0),
      py::ConstantOp::create(block.builder, position.getType(),
                             builder.getI64IntegerAttr(buffer.getType().getLanes())),
      block.function.getArgument(0), block.function.getArgument(1)};
  arguments.append(block.valuesOf(kernel.inputs()));
  py::GuardOp::create(
      block.builder, py::SpeculateOp::create(block.builder, kernel.function().getName(), arguments),
      block.abandon, ExitReason::Error);
  block.returnNone();

  Value last = py::RecordedOp::create(builder, end.getType(), state, at.number(0), 0);
  Value isDue = at.compare(Comparison::Ge, position, last);
  Block *before = builder.getInsertionBlock(), *alone = builder.createBlock(filled),
        *asking = builder.createBlock(alone);
  // A lost update would come of another thread's write between a load and the store that follows.
  bool keepsGil = llvm::any_of(loop.operations(), llvm::IsaPred<py::StoreOp>);
  Value outcome = py::AheadOp::create(builder, end.getType(), block.function.getName(), position,
                                      end, last, buffer, block.finish(), keepsGil);
  py::RecordOp::create(builder, outcome, state, at.number(0), 0);
  cf::CondBranchOp::create(builder, at.compare(Comparison::Lt, outcome, at.number(0)), filled,
                           alone);
  builder.setInsertionPointToEnd(before);
  cf::CondBranchOp::create(builder, isDue, asking, alone);
  builder.setInsertionPointToEnd(alone);
}

} // namespace pvjit
