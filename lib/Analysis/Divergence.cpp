#include "pvjit/Analysis/Divergence.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace pvjit {
namespace {

/// What an op does to an integer or an address, before the lowering or after it.
enum class Arithmetic : uint8_t { Other, Add, Subtract, Multiply };

Arithmetic arithmeticOf(Operation *op) {
  using enum Arithmetic;
  if (auto binary = dyn_cast<py::BinaryOp>(op); binary && isa<py::IntType>(binary.getType()))
    return binary.getKind() == BinaryKind::Add   ? Add
           : binary.getKind() == BinaryKind::Sub ? Subtract
           : binary.getKind() == BinaryKind::Mul ? Multiply
                                                 : Other;
  // An index or a conversion between integers keeps its operand's step, as adding zero would.
  auto convert = dyn_cast<py::ConvertOp>(op);
  if (isa<arith::AddIOp, LLVM::GEPOp, py::IndexOp>(op) ||
      (convert && isa<py::IntType>(convert.getType())))
    return Add;
  return isa<arith::SubIOp>(op) ? Subtract : isa<arith::MulIOp>(op) ? Multiply : Other;
}

} // namespace

Divergence::Divergence(ArrayRef<Block *> blocks, ArrayRef<Loop> loops, Value lane, Known known)
    : order(blocks) {
  for (auto [rank, block] : llvm::enumerate(order))
    ranks[block] = rank;
  addLoops(loops, nullptr);
  buildTree();
  shapes[lane] = Shape::Adjacent;
  while (propagate(known)) {
  }
}

void Divergence::addLoops(ArrayRef<Loop> loops, const Loop *parent) {
  for (const Loop &loop : loops) {
    if (!ranks.contains(loop.header))
      continue;
    parents[&loop] = parent;
    for (Block *block : loop.blocks)
      innermost[block] = &loop;
    addLoops(loop.inner, &loop);
  }
}

/// In a reducible graph the forward edges decide it, so one pass in order is enough.
Block *Divergence::findDominator(Block *block) const {
  Block *common = nullptr;
  for (Block *from : block->getPredecessors()) {
    if (ranks.lookup_or(from, SIZE_MAX) >= ranks.lookup(block))
      continue;
    for (common = common ? common : from; common != from;) {
      Block *&later = ranks.lookup(common) > ranks.lookup(from) ? common : from;
      later = dominators.lookup(later);
    }
  }
  return common;
}

void Divergence::buildTree() {
  for (Block *block : order)
    tree.try_emplace(block);
  for (Block *block : llvm::drop_begin(order)) {
    Block *parent = findDominator(block);
    dominators[block] = parent;
    const Loop *left = nullptr;
    for (const Loop *loop = loopOf(parent); loop && !loop->blocks.contains(block);
         loop = parents.lookup(loop))
      left = loop;
    (left ? tree[left->header].after : tree[parent].inside).push_back(block);
    if (Block *from = left ? left->preheader : parent; allPathsMeetAt(from, block))
      followers[block] = from;
  }
  // The likely successor comes first, so that the unlikely one's values are blended into its
  // values.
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
      if (successor == order.front() ||
          (isHeader(successor) && loopOf(successor)->blocks.contains(from)))
        return false;
      if (successor != block && ranks.contains(successor))
        reached.insert(successor);
    }
  }
  return true;
}

bool Divergence::leavesDivergentLoop(Block *from, Block *to) const {
  for (const Loop *loop = loopOf(from); loop && !loop->blocks.contains(to);
       loop = parents.lookup(loop))
    if (divergentLoops.contains(loop))
      return true;
  return false;
}

bool Divergence::escapes(OpOperand &use) const {
  const Loop *loop = loopOf(use.get().getParentBlock());
  return loop && !loop->blocks.contains(use.getOwner()->getBlock());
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
  // The first block's test is made before the lanes start, and an exit gives up all of them.
  return isa<cf::CondBranchOp>(branch) && shapeOf(branch->getOpOperand(0)) != Shape::Uniform &&
         block != order.front() && llvm::none_of(block->getSuccessors(), leadsToExit);
}

void Divergence::assignOwner(Block *block) {
  if (isHeader(block)) {
    const Loop *loop = loopOf(block);
    owners[block] = divergentLoops.contains(loop) ? block : ownerOf(loop->preheader);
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
  SmallVector<Shape> inputs;
  for (OpOperand &use : op->getOpOperands())
    if (!isa<py::StateType>(use.get().getType()))
      inputs.push_back(shapeOf(use));
  Shape widest = inputs.empty() ? Shape::Uniform : *llvm::max_element(inputs);
  if (!isAffine(widest))
    return widest;
  bool isAlone = llvm::count_if(inputs, isAffine) == 1;
  switch (arithmeticOf(op)) {
  case Arithmetic::Add:
    return isAlone ? widest : Shape::Strided;
  case Arithmetic::Subtract:
    return inputs.back() == Shape::Uniform ? widest : Shape::Strided;
  case Arithmetic::Multiply:
    return isAlone ? Shape::Strided : Shape::Varying;
  case Arithmetic::Other:
    break;
  }
  return Shape::Varying;
}

bool Divergence::propagate(Known known) {
  bool changed = false;
  auto raise = [&](Value value, Shape shape) {
    changed |= shape > shapeOf(value);
    shapes[value] = std::max(shapeOf(value), shape);
  };
  auto passesVarying = [&](BlockOperand &edge, BlockArgument argument) {
    SuccessorOperands operands =
        cast<BranchOpInterface>(edge.getOwner()).getSuccessorOperands(edge.getOperandNumber());
    return shapeOf(edge.getOwner()->getOpOperand(
               operands.getOperandIndex(argument.getArgNumber()))) != Shape::Uniform;
  };
  owners[order.front()] = order.front();
  for (Block *block : order) {
    if (block != order.front()) {
      assignOwner(block);
      for (BlockArgument argument : block->getArguments())
        if (blends(block) || llvm::any_of(block->getUses(), [&](BlockOperand &edge) {
              return passesVarying(edge, argument);
            }))
          raise(argument, Shape::Varying);
    }
    for (Operation &op : *block)
      for (Value result : op.getResults()) {
        std::optional<Shape> shape = known ? known(result, *this) : std::nullopt;
        raise(result, shape ? *shape : computeShape(&op));
      }
  }
  for (const Loop *loop : parents.keys())
    for (Block *latch : loop->header->getPredecessors())
      if (loop->blocks.contains(latch) && ownerOf(latch) != ownerOf(loop->header))
        changed |= divergentLoops.insert(loop).second;
  return changed;
}

} // namespace pvjit
