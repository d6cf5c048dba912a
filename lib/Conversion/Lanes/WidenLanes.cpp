// Turns a kernel for one lane into one for all of them.
//
// MLIR's vectorisers need structured loops with the same bounds in every lane, and a kernel is any
// reducible graph. So its blocks are laid end to end, each under the mask of the lanes that reach
// it, and skipped if there are none. Masks and block arguments go through variables, which LLVM
// promotes.
#include "VectorOps.h"
#include "pvjit/Analysis/Divergence.h"

#include "Conversion/LoweringTuning.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "pvjit/ABI/Limits.h"
#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Dialect/Ops.h"
#include "pvjit/Transforms/Passes.h"
#include "llvm/ADT/PostOrderIterator.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_WIDENLANES
#include "pvjit/Conversion/Passes.h.inc"

namespace {

using namespace lanes;

/// A kernel's arguments after the context and the depth.
constexpr unsigned laneArgument = 2, countArgument = 3;

/// Lanes that `continue` then wait there for the others, and the loop's counter stays uniform.
void mergeBackEdges(const Loop &loop) {
  Block *header = loop.header, *latch = &header->getParent()->emplaceBlock();
  for (BlockArgument argument : header->getArguments())
    latch->addArgument(argument.getType(), argument.getLoc());
  // An inner loop's new latch is not among the blocks, but leads only to its own header.
  redirectBackEdges(loop, latch);
  auto passed = llvm::map_to_vector(latch->getArguments(), [](BlockArgument merged) -> Value {
    SmallVector<Value> values = incomingValues(merged);
    return llvm::all_equal(values) ? values.front() : merged;
  });
  OpBuilder builder = OpBuilder::atBlockEnd(latch);
  cf::BranchOp::create(builder, header->getTerminator()->getLoc(), header, passed);
}

/// Gives the kernel an entry that does not branch, and each loop a single back edge.
std::vector<Loop> normalise(LLVM::LLVMFuncOp kernel) {
  Block &entry = kernel.front();
  Block *rest = entry.splitBlock(entry.getTerminator());
  OpBuilder builder = OpBuilder::atBlockEnd(&entry);
  cf::BranchOp::create(builder, kernel.getLoc(), rest);
  forEachLoop(findLoops(kernel), mergeBackEdges);
  return findLoops(kernel);
}

class Widener {
public:
  Widener(LLVM::LLVMFuncOp source, LLVM::LLVMFuncOp target, unsigned width, int64_t fewestBusy,
          const WidenLanesOptions &options)
      : source(source), target(target), fewestBusy(fewestBusy), loops(normalise(source)),
        divergence(llvm::to_vector(llvm::ReversePostOrderTraversal<Block *>(&source.front())),
                   loops, source.getArgument(laneArgument)),
        ops(target, width, options.hasMaskRegisters), builder(ops.builder) {
    ops.guardedMath = options.guardedMath;
  }

  void run() {
    builder.setInsertionPointToEnd(target.addEntryBlock(builder));
    Type i64 = builder.getI64Type();
    for (auto [old, argument] : llvm::zip(source.getArguments(), target.getArguments()))
      values[old] = {argument};
    Lanes lane =
        values[source.getArgument(laneArgument)] = {ops.constant(i64, 0), ops.constant(i64, 1)};
    ops.count = target.getArgument(countArgument);
    ops.entryMask = masks[&source.front()] = ops.create<arith::CmpIOp>(
        arith::CmpIPredicate::ult, ops.toVector(lane), ops.toVector({ops.count}));
    fuel = newVariable(i64);
    write(fuel, ops.constant(i64, limits::operationsPerBlock));
    credit = newVariable(i64);
    write(credit, ops.constant(i64, 0));
    emitInside(&source.front());
    Value zero = ops.create<LLVM::ZeroOp>(target.getResultTypes().front());
    ops.create<LLVM::ReturnOp>(ops.create<LLVM::InsertValueOp>(
        zero, ops.constant(builder.getI1Type(), -1), ArrayRef<int64_t>{0}));
  }

private:
  struct Variable {
    Value address;
    Type type;
  };

  Variable newVariable(Type type) { return {ops.allocate(type), type}; }
  Value read(Variable variable) {
    return ops.create<LLVM::LoadOp>(variable.type, variable.address);
  }
  void write(Variable variable, Value value) { ops.create<LLVM::StoreOp>(value, variable.address); }

  void assign(Variable variable, Lanes lanes, bool blends) {
    Value value = isa<VectorType>(variable.type) ? ops.toVector(lanes) : lanes.value;
    write(variable, blends ? ops.create<LLVM::SelectOp>(ops.mask, value, read(variable)) : value);
  }

  Variable variableFor(DenseMap<Value, Variable> &variables, Value value, Shape shape) {
    Variable &variable = variables[value];
    if (!variable.address)
      variable =
          newVariable(shape == Shape::Uniform ? value.getType() : ops.vectorOf(value.getType()));
    return variable;
  }
  Variable argumentVariable(Value argument) {
    return variableFor(arguments, argument, divergence.shapeOf(argument));
  }
  Variable escapeVariable(OpOperand &use) {
    Shape shape = divergence.shapeOf(use);
    return variableFor(shape == Shape::Uniform ? uniformEscapes : varyingEscapes, use.get(), shape);
  }

  bool ownsMask(Block *block) const { return divergence.ownerOf(block) == block; }

  /// The lanes that are waiting at a block that has a mask of its own, or else whether all are.
  Variable arrivals(Block *block) {
    Variable &variable = waiting[block];
    if (!variable.address)
      variable = newVariable(ownsMask(block) ? Type(ops.vectorOf(builder.getI1Type()))
                                             : builder.getI1Type());
    return variable;
  }
  Value hasArrivals(Block *block) {
    return ownsMask(block) ? ops.any(read(arrivals(block))) : read(arrivals(block));
  }
  void clearArrivals(Block *block) {
    write(arrivals(block), ops.create<LLVM::ZeroOp>(arrivals(block).type));
  }

  /// Keeps what an earlier visit left from being carried around the loops outside.
  void prepare(ArrayRef<Block *> blocks) {
    for (Block *block : blocks) {
      clearArrivals(block);
      for (Value argument : block->getArguments())
        write(argumentVariable(argument),
              ops.create<LLVM::UndefOp>(argumentVariable(argument).type));
    }
  }

  Lanes lanesOf(OpOperand &use) {
    return divergence.escapes(use) ? Lanes{read(escapeVariable(use))} : values.lookup(use.get());
  }

  void define(Value value, Lanes lanes) {
    values[value] = lanes;
    bool blends = llvm::any_of(value.getUsers(), [&](Operation *user) {
      return divergence.leavesDivergentLoop(value.getParentBlock(), user->getBlock());
    });
    for (OpOperand &use : value.getUses())
      if (divergence.escapes(use))
        assign(escapeVariable(use), lanes, blends && divergence.shapeOf(use) != Shape::Uniform);
  }

  /// What running the blocks under it costs, or INT32_MAX if they must not run with an empty mask.
  int64_t speculationCost(Block *block) {
    if (divergence.isHeader(block))
      return INT32_MAX;
    int64_t cost = 0;
    for (Operation &op : *block) {
      bool isUniform = llvm::all_of(op.getOpOperands(), [&](OpOperand &use) {
        return divergence.shapeOf(use) == Shape::Uniform;
      });
      bool mayTrap = isa<LLVM::LoadOp, cf::AssertOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
                         arith::RemUIOp>(op);
      if (isa<LLVM::CallOp>(op) || (isUniform && mayTrap))
        return INT32_MAX;
      cost += isUniform ? 0
              : isa<LLVM::LoadOp, LLVM::StoreOp>(op) && !op.hasAttr(privateAttribute)
                  ? tuning::speculatedOperations
                  : 1;
    }
    for (Block *child : divergence.childrenOf(block).inside)
      cost += speculationCost(child);
    return cost;
  }

  void emit(Block *block) {
    bool isSkippable = !divergence.alwaysRuns(block) &&
                       !(ownsMask(block) && speculationCost(block) <= tuning::speculatedOperations);
    Block *after = isSkippable ? ops.newBlock() : nullptr;
    if (after) {
      Block *then = ops.newBlock();
      auto fork = dyn_cast_or_null<cf::CondBranchOp>(
          block->getSinglePredecessor() ? block->getSinglePredecessor()->getTerminator() : nullptr);
      SmallVector<int32_t> weights(fork ? fork.getWeights() : ArrayRef<int32_t>());
      if (fork && fork.getFalseDest() == block)
        std::ranges::reverse(weights);
      ops.create<cf::CondBranchOp>(hasArrivals(block), then, after, ValueRange(), weights);
      builder.setInsertionPointToEnd(then);
    }
    if (divergence.isHeader(block))
      emitLoop(block);
    else
      emitInside(block);
    if (after) {
      ops.create<cf::BranchOp>(after);
      builder.setInsertionPointToEnd(after);
    }
  }

  /// The most iterations that a loop will run, if that is known before it and it has no other exit.
  Value lengthOf(const Loop *loop) {
    auto fork = dyn_cast<cf::CondBranchOp>(loop->header->getTerminator());
    Operation *test = fork ? fork.getCondition().getDefiningOp() : nullptr;
    if (!test || !test->hasAttr(countsAttribute) ||
        llvm::any_of(loop->exits(), [&](auto edge) { return edge.first != loop->header; }))
      return nullptr;
    OpOperand &length = test->getOpOperand(1);
    bool isKnown = !loop->defines(length.get()) && divergence.shapeOf(length) == Shape::Uniform;
    return isKnown ? lanesOf(length).value : nullptr;
  }

  void spendFuel(const Loop *loop, Value iterations) {
    int64_t operations = 0;
    for (Block *block : loop->blocks)
      for (Operation &op : *block)
        operations += isa<LLVM::CallOp>(op) ? tuning::operationsPerCall : 1;
    iterations =
        ops.create<arith::MinUIOp>(iterations, ops.constant(fuel.type, limits::operationsPerBlock));
    write(fuel, ops.create<arith::SubIOp>(
                    read(fuel),
                    ops.create<arith::MulIOp>(iterations, ops.constant(fuel.type, operations))));
    ops.abandonIf(ops.create<arith::CmpIOp>(arith::CmpIPredicate::slt, read(fuel),
                                            ops.constant(fuel.type, 0)));
  }

  /// A few lanes that go on far longer than the rest are quicker in scalar code.
  void checkOccupancy(Block *header) {
    Value busy = ops.countOf(read(arrivals(header)));
    write(credit, ops.create<arith::AddIOp>(
                      read(credit),
                      ops.create<arith::SubIOp>(busy, ops.constant(credit.type, fewestBusy))));
    ops.abandonIf(ops.create<arith::CmpIOp>(arith::CmpIPredicate::slt, read(credit),
                                            ops.constant(credit.type, -tuning::idleAllowance)));
  }

  void emitLoop(Block *header) {
    const Loop *loop = divergence.loopOf(header);
    Value length = lengthOf(loop);
    if (length)
      spendFuel(loop, length);
    prepare(divergence.childrenOf(header).after);
    Block *again = ops.newBlock(), *done = ops.newBlock();
    ops.create<cf::BranchOp>(again);
    builder.setInsertionPointToEnd(again);
    if (!length)
      spendFuel(loop, ops.constant(fuel.type, 1));
    if (ownsMask(header) && fewestBusy > 1)
      checkOccupancy(header);
    emitInside(header);
    ops.create<cf::CondBranchOp>(hasArrivals(header), again, done);
    builder.setInsertionPointToEnd(done);
    for (Block *child : divergence.childrenOf(header).after)
      emit(child);
  }

  void emitInside(Block *block) {
    if (!block->isEntryBlock() && ownsMask(block))
      masks[block] = read(arrivals(block));
    ops.mask = masks.lookup(divergence.ownerOf(block));
    if (!block->isEntryBlock()) {
      clearArrivals(block);
      for (Value argument : block->getArguments())
        define(argument, {read(argumentVariable(argument))});
    }
    prepare(divergence.childrenOf(block).inside);
    for (Operation &op : block->without_terminator())
      emitOp(&op);
    emitBranch(block->getTerminator());
    for (Block *child : divergence.childrenOf(block).inside)
      emit(child);
  }

  void emitOp(Operation *op) {
    builder.setLoc(op->getLoc());
    auto inputs =
        llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &use) { return lanesOf(use); });
    bool isUniform = llvm::all_of(op->getOpOperands(), [&](OpOperand &use) {
      return divergence.shapeOf(use) == Shape::Uniform;
    });
    Lanes result;
    if (isa<cf::AssertOp>(op)) {
      Value holds = inputs[0].value;
      ops.abandonIf(isUniform ? ops.create<arith::XOrIOp>(holds, ops.constant(holds.getType(), -1))
                              : ops.any(ops.where(holds, false)));
    } else if (auto call = dyn_cast<LLVM::CallOp>(op);
               call && call.getCallee() == busyLanesSymbol) {
      result = {ops.countOf(ops.mask)};
    } else if (isUniform) {
      Operation *copy = builder.clone(*op);
      copy->setOperands(llvm::map_to_vector(inputs, [](Lanes input) { return input.value; }));
      result = {copy->getNumResults() == 1 ? copy->getResult(0) : Value()};
    } else {
      bool hasStep = op->getNumResults() == 1 && isAffine(divergence.shapeOf(op->getResult(0)));
      result = hasStep ? ops.affine(op, inputs) : Lanes{ops.varying(op, inputs)};
    }
    if (op->getNumResults() == 1)
      define(op->getResult(0), result);
  }

  void takeEdge(Operation *branch, unsigned side) {
    Block *to = branch->getSuccessor(side);
    SuccessorOperands operands = cast<BranchOpInterface>(branch).getSuccessorOperands(side);
    bool isFirst =
        reached.insert(to).second && divergence.loopOf(to) == divergence.loopOf(branch->getBlock());
    for (BlockArgument argument : to->getArguments())
      assign(argumentVariable(argument),
             lanesOf(branch->getOpOperand(operands.getOperandIndex(argument.getArgNumber()))),
             divergence.blends(to) && !isFirst);
    Variable arrived = arrivals(to);
    write(arrived, ownsMask(to) ? Value(ops.create<arith::OrIOp>(read(arrived), ops.mask))
                                : ops.constant(arrived.type, -1));
  }

  void emitBranch(Operation *branch) {
    if (isa<cf::BranchOp>(branch))
      takeEdge(branch, 0);
    auto fork = dyn_cast<cf::CondBranchOp>(branch);
    if (!fork)
      return;
    Value condition = lanesOf(branch->getOpOperand(0)).value;
    if (divergence.branchDiverges(branch->getBlock())) {
      std::array sides = {ops.where(condition, true), ops.where(condition, false)};
      for (auto [side, mask] : llvm::enumerate(sides)) {
        ops.mask = mask;
        takeEdge(branch, side);
      }
      return;
    }
    std::array sides = {ops.newBlock(), ops.newBlock()};
    Block *after = ops.newBlock();
    ops.create<cf::CondBranchOp>(condition, sides[0], sides[1], ValueRange(), fork.getWeights());
    for (auto [side, block] : llvm::enumerate(sides)) {
      builder.setInsertionPointToEnd(block);
      takeEdge(branch, side);
      ops.create<cf::BranchOp>(after);
    }
    builder.setInsertionPointToEnd(after);
  }

  LLVM::LLVMFuncOp source, target;
  int64_t fewestBusy;
  std::vector<Loop> loops;
  Divergence divergence;
  VectorOps ops;
  ImplicitLocOpBuilder &builder;
  DenseMap<Value, Lanes> values;
  DenseMap<Block *, Value> masks;
  DenseMap<Value, Variable> arguments, uniformEscapes, varyingEscapes;
  DenseMap<Block *, Variable> waiting;
  /// The blocks to which some edge has been written.
  DenseSet<Block *> reached;
  Variable fuel, credit;
};

struct WidenLanes : impl::WidenLanesBase<WidenLanes> {
  using Base::Base;

  void runOnOperation() override {
    for (LLVM::LLVMFuncOp source : llvm::to_vector(getOperation().getOps<LLVM::LLVMFuncOp>())) {
      auto width = dyn_cast_or_null<IntegerAttr>(source->removeAttr(py::lanesAttribute));
      if (!width)
        continue;
      auto busy = dyn_cast_or_null<IntegerAttr>(source->removeAttr(busyLanesAttribute));
      Widener(source, OpBuilder(source).cloneWithoutRegions(source), width.getInt(),
              busy ? busy.getInt() : 0, {hasMaskRegisters, guardedMath})
          .run();
      source.erase();
    }
  }
};

} // namespace

} // namespace pvjit
