// Gives each innermost counted loop a second, fast body that has no poll and fewer checks.
//
// Choosing one body for the whole loop would lose a stencil to its border, and a long loop to the
// need to poll. So the checked loop stays in charge: before each of its iterations it hands the
// fast body as many safe iterations as it can, up to a strip. A failure is always found by a
// checked iteration, at the same element as in CPython.
#include "FunctionPass.h"
#include "Loops/NestRange.h"

#include "pvjit/ABI/Limits.h"

using namespace mlir;

namespace pvjit {
namespace {

/// In a loop of more operations than this, a poll is not worth a second body.
constexpr size_t tightLoop = 60;

class Versioner {
public:
  explicit Versioner(const Loop &loop)
      : loop(loop), operations(loop.operations()), slopes(loop),
        builder(loop.test->getLoc(), loop.test) {}

  void run() {
    if (llvm::any_of(operations, [](Operation *op) { return op->hasTrait<py::Slow>(); }))
      return;
    if (py::constantInt64(loop.length()).value_or(INT64_MAX) <= limits::shortLoop) {
      for (Operation *poll : llvm::make_filter_range(operations, llvm::IsaPred<py::PollOp>))
        poll->erase();
      return;
    }
    Blocks region = loop.blocksWithTails();
    if (region.empty() || !slopes.isInvariant(loop.length()))
      return;

    SmallVector<Operation *> unnecessary;
    bool exitsRemain = false;
    for (Operation *op : operations) {
      if (isa<py::PollOp>(op) || (py::stateOperand(op) && SafeRange::canCover(op, slopes)))
        unnecessary.push_back(op);
      else
        exitsRemain |= py::stateOperand(op) != nullptr;
    }
    bool savesOnlyPolls = exitsRemain && llvm::all_of(unnecessary, llvm::IsaPred<py::PollOp>);
    if (unnecessary.empty() || (savesOnlyPolls && operations.size() > tightLoop))
      return;
    loop.remark(exitsRemain ? "some checks are made before the loop"
                            : "all checks are made before the loop");
    SafeRange range(loop, slopes);
    for (Operation *op : unnecessary)
      if (!isa<py::PollOp>(op))
        range.cover(op);
    auto [begin, end] = range.finish();
    cloneBlocks(region, loop.header, copies);
    for (Operation *op : unnecessary)
      removeCheck(op, range);
    connect(begin, end);
  }

private:
  void removeCheck(Operation *original, SafeRange &range) {
    Operation *op = copies.lookup(original);
    if (op->getNumResults() == 0)
      op->erase();
    else if (Value result = original->getResult(0); slopes.isInvariant(result)) {
      op->getResult(0).replaceAllUsesWith(range.hoisted(result));
      op->erase();
    } else
      op->eraseOperand(py::stateOperand(op)->getOperandNumber());
  }

  /// Every edge into the header now goes through a block that may start a strip first.
  void connect(Value begin, Value end) {
    Block *header = loop.header, *fastHeader = copies.lookup(header);
    SmallVector<Location> locations(header->getNumArguments(), builder.getLoc());
    Block *choose = builder.createBlock(fastHeader, header->getArgumentTypes(), locations);
    header->replaceAllUsesWith(choose);
    Value position = choose->getArgument(loop.position().getArgNumber());
    Value isSafe = py::BinaryOp::create(
        builder, builder.getI1Type(), BinaryKind::And,
        py::CompareOp::create(builder, Comparison::Ge, position, begin),
        py::CompareOp::create(builder, Comparison::Lt, position, end), nullptr);
    Block *startStrip = builder.createBlock(fastHeader);
    builder.setInsertionPointToEnd(choose);
    cf::CondBranchOp::create(builder, isSafe, startStrip, ValueRange(), header,
                             choose->getArguments(), ArrayRef<int32_t>{1000, 1});

    builder.setInsertionPointToEnd(startStrip);
    int64_t strip = std::max<int64_t>(limits::operationsPerPoll / int64_t(operations.size()), 1);
    Value limit = py::BinaryOp::create(builder, end.getType(), BinaryKind::Add, position,
                                       py::createInt(builder, strip), nullptr);
    Value stripEnd = py::SelectOp::create(
        builder, py::CompareOp::create(builder, Comparison::Lt, limit, end), limit, end);
    cf::BranchOp::create(builder, fastHeader, choose->getArguments());

    auto branch = cast<cf::CondBranchOp>(fastHeader->getTerminator());
    branch.getCondition().getDefiningOp<py::HasNextOp>().getLengthMutable().assign(stripEnd);
    branch.setSuccessor(header, 1);
    branch.getFalseDestOperandsMutable().assign(fastHeader->getArguments());
  }

  const Loop &loop;
  SmallVector<Operation *> operations;
  Slopes slopes;
  ImplicitLocOpBuilder builder;
  IRMapping copies;
};

struct VersionLoops : FunctionPass<VersionLoops> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(VersionLoops)
  static constexpr llvm::StringLiteral name = "py-version-loops";
  static constexpr llvm::StringLiteral summary = "Take checks and polls out of innermost loops";

  void runOnOperation() override {
    if (getOperation()->hasAttr(py::lanesAttribute))
      return;
    forEachLoop(findLoops(getOperation()), [](const Loop &loop) {
      if (loop.test && loop.inner.empty())
        Versioner(loop).run();
    });
  }
};

} // namespace

std::unique_ptr<Pass> createVersionLoopsPass() { return std::make_unique<VersionLoops>(); }

} // namespace pvjit
