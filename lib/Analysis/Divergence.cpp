#include "pvjit/Analysis/Divergence.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "llvm/ADT/PostOrderIterator.h"

using namespace mlir;

namespace pvjit::lanes {
namespace {

OpOperand &operandFor(BlockOperand &edge, unsigned argument) {
  SuccessorOperands operands =
      cast<BranchOpInterface>(edge.getOwner()).getSuccessorOperands(edge.getOperandNumber());
  return edge.getOwner()->getOpOperand(operands.getOperandIndex(argument));
}

/// Lanes that `continue` then wait there for the others, and the loop's counter stays uniform.
void mergeBackEdges(CFGLoop *loop) {
  Block *header = loop->getHeader();
  auto edges = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_filter_range(header->getUses(), [&](BlockOperand &edge) {
        return loop->contains(edge.getOwner()->getBlock());
      })));
  Block *latch = &header->getParent()->emplaceBlock();
  SmallVector<Value> passed;
  for (BlockArgument argument : header->getArguments()) {
    auto values = llvm::map_to_vector(edges, [&](BlockOperand *edge) {
      return operandFor(*edge, argument.getArgNumber()).get();
    });
    Value merged = latch->addArgument(argument.getType(), argument.getLoc());
    passed.push_back(llvm::all_equal(values) ? values.front() : merged);
  }
  for (BlockOperand *edge : edges)
    edge->set(latch);
  OpBuilder builder = OpBuilder::atBlockEnd(latch);
  cf::BranchOp::create(builder, header->getTerminator()->getLoc(), header, passed);
}

} // namespace

Divergence::Divergence(LLVM::LLVMFuncOp kernel) : kernel(kernel) {
  // The dominator tree is only built for more than one block.
  Block &entry = kernel.front();
  Block *rest = entry.splitBlock(entry.getTerminator());
  OpBuilder builder = OpBuilder::atBlockEnd(&entry);
  cf::BranchOp::create(builder, kernel.getLoc(), rest);
  auto analyse = [&] { loops.emplace(dominance.emplace(kernel).getDomTree(&kernel.getBody())); };
  analyse();
  // Inner loops last, so that no new latch is yet in a loop that is still to come.
  llvm::for_each(loops->getLoopsInPreorder(), mergeBackEdges);
  analyse();

  llvm::append_range(order, llvm::ReversePostOrderTraversal<Block *>(&entry));
  buildTree();
  shapes[kernel.getArgument(laneArgument)] = Shape::Affine;
  while (propagate()) {
  }
}

void Divergence::buildTree() {
  for (Block *block : order)
    tree.try_emplace(block);
  for (Block *block : llvm::drop_begin(order)) {
    Block *parent = dominance->getNode(block)->getIDom()->getBlock();
    CFGLoop *left = nullptr;
    for (CFGLoop *loop = loopOf(parent); loop && !loop->contains(block);
         loop = loop->getParentLoop())
      left = loop;
    (left ? tree[left->getHeader()].after : tree[parent].inside).push_back(block);
    if (Block *from = left ? left->getLoopPredecessor() : parent; allPathsMeetAt(from, block))
      followers[block] = from;
  }
  // The likely side first, so that the unlikely one is what blends into it.
  for (auto &[block, children] : tree)
    std::ranges::stable_partition(children.inside, [&](Block *child) {
      return child == block->getSuccessor(0) && child->getSinglePredecessor();
    });
}

bool Divergence::allPathsMeetAt(Block *from, Block *block) const {
  llvm::SmallSetVector<Block *, 16> reached;
  reached.insert(from);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < reached.size(); ++next) {
    if (reached[next]->hasNoSuccessors())
      return false;
    for (Block *successor : reached[next]->getSuccessors()) {
      if (isHeader(successor) && loopOf(successor)->contains(from))
        return false;
      if (successor != block)
        reached.insert(successor);
    }
  }
  return true;
}

bool Divergence::leavesDivergentLoop(Block *from, Block *to) const {
  for (CFGLoop *loop = loopOf(from); loop && !loop->contains(to); loop = loop->getParentLoop())
    if (divergentLoops.contains(loop))
      return true;
  return false;
}

bool Divergence::escapes(OpOperand &use) const {
  CFGLoop *loop = loopOf(use.get().getParentBlock());
  return loop && !loop->contains(use.getOwner()->getBlock());
}

Shape Divergence::shapeOf(OpOperand &use) const {
  Shape shape = shapeOf(use.get());
  if (!escapes(use))
    return shape;
  return shape == Shape::Uniform &&
                 !leavesDivergentLoop(use.get().getParentBlock(), use.getOwner()->getBlock())
             ? shape
             : Shape::Varying;
}

bool Divergence::branchDiverges(Block *block) const {
  Operation *branch = block->getTerminator();
  return isa<cf::CondBranchOp>(branch) && shapeOf(branch->getOpOperand(0)) != Shape::Uniform;
}

void Divergence::assignOwner(Block *block) {
  if (isHeader(block)) {
    CFGLoop *loop = loopOf(block);
    owners[block] = divergentLoops.contains(loop) ? block : ownerOf(loop->getLoopPredecessor());
    return;
  }
  // Null stands for an edge that only some lanes take.
  SmallVector<Block *> incoming;
  bool comesAgain = false;
  for (Block *from : block->getPredecessors()) {
    comesAgain |= leavesDivergentLoop(from, block);
    incoming.push_back(branchDiverges(from) ? nullptr : ownerOf(from));
  }
  bool comeTogether = !comesAgain && incoming.front() && llvm::all_equal(incoming);
  if (comesAgain || (!comeTogether && incoming.size() > 1))
    blending.insert(block);
  owners[block] = alwaysRuns(block) ? ownerOf(followers.lookup(block))
                  : comeTogether    ? incoming.front()
                                    : block;
}

Shape Divergence::computeShape(Operation *op) const {
  auto inputs =
      llvm::map_to_vector(op->getOpOperands(), [&](OpOperand &use) { return shapeOf(use); });
  Shape widest = inputs.empty() ? Shape::Uniform : *llvm::max_element(inputs);
  bool isLinear = isa<arith::AddIOp, arith::SubIOp, LLVM::GEPOp>(op) ||
                  (isa<arith::MulIOp>(op) && llvm::is_contained(inputs, Shape::Uniform));
  return widest == Shape::Affine && !isLinear ? Shape::Varying : widest;
}

bool Divergence::propagate() {
  bool changed = false;
  auto raise = [&](Value value, Shape shape) {
    changed |= shape > shapeOf(value);
    shapes[value] = std::max(shapeOf(value), shape);
  };
  owners[order.front()] = order.front();
  for (Block *block : order) {
    if (!block->isEntryBlock()) {
      assignOwner(block);
      for (BlockArgument argument : block->getArguments())
        if (blends(block) || llvm::any_of(block->getUses(), [&](BlockOperand &edge) {
              return shapeOf(operandFor(edge, argument.getArgNumber())) != Shape::Uniform;
            }))
          raise(argument, Shape::Varying);
    }
    for (Operation &op : *block)
      for (Value result : op.getResults())
        raise(result, computeShape(&op));
  }
  for (CFGLoop *loop : loops->getLoopsInPreorder())
    if (ownerOf(loop->getLoopLatch()) != ownerOf(loop->getHeader()))
      changed |= divergentLoops.insert(loop).second;
  return changed;
}

} // namespace pvjit::lanes
