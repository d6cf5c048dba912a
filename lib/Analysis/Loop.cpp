#include "pvjit/Analysis/Loop.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace pvjit {
namespace {

py::HasNextOp testOf(Block *header, Block *preheader) {
  auto branch = dyn_cast<cf::CondBranchOp>(header->getTerminator());
  auto test = branch ? branch.getCondition().getDefiningOp<py::HasNextOp>() : nullptr;
  auto position = test ? dyn_cast<BlockArgument>(test.getPosition()) : nullptr;
  bool isCounted =
      position && position.getOwner() == header && preheader && preheader->getNumSuccessors() == 1;
  return isCounted ? test : nullptr;
}

Loop describe(CFGLoop *source, const DominanceInfo &dominance) {
  Loop loop{source->getLoopPredecessor(), source->getHeader()};
  loop.test = testOf(loop.header, loop.preheader);
  loop.blocks.insert_range(source->blocks());
  for (CFGLoop *inner : *source)
    loop.inner.push_back(describe(inner, dominance));

  SmallVector<Block *> latches;
  source->getLoopLatches(latches);
  for (Block *block : loop.blocks) {
    const Loop *inner = loop.innerLoopOf(block);
    if ((inner && inner->conditional.contains(block)) || llvm::any_of(latches, [&](Block *latch) {
          return !dominance.dominates(inner ? inner->header : block, latch);
        }))
      loop.conditional.insert(block);
  }
  return loop;
}

} // namespace

const Loop *Loop::innerLoopOf(Block *block) const {
  auto found = llvm::find_if(inner, [&](const Loop &loop) { return loop.blocks.contains(block); });
  return found == inner.end() ? nullptr : &*found;
}

SmallVector<Operation *> Loop::operations() const {
  SmallVector<Operation *> all;
  for (Block *block : blocks)
    llvm::append_range(all, llvm::make_pointer_range(*block));
  return all;
}

SmallVector<std::pair<Block *, unsigned>> Loop::exits() const {
  SmallVector<std::pair<Block *, unsigned>> edges;
  for (Block *block : blocks)
    for (auto [side, successor] : llvm::enumerate(block->getSuccessors()))
      if (!blocks.contains(successor) && !leadsToExit(successor))
        edges.emplace_back(block, side);
  return edges;
}

Blocks Loop::blocksWithTails() const {
  Blocks region = blocks;
  auto addUsers = [&](Value value) {
    for (Operation *user : value.getUsers()) {
      SmallVector<Block *> chain;
      for (Block *block = user->getBlock(); !region.contains(block);) {
        chain.push_back(block);
        // A block with arguments is where the loop hands its values over.
        block = block->getNumArguments() == 0 ? block->getSinglePredecessor() : nullptr;
        if (!block)
          return false;
      }
      region.insert_range(llvm::reverse(chain));
    }
    return true;
  };
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < region.size(); ++next) {
    Block *block = region[next];
    if (!llvm::all_of(block->getArguments(), addUsers) || !llvm::all_of(*block, [&](Operation &op) {
          return llvm::all_of(op.getResults(), addUsers);
        }))
      return {};
  }
  return region;
}

StringRef Loop::whyOrdered() const {
  if (header->getNumArguments() > 1)
    return "it carries a variable from one iteration to the next";
  return llvm::any_of(exits(), [&](auto edge) { return edge.first != header; }) ? "it can end early"
                                                                                : "";
}

bool Loop::startsAtZero() const {
  auto start = test ? preheader->getTerminator()
                          ->getOperand(position().getArgNumber())
                          .getDefiningOp<py::WidenOp>()
                    : nullptr;
  return start && py::constantInt64(start.getInput()) == 0;
}

bool Loop::alwaysRunsWhole() const {
  return startsAtZero() && llvm::none_of(operations(), [&](Operation *op) {
           return py::stateOperand(op) || py::needsGil(op) ||
                  (op->getBlock() != header && llvm::any_of(op->getSuccessors(), [&](Block *next) {
                     return !blocks.contains(next);
                   }));
         });
}

std::optional<int64_t> Loop::expectedLength() const {
  if (!test)
    return isLeftOver() ? std::optional<int64_t>(1) : std::nullopt;
  auto seen = test->getAttrOfType<IntegerAttr>(expectedLengthAttribute);
  return seen ? seen.getInt() : py::constantInt64(length());
}

bool Loop::isLeftOver() const {
  return !test && llvm::any_of(blocks, [&](Block *block) {
    return block->getTerminator()->hasAttr(leftOverAttribute) && !innerLoopOf(block);
  });
}

bool Loop::carriesFloat() const {
  return llvm::any_of(header->getArgumentTypes(), [](Type type) {
    return py::anyPart(type, [](Type part) {
      auto scalar = dyn_cast<py::ScalarType>(part);
      return isa<py::FloatType, py::ComplexType>(part) ||
             (scalar && infoOf(scalar.getDtype()).category >= Category::Float);
    });
  });
}

bool Loop::remembersSometimes() const {
  return llvm::any_of(conditional,
                      [](Block *block) { return !block->getOps<py::RememberOp>().empty(); });
}

void Loop::remark(const llvm::Twine &text) const {
  if (!isLeftOver())
    emitRemark(header->getTerminator()->getLoc(), text);
}

std::vector<Loop> findLoops(FunctionOpInterface function) {
  if (function.getFunctionBody().hasOneBlock())
    return {};
  DominanceInfo dominance(function);
  CFGLoopInfo info(dominance.getDomTree(&function.getFunctionBody()));
  std::vector<Loop> loops;
  for (CFGLoop *loop : llvm::reverse(info))
    loops.push_back(describe(loop, dominance));
  return loops;
}

void forEachLoop(ArrayRef<Loop> loops, function_ref<void(const Loop &)> visit) {
  for (const Loop &loop : loops) {
    forEachLoop(loop.inner, visit);
    visit(loop);
  }
}

bool leadsToExit(Block *block) {
  llvm::SmallPtrSet<Block *, 4> seen;
  while (block->getNumSuccessors() == 1 && seen.insert(block).second)
    block = block->getSuccessor(0);
  return isa<py::ExitOp>(block->getTerminator());
}

SmallVector<Value> incomingValues(BlockArgument argument) {
  SmallVector<Value> values;
  for (BlockOperand &edge : argument.getOwner()->getUses())
    values.push_back(cast<BranchOpInterface>(edge.getOwner())
                         .getSuccessorOperands(edge.getOperandNumber())[argument.getArgNumber()]);
  return values;
}

void takeSide(Block *block, unsigned side) {
  Operation *branch = block->getTerminator();
  ImplicitLocOpBuilder builder(branch->getLoc(), branch);
  cf::BranchOp::create(builder, branch->getSuccessor(side));
  branch->erase();
}

void redirectBackEdges(const Loop &loop, Block *target) {
  for (BlockOperand &edge : llvm::make_early_inc_range(loop.header->getUses()))
    if (loop.blocks.contains(edge.getOwner()->getBlock()))
      edge.set(target);
}

Block *createBlockLike(OpBuilder &builder, Block *like) {
  SmallVector<Location> locations(like->getNumArguments(), like->getTerminator()->getLoc());
  return builder.createBlock(like, like->getArgumentTypes(), locations);
}

std::optional<SmallVector<Block *>> straightPath(Block *first, Block *end) {
  SmallVector<Block *> path;
  for (Block *block = first; block != end; block = block->getSuccessor(0)) {
    if (block->getNumSuccessors() != 1 || !block->getSinglePredecessor())
      return std::nullopt;
    path.push_back(block);
  }
  return path;
}

void cloneBlocks(const Blocks &blocks, Block *next, IRMapping &copies) {
  OpBuilder builder(next->getParent()->getContext());
  for (Block *block : blocks) {
    Block *copy = builder.createBlock(next);
    copies.map(block, copy);
    for (BlockArgument argument : block->getArguments())
      copies.map(argument, copy->addArgument(argument.getType(), argument.getLoc()));
  }
  for (Block *block : blocks) {
    builder.setInsertionPointToEnd(copies.lookup(block));
    for (Operation &op : *block)
      builder.clone(op, copies);
  }
}

} // namespace pvjit
