#include "LanePlan.h"

#include "pvjit/Analysis/NestRange.h"

using namespace mlir;

namespace pvjit {
namespace {

bool isWide(Type type) {
  return py::anyPart(type, [](Type part) {
    return isa<py::IntType>(part) && !py::boundOf(part).fitsIn(int64Bound);
  });
}

/// Whether it holds no object, which a lane could not keep alive.
bool isPlainData(Value value, llvm::SmallPtrSetImpl<Value> &seen) {
  if (!py::holdsReference(value.getType()) || !seen.insert(value).second)
    return true;
  auto allPlain = [&](ValueRange values) {
    return llvm::all_of(values, [&](Value v) { return isPlainData(v, seen); });
  };
  if (auto argument = dyn_cast<BlockArgument>(value))
    return !argument.getOwner()->isEntryBlock() && allPlain(incomingValues(argument));
  Operation *op = value.getDefiningOp();
  auto pack = dyn_cast<py::PackOp>(op);
  return ((pack && !pack.getObject()) || isa<py::WidenOp, py::SelectOp>(op)) &&
         allPlain(op->getOperands());
}

bool hasLaneForm(Operation *op) {
  using namespace py;
  if (auto binary = dyn_cast<BinaryOp>(op);
      binary && isa<IntType>(op->getResult(0).getType()) && binary.getKind() == BinaryKind::Pow)
    return false;
  if (isa<BinaryOp, CompareOp, ConvertOp, MathOp>(op))
    return llvm::none_of(op->getOperandTypes(), isWide) &&
           llvm::none_of(op->getResultTypes(), isWide);
  return op->hasTrait<LaneWise>() || isa<BranchOpInterface>(op);
}

} // namespace

LanePlan::LanePlan(const Loop &loop, Form form)
    : loop(loop), slopes(loop), privateArrays(loop), borders(loop, slopes),
      coveredChecks(coverableChecks(loop, slopes)) {
  if (form == Form::UsualPath)
    usualPath = UsualPath::of(loop);
  if (form == Form::AfterRecurrences)
    recurrences = Recurrences(loop, slopes, [](Operation *op) { return !hasLaneForm(op); });
  whyNotWhole = form == Form::WithScalarPass ? "its lanes finish out of order" : planWhole();
  if (isWhole()) {
    addRows(/*ofStores=*/false);
    return;
  }
  if (form == Form::UsualPath)
    return;
  cells.clear();
  rows.clear();
  dependences.emplace(loop, slopes, &privateArrays);
  llvm::DenseSet<Operation *> excluded;
  for (const Access &access : dependences->accesses)
    if (access.isStore() || !isUnchanged(access))
      excluded.insert(access.op);
  for (Operation *op : loop.operations())
    if (isa<py::RememberOp>(op) && !loop.innerLoopOf(op->getBlock()))
      excluded.insert(op);
  divide(excluded);
  addRows(/*ofStores=*/false);
}

void LanePlan::addRows(bool ofStores) {
  for (const Access &access : dependences->accesses) {
    if (access.isStore() != ofStores || (!ofStores && !hasLanes(access.op)) || rowOf(access))
      continue;
    std::optional<LaneRow> row = findRow(access, loop, slopes, *dependences, coveredChecks);
    if (!row || row->isWritten() != ofStores)
      continue;
    // A scalar pass reads the array itself.
    llvm::erase_if(row->walks, [&](const LaneRow::Walk &walk) {
      return !ofStores && !hasLanes(walk.access.op);
    });
    if (llvm::none_of(row->walks, [&](const LaneRow::Walk &walk) { return rowOf(walk.access); }))
      rows.push_back(*row);
  }
}

std::optional<size_t> LanePlan::rowOf(const Access &access) const {
  auto found = llvm::find_if(rows, [&](const LaneRow &row) {
    return llvm::any_of(row.walks,
                        [&](const LaneRow::Walk &walk) { return walk.access.op == access.op; });
  });
  return found == rows.end() ? std::nullopt : std::optional(found - rows.begin());
}

bool LanePlan::keepsPrivateArraysInLanes() {
  auto staysInKernel = [&](Operation *user) {
    Block *block = user->getBlock();
    return hasLanes(user) || isa<py::StateOp, py::KeepAliveOp>(user) ||
           (isa<py::PollOp>(user) && blocks.contains(block) && loop.innerLoopOf(block));
  };
  auto isFixed = [&](Value operand) {
    return isa<py::StateType>(operand.getType()) || slopes.isInvariant(operand);
  };
  return llvm::all_of(privateArrays.allocations,
                      [&](Operation *op) { return llvm::all_of(op->getOperands(), isFixed); }) &&
         (isWhole() || llvm::all_of(privateArrays.values, [&](Value value) {
            return hasLanes(value) && llvm::all_of(value.getUsers(), staysInKernel);
          }));
}

StringRef LanePlan::planWhole() {
  if (StringRef obstacle = loop.whyOrdered(); !obstacle.empty() && !usualPath)
    return obstacle;
  dependences.emplace(loop, slopes, &privateArrays);
  if (usualPath)
    llvm::erase_if(dependences->accesses, [&](const Access &access) {
      return !usualPath->blocks.contains(access.op->getBlock());
    });
  addRows(/*ofStores=*/true);
  if (StringRef obstacle = findCells(); !obstacle.empty())
    return obstacle;
  divide({});
  auto haveLanes = [&](const auto &all) {
    return llvm::all_of(all, [&](auto each) { return hasLanes(each); });
  };
  bool seesChanges = !usualPath || (haveLanes(usualPath->selections.keys()) &&
                                    llvm::all_of(usualPath->flags, [&](BlockArgument flag) {
                                      return haveLanes(arrivingValues(flag));
                                    }));
  return !seesChanges || needsScalarPass(usualPath ? usualPath->blocks : loop.blocks)
             ? "it has an operation with no vector form"
             : "";
}

StringRef LanePlan::findCells() {
  constexpr llvm::StringLiteral dependent = "an iteration may use an element that another writes";
  for (const Access &store : dependences->accesses) {
    if (!store.isStore() || cellOf(store) || rowOf(store))
      continue;
    if (!slopes.isInvariant(store.array) || !slopes.areKnown(store.indices))
      return "the elements that it writes depend on an inner loop or on the data";
    if (!dependences->privateAxis(store, store))
      return dependent;
    cells.push_back({store});
  }
  for (Cell &cell : cells)
    for (const Access &access : dependences->accesses) {
      Dependences::Relation relation = dependences->relate(cell.element, access);
      if (relation == Dependences::Relation::Unknown ||
          (relation == Dependences::Relation::SameArray &&
           dependences->areNeighbours(cell.element, access)))
        return dependent;
      cell.isRead |= !access.isStore() && cell.element.hasSameElementAs(access);
    }
  return "";
}

std::optional<size_t> LanePlan::cellOf(const Access &access) const {
  auto found =
      llvm::find_if(cells, [&](const Cell &cell) { return cell.element.hasSameElementAs(access); });
  return found == cells.end() ? std::nullopt : std::optional(found - cells.begin());
}

bool LanePlan::isOnlyUseOfCell(const Access &access) const {
  return !loop.innerLoopOf(access.op->getBlock()) &&
         llvm::count_if(dependences->accesses,
                        [&](const Access &other) { return other.hasSameElementAs(access); }) == 1;
}

/// Whether no store that comes earlier in a block of iterations can reach its element.
bool LanePlan::isUnchanged(const Access &load) {
  const Loop *inner = loop.innerLoopOf(load.op->getBlock());
  return llvm::all_of(dependences->accesses, [&](const Access &store) {
    Dependences::Relation relation =
        store.isStore() ? dependences->relate(store, load) : Dependences::Relation::Apart;
    if (relation != Dependences::Relation::SameArray)
      return relation == Dependences::Relation::Apart;
    bool comesLater = &store > &load && !(inner && inner->blocks.contains(store.op->getBlock()));
    return comesLater && dependences->privateAxis(store, load);
  });
}

bool LanePlan::hasLanes(Value value) const {
  if (!loop.defines(value) || isa<py::StateType>(value.getType()))
    return true;
  if (Operation *op = value.getDefiningOp())
    return hasLanes(op);
  return blocks.contains(value.getParentBlock()) && !scalarArguments.contains(value);
}

SmallVector<Value> LanePlan::arrivingValues(BlockArgument argument) const {
  SmallVector<Value> values;
  for (auto [edge, value] : llvm::zip(argument.getOwner()->getUses(), incomingValues(argument)))
    if (Block *from = edge.getOwner()->getBlock();
        !usualPath ||
        (blocks.contains(from) && !usualPath->isLeftBy(from, edge.getOperandNumber())))
      values.push_back(value);
  return values;
}

bool LanePlan::needsScalarPass(const Blocks &part) const {
  return llvm::any_of(part, [&](Block *block) {
    return !llvm::all_of(block->getArguments(), [&](Value argument) {
      return hasLanes(argument);
    }) || llvm::any_of(*block, [&](Operation &op) {
      return !hasLanes(&op) && !py::onlyServesExits(&op) &&
             (op.hasTrait<OpTrait::IsTerminator>() || !py::isPure(&op));
    });
  });
}

void LanePlan::divide(const llvm::DenseSet<Operation *> &excluded) {
  scalarOps = excluded;
  scalarArguments.clear();
  for (Operation *op : loop.operations()) {
    bool isHoisted = op->getNumResults() == 1 && slopes.isInvariant(op->getResult(0));
    if (recurrences.steps.contains(op)
            ? isWide(op->getResult(0).getType())
            : !isHoisted && !hasLaneForm(op) && !llvm::is_contained(privateArrays.allocations, op))
      scalarOps.insert(op);
  }
  for (Block *block : loop.blocks)
    for (Value argument : block->getArguments())
      if (llvm::SmallPtrSet<Value, 4> seen;
          block == loop.header
              ? argument != loop.position() && !usualPath &&
                    (!recurrences.contains(argument) || isWide(argument.getType()))
              : !isPlainData(argument, seen) &&
                    !(privateArrays.contains(argument) && isa<py::ArrayType>(argument.getType())))
        scalarArguments.insert(argument);
  blocks = usualPath ? usualPath->blocks : loop.blocks;
  llvm::DenseSet<Block *> scalarBlocks;
  while (divideOnce(scalarBlocks))
    blocks.remove_if([&](Block *block) { return scalarBlocks.contains(block); });
}

/// Spreads what is scalar to what depends on it. Returns whether anything changed.
bool LanePlan::divideOnce(llvm::DenseSet<Block *> &scalarBlocks) {
  auto size = [&] { return scalarBlocks.size() + scalarOps.size() + scalarArguments.size(); };
  auto allHaveLanes = [&](ValueRange values) {
    return llvm::all_of(values, [&](Value v) { return hasLanes(v); });
  };
  size_t before = size();
  for (Block *block : blocks) {
    if (block != loop.header) {
      if (llvm::any_of(block->getPredecessors(), [&](Block *from) {
            return scalarBlocks.contains(from) || scalarOps.contains(from->getTerminator());
          }))
        scalarBlocks.insert(block);
      for (BlockArgument argument : block->getArguments())
        if (!allHaveLanes(arrivingValues(argument)))
          scalarArguments.insert(argument);
    }
    for (Operation &op : *block) {
      auto fork = dyn_cast<cf::CondBranchOp>(op);
      if (!isa<cf::BranchOp>(op) && !recurrences.steps.contains(&op) &&
          !(fork ? hasLanes(fork.getCondition()) : allHaveLanes(op.getOperands())))
        scalarOps.insert(&op);
    }
  }
  // An inner loop computes a value many times, so it cannot be shared with the scalar pass.
  for (const Loop &inner : loop.inner)
    if (needsScalarPass(inner.blocks))
      scalarBlocks.insert_range(inner.blocks);
  return size() != before;
}

} // namespace pvjit
