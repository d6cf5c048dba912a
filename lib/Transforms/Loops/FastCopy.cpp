#include "FastCopy.h"
#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {

FastCopy::FastCopy(const Loop &loop, const Blocks &region, ArrayRef<Operation *> checks,
                   Slopes &slopes, SafeRange &range)
    : loop(loop), builder(loop.test->getLoc(), loop.test) {
  std::tie(begin, end) = range.finish();
  cloneBlocks(region, loop.header, copies);
  header = copies.lookup(loop.header);
  for (Operation *poll : llvm::filter_to_vector(loop.operations(), llvm::IsaPred<py::PollOp>))
    copies.lookup(poll)->erase();
  for (Operation *original : checks) {
    Operation *op = copies.lookup(original);
    if (op->getNumResults() == 0) {
      op->erase();
    } else if (Value result = original->getResult(0); slopes.isInvariant(result)) {
      op->getResult(0).replaceAllUsesWith(range.hoisted(result));
      copies.map(result, range.hoisted(result));
      op->erase();
    } else {
      op->eraseOperand(py::stateOperand(op)->getOperandNumber());
    }
  }
}

void FastCopy::dropBorders(const Borders &borders) {
  for (auto [bordered, plain] : borders.inside) {
    Operation *op = copies.lookup(bordered).getDefiningOp();
    builder.setInsertionPoint(op);
    op->getResult(0).replaceAllUsesWith(
        py::ConvertOp::create(builder, bordered.getType(), copies.lookupOrDefault(plain), nullptr));
    op->erase();
  }
}

Value FastCopy::isSafe(Value position) {
  return both(builder, py::CompareOp::create(builder, Comparison::Ge, position, begin),
              py::CompareOp::create(builder, Comparison::Lt, position, end));
}

cf::CondBranchOp FastCopy::leaveAt(Value last) {
  auto branch = cast<cf::CondBranchOp>(header->getTerminator());
  branch.getCondition().getDefiningOp<py::HasNextOp>().getLengthMutable().assign(last);
  branch.setSuccessor(loop.header, 1);
  branch.getFalseDestOperandsMutable().assign(header->getArguments());
  return branch;
}

void FastCopy::enterInStrips(Value strip, const Tallies *tallies) {
  Block *choose = createBlockLike(builder, header);
  loop.header->replaceAllUsesWith(choose);
  Value position = choose->getArgument(loop.position().getArgNumber()), mayStart = isSafe(position);
  if (tallies)
    mayStart = both(builder, mayStart, tallies->haveRoom(builder, choose->getArguments()));
  Block *startStrip = builder.createBlock(header);
  Value limit =
      py::BinaryOp::create(builder, end.getType(), BinaryKind::Add, position, strip, nullptr);
  leaveAt(py::SelectOp::create(builder, py::CompareOp::create(builder, Comparison::Lt, limit, end),
                               limit, end));
  cf::BranchOp::create(builder, header, choose->getArguments());
  builder.setInsertionPointToEnd(choose);
  cf::CondBranchOp::create(builder, mayStart, startStrip, ValueRange(), loop.header,
                           choose->getArguments(), tuning::nearlyAlways);
}

Block *FastCopy::leadTo(Value last, Block *next, ValueRange extra) {
  cf::CondBranchOp branch = leaveAt(last);
  branch.setSuccessor(next, 1);
  branch.getFalseDestOperandsMutable().append(extra);
  return header;
}

void FastCopy::enterOnce() {
  Operation *enter = loop.preheader->getTerminator();
  builder.setInsertionPoint(enter);
  Value mayStart = isSafe(enter->getOperand(loop.position().getArgNumber()));
  cf::CondBranchOp::create(builder, mayStart, header, enter->getOperands(), loop.header,
                           enter->getOperands(), tuning::nearlyAlways);
  enter->erase();
  cf::CondBranchOp branch = leaveAt(end);
  builder.setInsertionPoint(branch);
  branch.getConditionMutable().assign(
      both(builder, branch.getCondition(), py::NoInterruptOp::create(builder)));
}

} // namespace pvjit
