#include "CountedLoop.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace pvjit {

SmallVector<Operation *> CountedLoop::operations() const {
  SmallVector<Operation *> all;
  for (Block *block : blocks)
    llvm::append_range(all, llvm::make_pointer_range(*block));
  return all;
}

llvm::SetVector<Block *> CountedLoop::blocksWithTails() const {
  llvm::SetVector<Block *> region = blocks;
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

std::vector<CountedLoop> findCountedLoops(func::FuncOp function) {
  if (function.getBody().hasOneBlock())
    return {};
  DominanceInfo dominance(function);
  CFGLoopInfo loops(dominance.getDomTree(&function.getBody()));
  std::vector<CountedLoop> counted;
  for (CFGLoop *loop : loops.getLoopsInPreorder()) {
    Block *header = loop->getHeader(), *preheader = loop->getLoopPredecessor();
    auto branch = dyn_cast<cf::CondBranchOp>(header->getTerminator());
    auto test = branch ? branch.getCondition().getDefiningOp<py::HasNextOp>() : nullptr;
    auto position = test ? dyn_cast<BlockArgument>(test.getPosition()) : nullptr;
    if (loop->isInnermost() && preheader && preheader->getNumSuccessors() == 1 && position &&
        position.getOwner() == header)
      counted.push_back({preheader, header, test, {loop->block_begin(), loop->block_end()}});
  }
  return counted;
}

} // namespace pvjit
