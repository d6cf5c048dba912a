#include "LaneKernel.h"

#include "Transforms/Loops/Tallies.h"
#include "Transforms/TransformTuning.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {
namespace {

// A cell is a value of up to two words, and whether it has been written.
constexpr unsigned cellWords = 3, writtenWord = 2;

SmallVector<Type> leadingTypes(const Loop &loop, unsigned lanes) {
  Type index = loop.position().getType();
  return {index, index, index, py::BufferType::get(index.getContext(), lanes)};
}

/// Wrapping such an index would scatter lanes that are otherwise in step.
bool followsPosition(Value index, Slopes &slopes, unsigned depthLeft = 4) {
  using enum BinaryKind;
  if (slopes.isKnown(index))
    return !slopes.isInvariant(index);
  auto binary = index.getDefiningOp<py::BinaryOp>();
  return binary && depthLeft > 0 && llvm::is_contained({Add, Sub, Mul}, binary.getKind()) &&
         (followsPosition(binary.getLhs(), slopes, depthLeft - 1) ||
          followsPosition(binary.getRhs(), slopes, depthLeft - 1));
}

Type elementType(const Access &access) {
  return py::ScalarType::get(access.op->getContext(),
                             cast<py::ArrayType>(access.array.getType()).getDtype());
}

} // namespace

LaneKernel::LaneKernel(LanePlan &plan, SafeRange &range, const LaneCosts &costs,
                       unsigned iterations)
    : plan(plan), loop(plan.loop), range(range),
      kernel(loop.test, py::lanesAttribute, range.builder.getI32IntegerAttr(int(costs.lanes)),
             leadingTypes(loop, iterations)),
      builder(kernel.builder), lane(kernel.function.getArgument(0)),
      first(kernel.function.getArgument(2)), records(kernel.function.getArgument(3)) {
  auto add = [&](Value a, Value b) {
    return py::BinaryOp::create(builder, a.getType(), BinaryKind::Add, a, b, nullptr, true);
  };
  kernel.function->setAttr(busyLanesAttribute, builder.getI32IntegerAttr(int(costs.fewestBusy)));
  kernel.lanes = costs.lanes;
  py::PollOp::create(builder, kernel.abandon, ValueRange());
  position = add(first, lane);
  last = add(add(first, kernel.function.getArgument(1)), py::createInt(builder, -1));
  kernel.copies.map(loop.position(), position);
  if (!plan.recurrences.variables.empty())
    recurrences.run([&](Value value, Value at) { return linearAt(value, at); });
  openCells();
  scratch.open(range, [&](Value value) { return linearAt(value, first); });
  laneMemory.open(builder, records, lane);
  // Inner loops would repeat these loads, and conditions would make them gathers.
  for (const Access &load : plan.dependences->accesses)
    if (!load.isStore() && plan.hasLanes(load.op) && !plan.cellOf(load) && !plan.rowOf(load) &&
        !plan.recurrences.steps.contains(load.op) && plan.slopes.isInvariant(load.array) &&
        plan.slopes.areKnown(load.indices))
      kernel.copies.map(load.op->getResult(0), loadEarly(load));

  kernel.copies.map(loop.header, builder.getInsertionBlock());
  for (Block *block : llvm::drop_begin(plan.blocks)) {
    Block *copy = kernel.newBlock();
    kernel.copies.map(block, copy);
    for (Value argument : block->getArguments())
      if (plan.hasLanes(argument))
        kernel.copies.map(argument, copy->addArgument(argument.getType(), argument.getLoc()));
  }
  forEachLoop(loop.inner,
              [&](const Loop &inner) { tallies.insert_range(Tallies::safeInKernel(inner)); });
  Block *done = kernel.newBlock();
  for (Block *block : plan.blocks)
    copyBlock(block, done);
  builder.setInsertionPointToEnd(done);
  commitCells();
  scratch.commit();
  kernel.returnNone();
}

Value LaneKernel::boolean(bool value) {
  return py::ConstantOp::create(builder, builder.getI1Type(), builder.getBoolAttr(value));
}

Value LaneKernel::either(Value a, Value b) {
  return py::BinaryOp::create(builder, a.getType(), BinaryKind::Or, a, b, nullptr);
}

Value LaneKernel::differs(ValueRange a, ValueRange b) {
  Value result = boolean(false);
  for (auto [x, y] : llvm::zip(a, b))
    result = either(result, py::CompareOp::create(builder, Comparison::Ne, x, y));
  return result;
}

Value LaneKernel::linearAt(Value value, Value at) {
  if (value == loop.position())
    return at;
  if (plan.slopes.isInvariant(value))
    return kernel.valueOf(range.hoisted(value));
  Operation *op = value.getDefiningOp();
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    if (!isa<py::StateType>(operand.getType()))
      operands.push_back(linearAt(operand, at));
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  return copy->getResult(0);
}

SmallVector<Value> LaneKernel::indicesOf(const Access &access) {
  return llvm::map_to_vector(access.indices, [&](Value index) {
    return plan.slopes.isKnown(index) ? linearAt(index, position) : kernel.valueOf(index);
  });
}

Value LaneKernel::loadEarly(const Access &load) {
  for (auto &[earlier, value] : earlyLoads)
    if (earlier.hasSameElementAs(load))
      return value;
  if (!plan.cellOf(load))
    checkAgainstCells(load);
  Value value = py::LoadOp::create(builder, elementType(load), linearAt(load.array, position),
                                   indicesOf(load));
  earlyLoads.emplace_back(load, value);
  return value;
}

void LaneKernel::recordIn(Value buffer, Value value, unsigned word) {
  py::RecordOp::create(builder, value, buffer, lane, word);
}

void LaneKernel::openCells() {
  cells = py::BufferOp::create(builder, records.getType(), cellWords * plan.cells.size());
  for (auto [index, cell] : llvm::enumerate(plan.cells)) {
    checkAgainstCells(cell.element);
    recordIn(cells, boolean(false), (cellWords * index) + writtenWord);
    if (cell.isRead)
      recordIn(cells, loadEarly(cell.element), cellWords * index);
  }
}

/// Gives up unless the access misses the cells of every lane, its own cell aside.
void LaneKernel::checkAgainstCells(const Access &access) {
  // commitCells has a finer test for an element that all lanes read.
  if (llvm::all_of(access.indices, [&](Value index) { return plan.slopes.isInvariant(index); }))
    return;
  for (const Cell &cell : plan.cells) {
    if (cell.element.hasSameElementAs(access) ||
        plan.dependences->relate(cell.element, access) == Dependences::Relation::Apart)
      continue;
    SmallVector<Value> indices = indicesOf(access);
    Value misses = boolean(false);
    if (plan.dependences->privateAxis(cell.element, access))
      misses = differs(indices, indicesOf(cell.element));
    else
      for (auto [index, own] : llvm::zip(indices, cell.element.indices)) {
        Value a = linearAt(own, first), b = linearAt(own, last);
        for (Comparison side : {Comparison::Lt, Comparison::Gt})
          misses =
              either(misses,
                     py::BinaryOp::create(builder, misses.getType(), BinaryKind::And,
                                          py::CompareOp::create(builder, side, index, a),
                                          py::CompareOp::create(builder, side, index, b), nullptr));
      }
    // As on the diagonal of `a[i, j] = a[j, i] = x`. The cells are written in the order of the
    // source.
    if (access.isStore() && plan.isOnlyUseOfCell(access) && plan.isOnlyUseOfCell(cell.element))
      misses = py::SelectOp::create(builder, differs(indices, indicesOf(cell.element)), misses,
                                    boolean(true));
    py::GuardOp::create(builder, misses, kernel.abandon, ExitReason::Index);
  }
}

void LaneKernel::commitCells() {
  auto isWritten = [&](size_t index) -> Value {
    return py::RecordedOp::create(builder, builder.getI1Type(), cells, lane,
                                  (cellWords * index) + writtenWord);
  };
  for (auto [index, cell] : llvm::enumerate(plan.cells))
    for (const Access &load : llvm::make_first_range(earlyLoads))
      if (llvm::all_of(load.indices, [&](Value v) { return plan.slopes.isInvariant(v); }) &&
          plan.dependences->relate(cell.element, load) != Dependences::Relation::Apart) {
        Value misses = differs(indicesOf(load), indicesOf(cell.element));
        py::GuardOp::create(builder,
                            py::SelectOp::create(builder, isWritten(index), misses, boolean(true)),
                            kernel.abandon, ExitReason::Index);
      }
  for (auto [index, cell] : llvm::enumerate(plan.cells)) {
    Block *write = kernel.newBlock(), *next = kernel.newBlock();
    cf::CondBranchOp::create(builder, isWritten(index), write, next);
    builder.setInsertionPointToEnd(write);
    Value value =
        py::RecordedOp::create(builder, elementType(cell.element), cells, lane, cellWords * index);
    py::StoreOp::create(builder, value, linearAt(cell.element.array, position),
                        indicesOf(cell.element));
    cf::BranchOp::create(builder, next);
    builder.setInsertionPointToEnd(next);
  }
}

void LaneKernel::copyAccess(const Access &access) {
  std::optional<size_t> cell = plan.cellOf(access);
  if (!cell) {
    checkAgainstCells(access);
    kernel.copy(access.op);
  } else if (auto store = dyn_cast<py::StoreOp>(access.op)) {
    recordIn(cells, kernel.valueOf(store.getValue()), cellWords * *cell);
    recordIn(cells, boolean(true), (cellWords * *cell) + writtenWord);
  } else {
    kernel.copies.map(
        access.op->getResult(0),
        py::RecordedOp::create(builder, elementType(access), cells, lane, cellWords * *cell));
  }
}

void LaneKernel::copyBlock(Block *block, Block *done) {
  builder.setInsertionPointToEnd(kernel.copies.lookup(block));
  for (Operation &op : block->without_terminator()) {
    Value result = op.getNumResults() == 1 ? op.getResult(0) : Value();
    bool isCovered = plan.coveredChecks.contains(&op);
    if (!plan.hasLanes(&op) || isa<py::FreeScratchOp>(op) ||
        (result ? kernel.copies.contains(result) : isCovered) || scratch.copyAccess(&op))
      continue;
    if (plan.usualPath && plan.usualPath->selections.contains(&op))
      kernel.expect(kernel.valueOf(op.getOperand(0)), plan.usualPath->selections.lookup(&op));
    auto access = llvm::find_if(plan.dependences->accesses,
                                [&](const Access &each) { return each.op == &op; });
    if (result && plan.slopes.isInvariant(result))
      kernel.copies.map(result, linearAt(result, position));
    else if (Value plain = plan.borders.inside.lookup(result))
      kernel.copies.map(
          result, py::ConvertOp::create(builder, result.getType(), kernel.valueOf(plain), nullptr));
    else if (access != plan.dependences->accesses.end())
      copyAccess(*access);
    else if (auto remember = dyn_cast<py::RememberOp>(op))
      laneMemory.record(builder, remember, kernel.valueOf(remember.getValue()), records, lane);
    else if (Operation *copy = kernel.copy(&op); isCovered || tallies.contains(&op))
      copy->eraseOperand(py::stateOperand(copy)->getOperandNumber());
    else if (auto index = dyn_cast<py::IndexOp>(copy))
      index.setDirect(plan.borders.inside.contains(op.getOperand(0)) ||
                      followsPosition(op.getOperand(0), plan.slopes));
  }

  if (auto back = dyn_cast<cf::BranchOp>(block->getTerminator());
      back && back.getDest() == loop.header && plan.usualPath)
    for (BlockArgument flag : plan.usualPath->flags)
      kernel.expect(py::CompareOp::create(builder, Comparison::Eq, kernel.valueOf(flag),
                                          kernel.valueOf(back.getOperand(flag.getArgNumber()))),
                    true);
  const Loop *inner = loop.innerLoopOf(block);
  auto targetOf = [&](unsigned side) -> Block * {
    if (plan.usualPath && plan.usualPath->isLeftBy(block, side))
      return nullptr;
    Block *successor = block->getSuccessor(side);
    Block *target = successor != loop.header && plan.blocks.contains(successor)
                        ? kernel.copies.lookup(successor)
                        : done;
    if (!inner || inner->blocks.contains(successor) || successor->getNumArguments() > 0)
      return target;
    Block *edge = exitEdges[{block, side}] = kernel.newBlock();
    OpBuilder onEdge = OpBuilder::atBlockEnd(edge);
    cf::BranchOp::create(onEdge, builder.getLoc(), target);
    return edge;
  };
  if (block == loop.header || !plan.hasLanes(block->getTerminator()))
    cf::BranchOp::create(builder, block == loop.header ? targetOf(0) : done);
  else
    kernel.copyBranch(block->getTerminator(), targetOf);
}

unsigned LaneKernel::record(Value value) {
  auto [entry, isNew] = words.try_emplace(value, wordCount);
  if (isNew) {
    wordCount += py::toValueType(value.getType()).wordCount();
    Block *block = kernel.copies.lookup(value.getParentBlock());
    builder.setInsertionPoint(block->getTerminator());
    recordIn(records, kernel.copies.lookup(value), entry->second);
  }
  return entry->second;
}

unsigned LaneKernel::recordExit(const Loop &inner) {
  for (auto [number, edge] : llvm::enumerate(inner.exits())) {
    builder.setInsertionPointToStart(exitEdges.lookup(edge));
    recordIn(records, py::createInt(builder, int64_t(number)), wordCount);
  }
  return wordCount++;
}

void LaneKernel::finish(py::BufferOp buffer) {
  buffer.setWords(wordCount);
  recurrences.dropUnused();
  captured = kernel.finish();
}

Value LaneKernel::call(ImplicitLocOpBuilder &caller, Value count, ValueRange variables,
                       py::BufferOp buffer) {
  SmallVector<Value> inputs = {py::createInt(caller, 0), count,
                               variables[loop.position().getArgNumber()], buffer};
  for (Value input : captured)
    inputs.push_back(input.getParentBlock() == loop.header
                         ? variables[cast<BlockArgument>(input).getArgNumber()]
                         : input);
  auto speculate = [&] {
    return py::SpeculateOp::create(caller, kernel.function.getName(), inputs);
  };
  if (!loop.inner.empty() || loop.operations().size() > tuning::shortKernel)
    return speculate();

  // A second copy for full blocks, in which LLVM drops the masks.
  Value full = py::ConstantOp::create(caller, count.getType(),
                                      caller.getI64IntegerAttr(buffer.getType().getLanes()));
  Value isFull = py::CompareOp::create(caller, Comparison::Eq, count, full);
  Block *before = caller.getInsertionBlock();
  Block *after = caller.createBlock(loop.header, caller.getI1Type(), caller.getLoc());
  auto sides = llvm::map_to_vector(std::array{full, count}, [&](Value lanes) {
    Block *side = caller.createBlock(after);
    inputs[1] = lanes;
    cf::BranchOp::create(caller, after, speculate().getResult());
    return side;
  });
  caller.setInsertionPointToEnd(before);
  cf::CondBranchOp::create(caller, isFull, sides[0], sides[1], ValueRange(), tuning::mostly);
  caller.setInsertionPointToEnd(after);
  return after->getArgument(0);
}

} // namespace pvjit
