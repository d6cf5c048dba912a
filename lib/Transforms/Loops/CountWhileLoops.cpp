// Puts a counted copy in front of a `while` loop that steps an int towards a fixed bound, for the
// other passes to work on. The copy runs the iterations that are sure to pass the test. The `while`
// runs what is left, so the way out of it, and all that is live there, stay as they were.
#include "Transforms/TransformTuning.h"
#include "pvjit/Analysis/SafeRange.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_COUNTWHILELOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

using enum Comparison;

/// The same number, before it was given another type.
Value plain(Value value) {
  Operation *op = value.getDefiningOp();
  auto convert = dyn_cast_or_null<py::ConvertOp>(op);
  return isa_and_nonnull<py::WidenOp>(op) || (convert && keepsInteger(convert))
             ? plain(op->getOperand(0))
             : value;
}

Comparison mirrored(Comparison kind) {
  return kind == Lt ? Gt : kind == Gt ? Lt : kind == Le ? Ge : Le;
}

Comparison negated(Comparison kind) {
  return kind == Lt ? Ge : kind == Ge ? Lt : kind == Le ? Gt : Le;
}

/// The comparison of ints behind a condition. `holds` is turned over with each `not`.
py::CompareOp comparisonBehind(Value condition, bool &holds) {
  if (auto select = condition.getDefiningOp<py::SelectOp>();
      select && py::constantBool(select.getIfTrue()) == false &&
      py::constantBool(select.getIfFalse()) == true)
    return comparisonBehind(select.getCondition(), holds = !holds);
  if (auto convert = condition.getDefiningOp<py::ConvertOp>();
      convert && py::boundOf(convert.getType()).bits == 1 &&
      isa_and_nonnull<py::CompareOp, py::ConvertOp>(convert.getInput().getDefiningOp()) &&
      convert.getInput().getType().isInteger(1) != convert.getType().isInteger(1))
    return comparisonBehind(convert.getInput(), holds);
  auto compare = condition.getDefiningOp<py::CompareOp>();
  return compare && isWord(compare.getLhs()) && isWord(compare.getRhs()) &&
                 compare.getKind() != Eq && compare.getKind() != Ne
             ? compare
             : nullptr;
}

class Counter {
public:
  explicit Counter(const Loop &loop)
      : loop(loop), slopes(loop),
        builder(loop.header->getTerminator()->getLoc(), loop.header->getParent()->getContext()) {}

  bool run() {
    SmallVector<Operation *> operations = loop.operations();
    auto exits = loop.exits();
    if (loop.test || !loop.preheader || loop.preheader->getNumSuccessors() != 1 || exits.empty() ||
        operations.size() > tuning::countedWhileOperations ||
        llvm::any_of(operations, py::needsGil) || loop.isLeftOver() ||
        (!loop.inner.empty() && loop.header->getNumArguments() > 1))
      return false;
    // A loop that only looks, and may end early, is mostly too short to pay for the counting.
    if (exits.size() > 1 &&
        (!loop.inner.empty() || llvm::none_of(operations, llvm::IsaPred<py::StoreOp>)))
      return false;
    Blocks region = loop.blocksWithTails();
    if (region.empty() || llvm::none_of(exits, [&](auto edge) {
          std::tie(testing, way) = edge;
          return !loop.conditional.contains(testing) && !loop.innerLoopOf(testing) && findTest();
        }))
      return false;
    copyInFront(region);
    testing->getTerminator()->setAttr(leftOverAttribute, builder.getUnitAttr());
    return true;
  }

private:
  bool findTest() {
    auto fork = dyn_cast<cf::CondBranchOp>(testing->getTerminator());
    bool holds = way == 1;
    py::CompareOp compare = fork ? comparisonBehind(fork.getCondition(), holds) : nullptr;
    if (!compare || fork->getNumOperands() != 1)
      return false;
    bool isRight = slopes.isInvariant(compare.getLhs());
    bound = plain(isRight ? compare.getLhs() : compare.getRhs());
    kind = isRight ? mirrored(compare.getKind()) : compare.getKind();
    kind = holds ? kind : negated(kind);
    Value tested = plain(isRight ? compare.getRhs() : compare.getLhs());
    testsNext = false;
    return isFixed(bound) && llvm::any_of(loop.header->getArguments(), [&](BlockArgument each) {
             variable = each;
             return findStep() && (tested == variable || (testsNext = tested == advance));
           });
  }

  bool findStep() {
    SmallVector<Value> next;
    for (auto [edge, value] : llvm::zip(loop.header->getUses(), incomingValues(variable)))
      if (loop.blocks.contains(edge.getOwner()->getBlock()))
        next.push_back(plain(value));
    advance = llvm::all_equal(next) ? next.front().getDefiningOp<py::BinaryOp>() : nullptr;
    return isWord(variable) && py::boundOf(variable.getType()).bits >= 63 && advance &&
           (advance.getKind() == BinaryKind::Add || advance.getKind() == BinaryKind::Sub) &&
           advance.getLhs() == variable && isWord(advance.getRhs()) && isFixed(advance.getRhs());
  }

  /// Whether `hoisted` can compute it with no check of its own.
  bool isFixed(Value value) {
    Operation *op = loop.defines(value) ? value.getDefiningOp() : nullptr;
    if (!slopes.isInvariant(value) || !op)
      return !loop.defines(value);
    auto sum = dyn_cast<py::BinaryOp>(op);
    if (sum && sum.getState())
      return (sum.getKind() == BinaryKind::Add || sum.getKind() == BinaryKind::Sub) &&
             isWord(sum.getLhs()) && isWord(sum.getRhs()) && isFixed(sum.getLhs()) &&
             isFixed(sum.getRhs());
    return !py::stateOperand(op) && llvm::all_of(op->getOperands(), [&](Value each) {
      return isFixed(each) && !(loop.defines(each) && py::stateOperand(each.getDefiningOp()));
    });
  }

  /// A few of these can be added without overflow. Otherwise the copy is to run no iteration.
  Value small(Value value) {
    constexpr int64_t limit = int64_t(1) << 60;
    Value word =
        py::ConvertOp::create(builder, builder.getType<py::IntType>(int64Bound), value, nullptr);
    Value fits =
        both(builder, py::CompareOp::create(builder, Lt, word, py::createInt(builder, limit)),
             py::CompareOp::create(builder, Gt, word, py::createInt(builder, -limit)));
    mayCount = both(builder, mayCount, fits);
    return py::SelectOp::create(
        builder, fits, word,
        py::WidenOp::create(builder, word.getType(), py::createInt(builder, 0)));
  }

  Value onWords(BinaryKind operation, Value a, Value b) {
    return unchecked(builder.getType<py::IntType>(int64Bound), operation, a, b);
  }

  Value hoisted(Value value) {
    if (!loop.defines(value))
      return value;
    Operation *op = value.getDefiningOp();
    if (auto sum = dyn_cast<py::BinaryOp>(op); sum && sum.getState()) {
      Value lhs = small(hoisted(sum.getLhs()));
      return onWords(sum.getKind(), lhs, small(hoisted(sum.getRhs())));
    }
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value each) { return hoisted(each); });
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    return copy->getResult(0);
  }

  /// How many times in a row the test will hold.
  Value countTurns(Type type) {
    mayCount = py::ConstantOp::create(builder, builder.getI1Type(), builder.getBoolAttr(true));
    bool ascends = kind == Lt || kind == Le, subtracts = advance.getKind() == BinaryKind::Sub;
    Value zero = py::createInt(builder, 0);
    if (std::optional<int64_t> constant = py::constantInt64(advance.getRhs());
        constant && llvm::isInt<32>(*constant))
      step = py::createInt(builder, subtracts ? -*constant : *constant);
    else
      step = onWords(advance.getKind(), zero, small(hoisted(advance.getRhs())));
    Value first = small(start), stop = small(hoisted(bound));
    if (testsNext)
      first = onWords(BinaryKind::Add, first, step);
    if (kind == Le || kind == Ge)
      stop = onWords(BinaryKind::Add, stop, py::createInt(builder, ascends ? 1 : -1));
    Value approaches = py::CompareOp::create(builder, ascends ? Gt : Lt, step, zero);
    Value turns = py::RangeLengthOp::create(builder, type, first, stop, step);
    return py::SelectOp::create(builder, both(builder, mayCount, approaches), turns,
                                py::WidenOp::create(builder, type, zero));
  }

  Value unchecked(Type type, BinaryKind operation, Value a, Value b) {
    return py::BinaryOp::create(builder, type, operation, a, b, nullptr, /*internal=*/true);
  }

  Value variableAt(Value position) {
    if (py::constantInt64(step) != 1)
      position =
          unchecked(builder.getType<py::IntType>(int64Bound), BinaryKind::Mul, position, step);
    return unchecked(variable.getType(), BinaryKind::Add, start, position);
  }

  void copyInFront(const Blocks &region) {
    auto enter = cast<cf::BranchOp>(loop.preheader->getTerminator());
    unsigned own = variable.getArgNumber();
    Type index = builder.getType<py::IntType>(IntBound{63, false});
    auto withPosition = [&](Value position, ValueRange variables) {
      SmallVector<Value> all(variables);
      all.erase(all.begin() + own);
      all.insert(all.begin(), position);
      return all;
    };
    builder.setLoc(testing->getTerminator()->getLoc());
    builder.setInsertionPoint(enter);
    start = enter.getOperand(own);
    Value turns = countTurns(index);
    SmallVector<Value> initial = withPosition(
        py::WidenOp::create(builder, index, py::createInt(builder, 0)), enter.getOperands());

    IRMapping copies;
    cloneBlocks(region, loop.header, copies);
    takeSide(copies.lookup(testing), 1 - way);
    Block *body = copies.lookup(loop.header), *done = builder.createBlock(loop.header);
    Block *header = builder.createBlock(body, ValueRange(initial).getTypes(),
                                        SmallVector<Location>(initial.size(), builder.getLoc()));
    Value position = header->getArgument(0);
    auto variablesAt = [&](Value turn) {
      auto all = llvm::to_vector_of<Value>(header->getArguments().drop_front());
      all.insert(all.begin() + own, variableAt(turn));
      return all;
    };
    builder.setInsertionPointToStart(body);
    for (auto [argument, value] : llvm::zip(body->getArguments(), variablesAt(position)))
      argument.replaceAllUsesWith(value);
    body->eraseArguments(0, body->getNumArguments());
    Value next = unchecked(index, BinaryKind::Add, position, py::createInt(builder, 1));
    for (BlockOperand &edge : llvm::make_early_inc_range(body->getUses())) {
      Operation *back = edge.getOwner();
      back->setOperands(withPosition(next, back->getOperands()));
      edge.set(header);
    }
    builder.setInsertionPointToEnd(header);
    cf::CondBranchOp::create(builder, py::HasNextOp::create(builder, position, turns), body, done);
    builder.setInsertionPointToEnd(done);
    cf::BranchOp::create(builder, loop.header, variablesAt(turns));
    enter->setOperands(initial);
    enter.setDest(header);
  }

  const Loop &loop;
  Slopes slopes;
  ImplicitLocOpBuilder builder;
  /// The block with the test, and its successor that leaves the loop.
  Block *testing = nullptr;
  unsigned way = 0;
  /// The loop goes on while the variable, or with `testsNext` its next value, is so to the bound.
  Comparison kind = Lt;
  bool testsNext = false;
  BlockArgument variable;
  py::BinaryOp advance;
  Value bound, start, step, mayCount;
};

struct CountWhileLoops : impl::CountWhileLoopsBase<CountWhileLoops> {
  void runOnOperation() override {
    bool changed = true;
    for (unsigned round = 0; changed && round < tuning::mostCountedWhiles; ++round) {
      changed = false;
      forEachLoop(findLoops(getOperation()), [&](const Loop &loop) {
        changed = changed || (llvm::all_of(loop.header->getUsers(), llvm::IsaPred<cf::BranchOp>) &&
                              Counter(loop).run());
      });
      if (changed)
        removeDeadCode(getOperation());
    }
  }
};

} // namespace

} // namespace pvjit
