// Replaces a read of the heap with an earlier one that is sure to give the same, and drops a guard
// on what an earlier guard has tested.
//
// MLIR's CSE merges reads only within a block, and only where nothing at all is written between
// them, as an exit is. Here each resource has a *generation*, which changes at each write to it.
#include "pvjit/Transforms/Passes.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/PostOrderIterator.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_MERGEREADS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

using Generations = std::array<unsigned, py::Resources::count>;
/// An op's name, attributes, operands, and the generations of what it reads.
using Key = SmallVector<uintptr_t, 12>;

/// Whether it reads an array's element or helps to find one, as both do in `if a[i + 1] > m: m =
/// a[i + 1]`.
bool findsElement(Operation *op) {
  if (auto load = dyn_cast<py::LoadOp>(op)) {
    py::ArrayType type = load.getArray().getType();
    const DTypeInfo &element = infoOf(type.getDtype());
    return !isForeign(type.getOrigins()) &&
           (element.isInteger() || element.category == Category::Float);
  }
  return isa<py::IndexOp, py::DimOp>(op) || (isa<py::BinaryOp>(op) && py::mayRunEarly(op));
}

class Merger {
public:
  Merger(func::FuncOp function, DominanceInfo &dominance)
      : function(function), dominance(dominance), loops(dominance.getDomTree(&function.getBody())),
        isOnObjects(!function.getOps<py::ExpectOp>().empty()) {}

  void run() {
    for (Block *block : llvm::ReversePostOrderTraversal<Block *>(&function.front())) {
      Generations generations = generationsAtStartOf(block);
      for (Operation &op : llvm::make_early_inc_range(block->without_terminator()))
        visit(&op, generations);
      atEnd[block] = generations;
    }
  }

private:
  /// A back edge has not been visited, so a loop's header starts afresh.
  Generations generationsAtStartOf(Block *block) {
    Generations generations{};
    for (auto [resource, generation] : llvm::enumerate(generations)) {
      auto incoming = llvm::map_to_vector(block->getPredecessors(), [&](Block *from) {
        auto found = atEnd.find(from);
        return found == atEnd.end() ? ++lastGeneration : found->second[resource];
      });
      generation =
          !incoming.empty() && llvm::all_equal(incoming) ? incoming.front() : ++lastGeneration;
    }
    return generations;
  }

  uintptr_t numberOf(Value value) const {
    return reinterpret_cast<uintptr_t>(equals.lookup_or(value, value).getAsOpaquePointer());
  }

  /// An earlier op with the same key whose work is available here. If there is none, this is one.
  Operation *findEarlier(Operation *op, const Key &key) {
    SmallVector<Operation *, 1> &candidates = seen[key];
    for (Operation *earlier : llvm::reverse(candidates)) {
      // Only its exits' arguments may carry a value out of a loop, or the loop could not be cloned.
      CFGLoop *loop = loops.getLoopFor(earlier->getBlock());
      if (dominance.dominates(earlier->getBlock(), op->getBlock()) &&
          (!loop || loop->contains(op->getBlock())))
        return earlier;
    }
    candidates.push_back(op);
    return nullptr;
  }

  void visit(Operation *op, Generations &generations) {
    if (isOnObjects && op->hasTrait<py::Guard>()) {
      if (py::constantBool(op->getOperand(0)) == true ||
          findEarlier(op, {numberOf(op->getOperand(0))}))
        op->erase();
      return;
    }
    py::Effects effects(op);
    // A primitive says what it does to objects, and may write an array besides.
    constexpr auto elements = size_t(Storage::Anything);
    bool mayWriteElements = !effects.writes.isEmpty() || py::needsGil(op);
    for (auto [resource, generation] : llvm::enumerate(generations))
      if (effects.writes.contains(resource) || (mayWriteElements && resource == elements))
        generation = ++lastGeneration;
    if (findsElement(op) ||
        (isOnObjects && effects.onlyReads() && effects.reads != py::Resources::all() &&
         op->getNumResults() == 1 && (py::needsGil(op) || py::mayRunEarly(op))))
      merge(op, effects, generations);
  }

  void merge(Operation *op, const py::Effects &effects, const Generations &generations) {
    Value result = op->getResult(0);
    if (effects.createsIdentity && !py::isNumber(result.getType()))
      return;
    Key key;
    for (const void *part :
         {op->getName().getAsOpaquePointer(),
          const_cast<void *>(result.getType().getAsOpaquePointer()),
          const_cast<void *>(op->getPropertiesAsAttribute().getAsOpaquePointer())})
      key.push_back(reinterpret_cast<uintptr_t>(part));
    for (Value operand : op->getOperands())
      if (!isa<py::StateType>(operand.getType()))
        key.push_back(numberOf(operand));
    for (auto [resource, generation] : llvm::enumerate(generations))
      if (effects.reads.contains(resource))
        key.push_back(generation);
    Operation *earlier = findEarlier(op, key);
    if (!earlier)
      return;
    // A number stays an object of its own, for an exit to box. It goes if only guards needed it.
    if (isa<py::LoadOp>(op)) {
      OpBuilder builder(op);
      Value copy = py::ConvertOp::create(builder, op->getLoc(), result.getType(),
                                         earlier->getResult(0), nullptr);
      equals[copy] = earlier->getResult(0);
      result.replaceAllUsesWith(copy);
      op->erase();
      return;
    }
    if (effects.createsIdentity) {
      equals[result] = earlier->getResult(0);
      OpOperand *state = py::stateOperand(op);
      if (!state)
        return;
      result.replaceUsesWithIf(earlier->getResult(0), [](OpOperand &use) {
        return isa<py::IndexOp, py::BinaryOp, py::CompareOp>(use.getOwner());
      });
      // Any other use might be moved to before the check that is left.
      if (llvm::all_of(op->getUsers(), py::onlyServesExits))
        op->eraseOperand(state->getOperandNumber());
      return;
    }
    op->replaceAllUsesWith(earlier);
    op->erase();
  }

  func::FuncOp function;
  DominanceInfo &dominance;
  CFGLoopInfo loops;
  bool isOnObjects;
  DenseMap<Block *, Generations> atEnd;
  std::map<Key, SmallVector<Operation *, 1>> seen;
  DenseMap<Value, Value> equals;
  unsigned lastGeneration = 0;
};

struct MergeReads : impl::MergeReadsBase<MergeReads> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    // MLIR has no dominator tree for a single block. The frontend always makes two.
    if ((function.getOps<py::ExpectOp>().empty() && function.getOps<py::LoadOp>().empty()) ||
        function.getBody().hasOneBlock())
      return;
    Merger(function, getAnalysis<DominanceInfo>()).run();
    removeDeadCode(function);
  }
};

} // namespace

} // namespace pvjit
