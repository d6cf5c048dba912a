// Makes one loop of two that follow each other and cannot fail. They then share their loads, or
// their chains of additions overlap.
#include "pvjit/Analysis/Dependences.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_FUSELOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

class Fuser {
public:
  Fuser(const Loop &outer, const Loop &first, const Loop &second)
      : first(first), second(second), slopes(outer), firstSlopes(first),
        dependences(outer, slopes) {}

  bool run() {
    std::optional<SmallVector<Block *>> between =
        straightPath(first.header->getSuccessor(1), second.header);
    // A chain of floats would stop LLVM from vectorising the other loop.
    if (!between || !isSameExpression(first.length(), second.length()) ||
        first.carriesFloat() != second.carriesFloat() || second.remembersSometimes() ||
        !sortBetween(*between) || !accessesKeepOrder() || !(sharesArray || first.carriesFloat()))
      return false;
    second.remark("fused with the loop before it");
    fuse();
    return true;
  }

private:
  /// Finds what can go before the first loop. False if the second needs something that cannot.
  bool sortBetween(ArrayRef<Block *> between) {
    auto comesLate = [&](Value value) {
      return first.defines(value) || (llvm::is_contained(between, value.getParentBlock()) &&
                                      !early.contains(value.getDefiningOp()));
    };
    for (Block *block : between)
      for (Operation &op : block->without_terminator()) {
        if (!py::isPure(&op))
          return false;
        if (llvm::none_of(op.getOperands(), comesLate))
          early.insert(&op);
      }
    auto isUsedAfterwards = [&](Operation &op) {
      return llvm::any_of(op.getUsers(), [&](Operation *user) {
        return !second.blocks.contains(user->getBlock());
      });
    };
    return llvm::none_of(second.preheader->getTerminator()->getOperands(), comesLate) &&
           llvm::none_of(*second.header, isUsedAfterwards) &&
           llvm::none_of(second.operations(),
                         [&](Operation *op) { return llvm::any_of(op->getOperands(), comesLate); });
  }

  /// Whether each element that one writes and the other uses belongs to one position.
  bool accessesKeepOrder() {
    for (const Access &a : dependences.accesses)
      for (const Access &b : dependences.accesses) {
        if (!first.blocks.contains(a.op->getBlock()) || !second.blocks.contains(b.op->getBlock()))
          continue;
        sharesArray |= a.array == b.array;
        Dependences::Relation relation =
            a.isStore() || b.isStore() ? dependences.relate(a, b) : Dependences::Relation::Apart;
        auto isPrivate = [&](auto indices) {
          auto [x, y] = indices;
          return firstSlopes.stepsByOne(x) &&
                 isSameGiven(x, y, {first.position(), second.position()});
        };
        if (relation == Dependences::Relation::Unknown ||
            (relation == Dependences::Relation::SameArray &&
             llvm::none_of(llvm::zip(a.indices, b.indices), isPrivate)))
          return false;
      }
    return !dependences.needsTests();
  }

  /// The first header carries the variables of both, and each of its iterations goes on to one of
  /// the second.
  void fuse() {
    auto enterFirst = cast<cf::BranchOp>(first.preheader->getTerminator()),
         enterSecond = cast<cf::BranchOp>(second.preheader->getTerminator());
    for (Operation *op : early)
      op->moveBefore(enterFirst);
    ImplicitLocOpBuilder builder(second.test->getLoc(), enterSecond);
    Block *afterFirst = createBlockLike(builder, first.header),
          *afterSecond = createBlockLike(builder, second.header);
    redirectBackEdges(first, afterFirst);
    redirectBackEdges(second, afterSecond);
    cf::BranchOp::create(builder, first.header,
                         llvm::to_vector_of<Value>(llvm::concat<BlockArgument>(
                             afterFirst->getArguments(), afterSecond->getArguments())));
    builder.setInsertionPointToEnd(afterFirst);
    cf::BranchOp::create(builder, second.header);

    BlockArgument position = second.position();
    for (BlockArgument variable : second.header->getArguments()) {
      Value carried = first.header->addArgument(variable.getType(), variable.getLoc());
      variable.replaceAllUsesWith(variable == position ? first.position() : carried);
    }
    second.header->eraseArguments(0, second.header->getNumArguments());
    enterFirst.getDestOperandsMutable().append(enterSecond.getDestOperands());
    enterSecond.getDestOperandsMutable().clear();
    enterSecond.setDest(second.header->getSuccessor(1));
    takeSide(second.header, 0);
  }

  const Loop &first;
  const Loop &second;
  Slopes slopes;
  Slopes firstSlopes;
  Dependences dependences;
  llvm::SetVector<Operation *> early;
  bool sharesArray = false;
};

bool fuseOnePair(const Loop &outer) {
  auto isCandidate = [](const Loop &loop) { return loop.inner.empty() && loop.alwaysRunsWhole(); };
  for (const Loop &first : llvm::make_filter_range(outer.inner, isCandidate))
    for (const Loop &second : llvm::make_filter_range(outer.inner, isCandidate))
      if (&first != &second && Fuser(outer, first, second).run())
        return true;
  return false;
}

struct FuseLoops : impl::FuseLoopsBase<FuseLoops> {
  void runOnOperation() override {
    for (bool changed = true; changed;) {
      changed = false;
      forEachLoop(findLoops(getOperation()),
                  [&](const Loop &loop) { changed = changed || (loop.test && fuseOnePair(loop)); });
      if (changed)
        removeDeadCode(getOperation());
    }
  }
};

} // namespace

} // namespace pvjit
