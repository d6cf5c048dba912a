#include "UsualPath.h"

using namespace mlir;

namespace pvjit {
namespace {

/// Whether arithmetic on the variable may give its next value.
bool isRunningTotal(const Loop &loop, BlockArgument variable) {
  llvm::SetVector<std::pair<Value, unsigned>> sources;
  for (Value next : incomingValues(variable))
    sources.insert({next, 0});
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t index = 0; index < sources.size(); ++index) {
    auto [value, isComputed] = sources[index];
    if (!loop.defines(value) || isa<py::StateType>(value.getType()) ||
        (isa<BlockArgument>(value) && value.getParentBlock() == loop.header))
      continue;
    Operation *op = value.getDefiningOp();
    SmallVector<Value> operands =
        op ? SmallVector<Value>(op->getOperands().drop_front(isa<py::SelectOp>(op) ? 1 : 0))
           : incomingValues(cast<BlockArgument>(value));
    for (Value operand : operands)
      sources.insert({operand, isComputed | unsigned(isa_and_nonnull<py::BinaryOp>(op))});
  }
  return sources.contains({variable, 1});
}

} // namespace

std::optional<UsualPath> UsualPath::of(const Loop &loop) {
  if (!loop.inner.empty())
    return std::nullopt;
  UsualPath path(loop);
  for (BlockArgument variable : loop.header->getArguments()) {
    if (variable == loop.position())
      continue;
    if (py::holdsReference(variable.getType()) || isRunningTotal(loop, variable))
      return std::nullopt;
    path.require(variable, variable);
  }
  path.findBlocks();
  return path.blocks.size() > 1 && !path.isContradicted ? std::optional(std::move(path))
                                                        : std::nullopt;
}

bool UsualPath::mayBe(Value value, Value variable) {
  if (auto known = possible.find({value, variable}); known != possible.end())
    return known->second;
  SmallVector<Value> choices;
  if (auto select = value.getDefiningOp<py::SelectOp>())
    choices = {select.getIfTrue(), select.getIfFalse()};
  else if (isa<BlockArgument>(value) && value.getParentBlock() != loop->header)
    choices = loop->defines(value) ? incomingValues(cast<BlockArgument>(value)) : choices;
  bool result =
      value == variable || llvm::any_of(choices, [&](Value each) { return mayBe(each, variable); });
  return possible[{value, variable}] = result;
}

/// Leaves only the edges inside the loop that can pass the variable's own value.
void UsualPath::require(BlockArgument merged, Value variable) {
  for (auto [edge, value] : llvm::zip(merged.getOwner()->getUses(), incomingValues(merged))) {
    Block *from = edge.getOwner()->getBlock();
    if (!loop->blocks.contains(from))
      continue;
    if (mayBe(value, variable))
      require(value, variable);
    else
      changing.insert({from, edge.getOperandNumber()});
  }
}

void UsualPath::require(Value value, Value variable) {
  if (value == variable)
    return;
  // One value cannot be made to stand for two variables.
  if (!required.insert(value).second) {
    isContradicted |= llvm::any_of(loop->header->getArguments(), [&](Value other) {
      return other != variable && mayBe(value, other);
    });
    return;
  }
  auto select = value.getDefiningOp<py::SelectOp>();
  if (!select) {
    require(cast<BlockArgument>(value), variable);
    return;
  }
  bool condition = selections[select] = !mayBe(select.getIfFalse(), variable);
  require(condition ? select.getIfTrue() : select.getIfFalse(), variable);
}

bool UsualPath::isLeftBy(Block *from, unsigned side) const {
  return changing.contains({from, side}) || !blocks.contains(from->getSuccessor(side));
}

void UsualPath::findBlocks() {
  auto staysBy = [&](Block *from) {
    return llvm::any_of(llvm::seq(from->getNumSuccessors()),
                        [&](unsigned side) { return !isLeftBy(from, side); });
  };
  blocks.insert(loop->header);
  for (Block *block : llvm::reverse(loop->blocks))
    if (staysBy(block))
      blocks.insert(block);
  Blocks reached;
  reached.insert(loop->header);
  for (Block *block : loop->blocks)
    if (llvm::any_of(block->getUses(), [&](BlockOperand &edge) {
          Block *from = edge.getOwner()->getBlock();
          return reached.contains(from) && !isLeftBy(from, edge.getOperandNumber());
        }))
      reached.insert(block);
  blocks = std::move(reached);
}

} // namespace pvjit
