#include "ScalarPass.h"

using namespace mlir;

namespace pvjit {
namespace {

class ScalarPass {
public:
  ScalarPass(LanePlan &plan, SafeRange &range, LaneKernel &kernel, Value buffer)
      : plan(plan), loop(plan.loop), range(range), kernel(kernel), buffer(buffer),
        builder(range.builder.getLoc(), buffer.getContext()) {}

  Block *write(Value first, Value end, Block *next, ValueRange extra) {
    Blocks region = loop.blocksWithTails();
    region.remove_if([&](Block *block) { return isSkipped(block); });
    for (Block *block : region) {
      Block *copy = builder.createBlock(loop.header);
      copies.map(block, copy);
      for (Value argument : block->getArguments())
        if (block == loop.header || !isFromKernel(argument))
          copies.map(argument, copy->addArgument(argument.getType(), argument.getLoc()));
    }
    Block *header = copies.lookup(loop.header);
    builder.setInsertionPointToEnd(header);
    Value position = copies.lookup(loop.position());
    lane = py::BinaryOp::create(builder, position.getType(), BinaryKind::Sub, position, first,
                                nullptr, /*internal=*/true);
    for (Block *block : region) {
      builder.setInsertionPointToEnd(copies.lookup(block));
      inThisBlock.clear();
      for (Operation &op : block->without_terminator())
        if (isRun(&op))
          copy(&op, copies);
      if (block != loop.header)
        copyTerminator(block->getTerminator());
    }
    builder.setInsertionPointToEnd(header);
    cf::CondBranchOp::create(
        builder, py::HasNextOp::create(builder, position, end), copies.lookup(loop.body()),
        ValueRange(), next,
        llvm::to_vector_of<Value>(llvm::concat<Value>(ValueRange(header->getArguments()), extra)));
    return header;
  }

private:
  bool isSkipped(Block *block) const {
    return plan.blocks.contains(block) && loop.innerLoopOf(block);
  }
  bool isFromKernel(Value value) const { return loop.defines(value) && plan.hasLanes(value); }

  /// The kernel polled for the block, and states are made where they are used.
  bool isRun(Operation *op) const {
    if (!loop.blocks.contains(op->getBlock()))
      return true;
    if (isa<py::KeepAliveOp>(op) && plan.privateArrays.contains(op->getOperand(0)))
      return false;
    if (isa<py::PollOp>(op))
      return loop.innerLoopOf(op->getBlock()) != nullptr;
    bool isHoisted = op->getNumResults() == 0 ? plan.coveredChecks.contains(op)
                                              : plan.slopes.isInvariant(op->getResult(0));
    return !plan.hasLanes(op) && !isHoisted && !isa<py::StateOp>(op);
  }

  void copy(Operation *op, IRMapping &into) {
    bool keepsCheck = !plan.coveredChecks.contains(op) && !plan.hasLanes(op);
    SmallVector<Value> operands;
    for (Value operand : op->getOperands())
      if (keepsCheck || !isa<py::StateType>(operand.getType()))
        operands.push_back(valueOf(operand));
    Operation *result = builder.clone(*op);
    result->setOperands(operands);
    into.map(op->getResults(), result->getResults());
  }

  Value valueOf(Value value) {
    if (Value done = copies.lookupOrNull(value))
      return done;
    if (plan.slopes.isInvariant(value))
      return range.hoisted(value);
    if (inThisBlock.contains(value))
      return inThisBlock.lookup(value);
    Operation *op = value.getDefiningOp();
    bool isComposite = py::holdsReference(value.getType()) || isa<py::LazyType>(value.getType());
    if (op && (!plan.hasLanes(op) || isComposite || plan.slopes.isKnown(value)))
      copy(op, inThisBlock);
    else
      inThisBlock.map(value, py::RecordedOp::create(builder, value.getType(), buffer, lane,
                                                    kernel.record(value)));
    return inThisBlock.lookup(value);
  }

  std::pair<Block *, SmallVector<Value>> edge(Block *from, unsigned side) {
    Block *target = from->getSuccessor(side);
    OperandRange operands = cast<BranchOpInterface>(from->getTerminator())
                                .getSuccessorOperands(side)
                                .getForwardedOperands();
    SmallVector<Value> passed;
    for (auto [argument, operand] : llvm::zip(target->getArguments(), operands))
      if (target == loop.header || !isFromKernel(argument))
        passed.push_back(valueOf(operand));
    return {copies.lookupOrDefault(target), passed};
  }

  void jump(Block *from, unsigned side) {
    auto [target, operands] = edge(from, side);
    cf::BranchOp::create(builder, target, operands);
  }

  /// Goes straight to where the kernel left an inner loop.
  void skip(const Loop &inner) {
    kernel.memory().recallLane(builder, inner, buffer, lane);
    SmallVector<std::pair<Block *, unsigned>> exits = inner.exits();
    Value taken;
    if (exits.size() > 1)
      taken =
          py::RecordedOp::create(builder, lane.getType(), buffer, lane, kernel.recordExit(inner));
    for (auto [number, exit] : llvm::enumerate(ArrayRef(exits).drop_back())) {
      auto [target, operands] = edge(exit.first, exit.second);
      Value isThis = py::CompareOp::create(builder, Comparison::Eq, taken,
                                           py::createInt(builder, int64_t(number)));
      auto *other = new Block;
      other->insertBefore(loop.header);
      cf::CondBranchOp::create(builder, isThis, target, operands, other, ValueRange());
      builder.setInsertionPointToEnd(other);
    }
    jump(exits.back().first, exits.back().second);
  }

  void copyTerminator(Operation *op) {
    Block *block = op->getBlock();
    auto fork = dyn_cast<cf::CondBranchOp>(op);
    if (op->getNumSuccessors() == 0) {
      copy(op, copies);
    } else if (isSkipped(op->getSuccessor(0))) {
      skip(*loop.innerLoopOf(op->getSuccessor(0)));
    } else if (!fork || (plan.hasLanes(op) && llvm::any_of(op->getSuccessors(), leadsToExit))) {
      jump(block, fork && leadsToExit(fork.getTrueDest()) ? 1 : 0);
    } else {
      auto [ifTrue, trueOperands] = edge(block, 0);
      auto [ifFalse, falseOperands] = edge(block, 1);
      cf::CondBranchOp::create(builder, valueOf(fork.getCondition()), ifTrue, trueOperands, ifFalse,
                               falseOperands);
    }
  }

  LanePlan &plan;
  const Loop &loop;
  SafeRange &range;
  LaneKernel &kernel;
  Value buffer;
  Value lane;
  ImplicitLocOpBuilder builder;
  IRMapping copies;
  /// What has been made where it was needed, and so does not dominate other blocks.
  IRMapping inThisBlock;
};

} // namespace

Block *writeScalarPass(LanePlan &plan, SafeRange &range, LaneKernel &kernel, Value buffer,
                       Value first, Value end, Block *next, ValueRange extra) {
  return ScalarPass(plan, range, kernel, buffer).write(first, end, next, extra);
}

} // namespace pvjit
