// Moves guards on objects, and the reads that they protect, out of an innermost loop that cannot
// change what they test. A guard that fails there exits to the loop's py.loop_header.
//
// A poll lets other threads and signal handlers change anything. So a back edge that has polled
// goes through the hoisted code again, and only one that had no need to goes straight on.
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

#include "Transforms/TransformTuning.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_HOISTGUARDS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

class Hoister {
public:
  Hoister(const Loop &loop, py::LoopHeaderOp marker) : loop(loop), marker(marker) {
    for (Operation *op : loop.operations()) {
      auto jump = dyn_cast<cf::BranchOp>(op->getBlock()->getTerminator());
      if (isa<py::PollOp>(op) && jump && jump.getDest() == loop.header)
        polls.push_back(op);
      else if (!isa<BranchOpInterface>(op))
        written |= py::Effects(op).writes;
    }
  }

  void run() {
    if (llvm::none_of(loop.operations(), [&](Operation *op) {
          return isa<py::ExpectOp>(op) && mayMove(op) && isInvariant(op->getOperand(0));
        }))
      return;
    addLanding();
    moveLoopInvariantCode(
        loop.header->getParent(),
        [&](Value value, Region *) {
          return !loop.defines(value) || isa<py::StateType>(value.getType());
        },
        [&](Operation *op, Region *) {
          return loop.blocks.contains(op->getBlock()) && shouldMove(op);
        },
        [&](Operation *op, Region *) { move(op); });
    for (Operation *poll : polls)
      pollOnlyIfInterrupted(poll);
  }

private:
  /// Whether every iteration runs it, and would get the same from the same operands.
  bool mayMove(Operation *op) const {
    if (loop.conditional.contains(op->getBlock()))
      return false;
    // Its probe learns from a failure, even from one that the loop would never have met.
    if (isa<py::ExpectOp>(op))
      return true;
    py::Effects effects(op);
    return effects.onlyReads() && !effects.reads.meets(written) &&
           effects.reads != py::Resources::all() && (py::needsGil(op) || py::mayRunEarly(op)) &&
           (!effects.createsIdentity || py::isNumber(op->getResult(0).getType()));
  }

  bool isInvariant(Value value) {
    if (!loop.defines(value))
      return true;
    if (auto known = invariants.find(value); known != invariants.end())
      return known->second;
    Operation *op = value.getDefiningOp();
    bool answer = op && mayMove(op) && llvm::all_of(op->getOperands(), [&](Value operand) {
                    return isInvariant(operand);
                  });
    return invariants[value] = answer;
  }

  /// Notes the objects behind a condition that stays in the loop. A later read of one of them may
  /// be safe only because of that test.
  void noteTested(Value value) {
    Operation *op = value.getDefiningOp();
    if (py::isBorrowedBox(op) || !tested.insert(value).second || !op ||
        !py::Effects(op).onlyReads())
      return;
    for (Value operand : op->getOperands())
      noteTested(operand);
  }

  /// MLIR asks first about each op in order.
  bool shouldMove(Operation *op) {
    auto expect = dyn_cast<py::ExpectOp>(op);
    if (expect && mayMove(op) && !loop.defines(expect.getCondition())) {
      // What the loop defines cannot be noted before it.
      for (OpOperand &input : expect.getInputsMutable())
        if (loop.defines(input.get()))
          input.set(none());
      return true;
    }
    if (op->hasTrait<py::Guard>() || isa<cf::CondBranchOp>(op)) {
      noteTested(op->getOperand(0));
      return false;
    }
    return mayMove(op) && llvm::none_of(op->getOperands(), [&](Value operand) {
             return py::holdsObject(operand.getType()) && tested.contains(operand);
           });
  }

  Value none() {
    auto builder = ImplicitLocOpBuilder::atBlockBegin(marker.getLoc(), landing);
    return py::ConstantOp::create(builder, builder.getType<py::NoneType>(), nullptr);
  }

  /// A block before the header that takes the same arguments, and has the header's state for them.
  void addLanding() {
    ImplicitLocOpBuilder builder(marker.getLoc(), marker);
    landing = createBlockLike(builder, loop.header);
    IRMapping copies;
    copies.map(loop.header->getArguments(), landing->getArguments());
    for (Operation &op : llvm::make_range(loop.header->begin(), marker->getIterator()))
      builder.clone(op, copies);
    state = copies.lookupOrDefault(marker.getState());
    cf::BranchOp::create(builder, loop.header, landing->getArguments());
    loop.preheader->getTerminator()->setSuccessor(landing, 0);
  }

  void move(Operation *op) {
    op->moveBefore(landing->getTerminator());
    if (OpOperand *own = py::stateOperand(op))
      own->set(state);
  }

  void pollOnlyIfInterrupted(Operation *poll) {
    Block *latch = poll->getBlock(), *interrupted = latch->splitBlock(poll);
    ImplicitLocOpBuilder builder(poll->getLoc(), poll);
    Block *quiet = builder.createBlock(interrupted);
    IRMapping copies;
    for (Operation &op : llvm::drop_begin(*interrupted))
      builder.clone(op, copies);
    interrupted->getTerminator()->setSuccessor(landing, 0);
    builder.setInsertionPointToEnd(latch);
    cf::CondBranchOp::create(builder, py::NoInterruptOp::create(builder), quiet, interrupted,
                             ValueRange(), tuning::nearlyAlways);
  }

  const Loop &loop;
  py::LoopHeaderOp marker;
  SmallVector<Operation *> polls;
  py::Resources written;
  DenseMap<Value, bool> invariants;
  DenseSet<Value> tested;
  Block *landing = nullptr;
  Value state;
};

struct HoistGuards : impl::HoistGuardsBase<HoistGuards> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    auto markers = llvm::to_vector(function.getOps<py::LoopHeaderOp>());
    if (markers.empty())
      return;
    forEachLoop(findLoops(function), [](const Loop &loop) {
      auto own = loop.header->getOps<py::LoopHeaderOp>();
      if (!own.empty() && loop.inner.empty() && loop.preheader &&
          loop.preheader->getNumSuccessors() == 1)
        Hoister(loop, *own.begin()).run();
    });
    for (py::LoopHeaderOp marker : markers)
      marker.erase();
    removeDeadCode(function);
  }
};

} // namespace

} // namespace pvjit
