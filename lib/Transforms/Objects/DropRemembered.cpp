// Drops a py.remember that no state can come to read. A loop seldom has one, but a recursive
// function would write all its dead variables to memory just before it returns.
#include "pvjit/Dialect/TypeRules.h"
#include "pvjit/Transforms/Passes.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_DROPREMEMBERED
#include "pvjit/Transforms/Passes.h.inc"

namespace {

using Variables = llvm::SmallDenseSet<int64_t, 16>;

std::optional<int64_t> variableOf(Type mark) {
  return py::isLazy(mark, LazyKind::Remembered)
             ? std::optional(cast<py::LazyType>(mark).getDetail())
             : std::nullopt;
}

/// A state that follows in the same block can have the number itself.
void forwardIn(Block &block) {
  DenseMap<int64_t, Value> known;
  for (Operation &op : block) {
    if (auto remember = dyn_cast<py::RememberOp>(op))
      known[remember.getVariable()] =
          py::isNumber(remember.getValue().getType()) ? remember.getValue() : nullptr;
    else if (auto state = dyn_cast<py::StateOp>(op))
      for (OpOperand &operand : state.getValuesMutable())
        if (std::optional<int64_t> variable = variableOf(operand.get().getType());
            variable && known.lookup(*variable))
          operand.set(known.lookup(*variable));
  }
}

/// Turns the variables that are read after the block into those that are read from its start.
void walkBack(Block &block, Variables &live, bool drops) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (auto remember = dyn_cast<py::RememberOp>(op)) {
      if (!live.erase(remember.getVariable()) && drops)
        op.erase();
    } else if (OpOperand *state = py::stateOperand(&op)) {
      for (Type type : state->get().getDefiningOp()->getOperandTypes())
        py::anyPart(type, [&](Type part) {
          if (std::optional<int64_t> variable = variableOf(part))
            live.insert(*variable);
          return false;
        });
    }
  }
}

struct DropRemembered : impl::DropRememberedBase<DropRemembered> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getName() == entryName || py::isKernel(function))
      return;
    DenseMap<Block *, Variables> liveAtStart;
    auto walk = [&](Block &block, bool drops) {
      Variables live;
      for (Block *next : block.getSuccessors())
        llvm::set_union(live, liveAtStart[next]);
      walkBack(block, live, drops);
      return llvm::set_union(liveAtStart[&block], live);
    };
    llvm::for_each(function, forwardIn);
    for (bool changed = true; changed;) {
      changed = false;
      for (Block &block : llvm::reverse(function))
        changed |= walk(block, /*drops=*/false);
    }
    for (Block &block : function)
      walk(block, /*drops=*/true);
  }
};

} // namespace

} // namespace pvjit
