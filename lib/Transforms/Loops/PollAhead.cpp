#include "PollAhead.h"

using namespace mlir;

namespace pvjit {
namespace {

constexpr unsigned mostForks = 4;

struct Lookahead {
  void follow(Operation *branch, unsigned side, IRMapping copies, unsigned forksLeft) {
    Block *target = branch->getSuccessor(side);
    if (!loop.blocks.contains(target) || copies.contains(target)) {
      finish(false);
      return;
    }
    copies.map(target, builder.getInsertionBlock());
    OperandRange passed =
        cast<BranchOpInterface>(branch).getSuccessorOperands(side).getForwardedOperands();
    copies.map(target->getArguments(), llvm::map_to_vector(passed, [&](Value each) {
                 return copies.lookupOrDefault(each);
               }));
    copy(*target, copies, forksLeft);
  }

  void copy(Block &block, IRMapping &copies, unsigned forksLeft) {
    for (Operation &op : block.without_terminator()) {
      OpOperand *state = py::stateOperand(&op);
      if (state && loop.defines(state->get()) && state->get().getDefiningOp<py::StateOp>()) {
        py::PollOp::create(builder, copies.lookup(state->get()), arrays);
        finish(true);
        return;
      }
      if (state || py::isObservable(&op)) {
        finish(false);
        return;
      }
      builder.clone(op, copies);
    }
    auto fork = dyn_cast<cf::CondBranchOp>(block.getTerminator());
    // The iteration is known to exist.
    if (!fork || &block == loop.header) {
      follow(block.getTerminator(), 0, copies, forksLeft);
      return;
    }
    if (forksLeft == 0) {
      finish(false);
      return;
    }
    Block *here = builder.getInsertionBlock(), *next = here->getNextNode();
    std::array<Block *, 2> sides = {};
    for (auto [side, start] : llvm::enumerate(sides)) {
      start = builder.createBlock(next);
      follow(fork, side, copies, forksLeft - 1);
    }
    builder.setInsertionPointToEnd(here);
    cf::CondBranchOp::create(builder, copies.lookupOrDefault(fork.getCondition()), sides[0],
                             sides[1]);
  }

  ImplicitLocOpBuilder &builder;
  const Loop &loop;
  function_ref<void(bool)> finish;
  /// Those outside any state that the loop's own polls check.
  SmallVector<Value> arrays;
};

} // namespace

void pollAhead(ImplicitLocOpBuilder &builder, const Loop &loop, Value position,
               function_ref<void(bool)> finish) {
  Lookahead lookahead{builder, loop, finish};
  for (Operation *op : loop.operations())
    if (auto poll = dyn_cast<py::PollOp>(op))
      lookahead.arrays = llvm::filter_to_vector(poll.getArrays(),
                                                [&](Value array) { return !loop.defines(array); });
  IRMapping copies;
  copies.map(loop.header, builder.getInsertionBlock());
  copies.map(loop.position(), position);
  lookahead.copy(*loop.header, copies, mostForks);
}

} // namespace pvjit
