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

/// The same number, as the variable had it before a union was taken apart and put together.
Value unwrapped(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_nonnull<py::WidenOp, py::NarrowOp>(op) ? unwrapped(op->getOperand(0)) : value;
}

/// The values that a selection or a join in the loop's body chooses among.
SmallVector<Value> choicesOf(Value value, const Loop &loop) {
  if (!loop.defines(value))
    return {};
  if (auto select = value.getDefiningOp<py::SelectOp>())
    return {select.getIfTrue(), select.getIfFalse()};
  auto merged = dyn_cast<BlockArgument>(value);
  return merged && merged.getOwner() != loop.header ? incomingValues(merged) : SmallVector<Value>();
}

bool isFlag(const Loop &loop, BlockArgument variable) {
  Type type = variable.getType();
  if (!type.isInteger(1) && !(isa<py::IntType>(type) && py::boundOf(type).storageBits() <= 64))
    return false;
  llvm::SetVector<Value> sources(llvm::from_range, incomingValues(variable));
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = unwrapped(sources[next]);
    SmallVector<Value> choices = choicesOf(value, loop);
    if (choices.empty() && value != variable && loop.defines(value) &&
        !value.getDefiningOp<py::ConstantOp>())
      return false;
    sources.insert_range(choices);
  }
  return true;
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
    if (isFlag(loop, variable))
      path.flags.push_back(variable);
    else
      path.require(variable, variable);
  }
  path.findBlocks();
  return path.blocks.size() > 1 && !path.isContradicted ? std::optional(std::move(path))
                                                        : std::nullopt;
}

bool UsualPath::mayBe(Value value, Value variable) {
  value = unwrapped(value);
  if (auto known = possible.find({value, variable}); known != possible.end())
    return known->second;
  bool result = value == variable || llvm::any_of(choicesOf(value, *loop), [&](Value each) {
                  return mayBe(each, variable);
                });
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
  value = unwrapped(value);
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
