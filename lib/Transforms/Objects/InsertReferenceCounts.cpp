// Each value either owns a reference to the objects in it, which is released after its last use, or
// borrows from other values and keeps them alive. Borrowing is what keeps counts out of loops over
// rows and tuples. It is not used where it would put off a finaliser.
#include "pvjit/Transforms/Passes.h"

#include "mlir/IR/RegionGraphTraits.h"
#include "llvm/ADT/PostOrderIterator.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_INSERTREFERENCECOUNTS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

using ValueSet = llvm::SetVector<Value>;

class ReferenceCounter {
public:
  explicit ReferenceCounter(func::FuncOp function)
      : function(function), builder(function.getLoc(), function.getContext()),
        adoptsArguments(function->hasAttr(py::adoptsArgumentsAttribute)) {}

  void run() {
    splitConditionalEdges();
    auto blocks = llvm::to_vector(llvm::post_order(&function.front()));
    for (bool changed = true; changed;) {
      changed = false;
      for (Block *block : blocks) {
        ValueSet live = liveAtStart(block);
        changed |= live.size() != liveIn[block].size();
        liveIn[block] = std::move(live);
      }
    }
    for (Block *block : blocks)
      rewrite(block);
    for (py::StateOp state : llvm::make_early_inc_range(function.getOps<py::StateOp>()))
      if (state->use_empty())
        state.erase();
    // A direct caller gives its references.
    if (adoptsArguments && function.getName() == entryName)
      adoptArguments();
  }

private:
  /// Afterwards only cf.br passes arguments, and each side of a cond_br has a block of its own.
  void splitConditionalEdges() {
    for (auto branch : llvm::to_vector(function.getOps<cf::CondBranchOp>())) {
      for (unsigned side : {0U, 1U}) {
        Block *target = branch->getSuccessor(side);
        if (target->getSinglePredecessor() && target->getNumArguments() == 0)
          continue;
        MutableOperandRange operands =
            branch.getSuccessorOperands(side).getMutableForwardedOperands();
        branch->setSuccessor(builder.createBlock(target), side);
        cf::BranchOp::create(builder, target, OperandRange(operands));
        operands.clear();
      }
    }
  }

  bool isOwned(Value value) {
    if (!py::holdsReference(value.getType()))
      return false;
    if (Operation *op = value.getDefiningOp())
      return !py::sharesOperands(op);
    return adoptsArguments || !value.getParentBlock()->isEntryBlock();
  }

  /// Adds the owned values that must be alive for `value` to be used.
  void addOwners(Value value, ValueSet &owners) {
    Operation *op = value.getDefiningOp();
    if (isOwned(value))
      owners.insert(value);
    else if (op && (isa<py::StateOp>(op) || py::holdsReference(value.getType())))
      for (Value operand : op->getOperands())
        addOwners(operand, owners);
  }

  ValueSet ownersUsedBy(Operation *op) {
    ValueSet owners;
    if (!isa<py::StateOp>(op))
      for (Value operand : op->getOperands())
        addOwners(operand, owners);
    return owners;
  }

  ValueSet liveAtEnd(Block *block) {
    ValueSet live;
    for (Block *successor : block->getSuccessors())
      live.insert_range(liveIn[successor]);
    return live;
  }

  ValueSet liveAtStart(Block *block) {
    ValueSet live = liveAtEnd(block);
    for (Operation &op : *block)
      live.insert_range(ownersUsedBy(&op));
    live.remove_if([&](Value value) { return value.getParentBlock() == block; });
    return live;
  }

  void releaseUnless(const ValueSet &live, ValueRange values) {
    for (Value value : values)
      if (isOwned(value) && !live.contains(value))
        py::ReleaseOp::create(builder, value);
  }

  /// A branch or a return gives its references away. Returns those that it did not have to take.
  ValueSet passOperands(Operation *terminator, const ValueSet &live) {
    ValueSet moved;
    if (!isa<cf::BranchOp, py::ReturnOp>(terminator))
      return moved;
    for (Value operand : terminator->getOperands())
      if (py::holdsReference(operand.getType()) &&
          !(isOwned(operand) && !live.contains(operand) && moved.insert(operand)))
        py::RetainOp::create(builder, operand);
    return moved;
  }

  /// Returns whether the reference that it gives is the value's own.
  bool giveOperand(Operation *op, Value given, const ValueSet &live) {
    if (isOwned(given) && !live.contains(given) && llvm::count(op->getOperands(), given) == 1)
      return true;
    OpBuilder before(op);
    py::RetainOp::create(before, op->getLoc(), given);
    return false;
  }

  /// Returns the inputs whose own references it gives.
  ValueSet giveInputs(py::TakingOp op, const ValueSet &live) {
    ValueSet moved, kept;
    addOwners(py::stateOperand(op)->get(), kept);
    OpBuilder before(op);
    for (Value input : op.getTakenOperands())
      if (py::holdsReference(input.getType()) && !(isOwned(input) && !live.contains(input) &&
                                                   !kept.contains(input) && moved.insert(input)))
        py::RetainOp::create(before, op->getLoc(), input);
    // Release the objects from which the inputs were borrowed before the call, or they would
    // outlive it.
    for (Value owner : ownersUsedBy(op))
      if (!live.contains(owner) && !kept.contains(owner) && moved.insert(owner))
        py::ReleaseOp::create(before, op->getLoc(), owner);
    return moved;
  }

  /// `retained` is null, or has a reference that was meant for the op and that it has not taken.
  void releaseAtExit(Operation *op, const ValueSet &live, Value retained) {
    OpOperand *operand = py::stateOperand(op);
    auto state = operand ? operand->get().getDefiningOp<py::StateOp>() : nullptr;
    if (!state || (live.empty() && !retained))
      return;
    builder.setInsertionPoint(op);
    auto owning = cast<py::StateOp>(builder.clone(*state));
    owning.getOwnedMutable().assign(live.getArrayRef());
    if (retained)
      owning.getOwnedMutable().append(retained);
    operand->set(owning);
  }

  void rewrite(Block *block) {
    ValueSet live = liveAtEnd(block);
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(*block)))) {
      ValueSet used = ownersUsedBy(op);
      auto taker = dyn_cast<py::TakingOp>(op);
      bool givesAll = taker && taker.awaitsResult();
      ValueSet given = givesAll ? giveInputs(taker, live) : ValueSet();
      Value retained;
      used.set_subtract(given);
      builder.setLoc(op->getLoc());
      if (!op->hasTrait<OpTrait::IsTerminator>()) {
        builder.setInsertionPointAfter(op);
        if (py::borrows(op) && isOwned(op->getResult(0)))
          py::RetainOp::create(builder, op->getResult(0));
        for (Value taken : taker && !givesAll ? taker.getTakenOperands() : ValueRange())
          if (giveOperand(op, taken, live))
            used.remove(taken);
          else
            retained = taken;
        releaseUnless(live, used.getArrayRef());
        releaseUnless(live, op->getResults());
      } else if (!isa<py::ExitOp>(op)) {
        builder.setInsertionPoint(op);
        live.insert_range(passOperands(op, live));
        releaseUnless(live, used.getArrayRef());
      }
      for (Value result : op->getResults())
        live.remove(result);
      live.insert_range(ownersUsedBy(op));
      live.set_subtract(given);
      releaseAtExit(op, live, retained);
      live.insert_range(given);
      if (isa<py::KeepAliveOp>(op))
        op->erase();
    }
    builder.setInsertionPointToStart(block);
    releaseUnless(live, block->getArguments());
    if (Block *predecessor = block->getSinglePredecessor())
      releaseUnless(live, liveAtEnd(predecessor).getArrayRef());
  }

  void adoptArguments() {
    builder.setInsertionPointToStart(&function.front());
    for (Value argument : function.getArguments())
      if (isOwned(argument))
        py::RetainOp::create(builder, argument);
    py::AdoptOp::create(builder);
  }

  func::FuncOp function;
  ImplicitLocOpBuilder builder;
  bool adoptsArguments;
  llvm::DenseMap<Block *, ValueSet> liveIn;
};

struct InsertReferenceCounts : impl::InsertReferenceCountsBase<InsertReferenceCounts> {
  void runOnOperation() override {
    if (!py::isKernel(getOperation()))
      ReferenceCounter(getOperation()).run();
  }
};

} // namespace

} // namespace pvjit
