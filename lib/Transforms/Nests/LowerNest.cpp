#include "LowerNest.h"

#include "Transforms/TransformTuning.h"

#include "mlir/IR/IntegerSet.h"

using namespace mlir;
using namespace mlir::affine;

namespace pvjit {
namespace {

/// A bound is a sum of at most 64 symbols for each loop, so below this it cannot overflow.
constexpr int64_t largestSymbol = int64_t(1) << 52;

class NestWriter {
public:
  explicit NestWriter(const AffineNest &source)
      : source(source), band(source.band), outermost(*band.loops.front()), slopes(outermost),
        range(outermost, slopes), builder(range.builder),
        word(builder.getType<py::IntType>(int64Bound)) {}

  void run(ArrayRef<std::pair<size_t, Block *>> nests) {
    Operation *enter = outermost.preheader->getTerminator();
    Block *checked = outermost.header->getSuccessor(1);
    Value end = range.hoisted(outermost.length());
    Value areSmall =
        py::ConstantOp::create(builder, builder.getI1Type(), builder.getBoolAttr(true));
    for (auto [index, symbol] : llvm::enumerate(source.symbols)) {
      Value value;
      for (Block *nest : llvm::make_second_range(nests))
        if (!nest->getArgument(index).use_empty())
          values[nest->getArgument(index)] = value =
              value ? value : py::ConvertOp::create(builder, word, range.hoisted(symbol), nullptr);
      if (value)
        areSmall = both(builder, areSmall,
                        both(builder, range.compare(Comparison::Lt, value, number(largestSymbol)),
                             range.compare(Comparison::Gt, value, number(-largestSymbol))));
    }
    Block *start = newBlock();
    cf::CondBranchOp::create(builder, areSmall, start, ValueRange(), checked, enter->getOperands(),
                             tuning::nearlyAlways);
    enter->erase();
    builder.setInsertionPointToEnd(start);
    for (auto [number, nest] : nests) {
      statement = &band.statements[number];
      writeOps(*nest);
    }
    cf::BranchOp::create(builder, checked, asPosition(end, outermost));
  }

private:
  Block *newBlock(TypeRange types = {}) {
    OpBuilder::InsertionGuard restore(builder);
    return builder.createBlock(outermost.header, types,
                               SmallVector<Location>(types.size(), builder.getLoc()));
  }
  Value number(int64_t value) {
    return py::ConstantOp::create(builder, word, builder.getI64IntegerAttr(value));
  }
  Value compute(BinaryKind kind, Value a, Value b) {
    return py::BinaryOp::create(builder, word, kind, a, b, nullptr, /*internal=*/true);
  }
  Value asPosition(Value value, const Loop &loop) {
    return py::ConvertOp::create(builder, loop.position().getType(), value, nullptr);
  }

  Value evaluate(AffineExpr expression, ValueRange operands, unsigned dimensions) {
    using enum BinaryKind;
    if (auto constant = dyn_cast<AffineConstantExpr>(expression))
      return number(constant.getValue());
    if (auto dimension = dyn_cast<AffineDimExpr>(expression))
      return values.lookup(operands[dimension.getPosition()]);
    if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
      return values.lookup(operands[dimensions + symbol.getPosition()]);
    auto binary = cast<AffineBinaryOpExpr>(expression);
    Value a = evaluate(binary.getLHS(), operands, dimensions),
          b = evaluate(binary.getRHS(), operands, dimensions);
    switch (expression.getKind()) {
    case AffineExprKind::Add:
      return compute(Add, a, b);
    case AffineExprKind::Mul:
      return compute(Mul, a, b);
    case AffineExprKind::Mod:
      return compute(Mod, a, b);
    case AffineExprKind::FloorDiv:
      return compute(FloorDiv, a, b);
    default:
      return compute(FloorDiv, compute(Sub, compute(Add, a, b), number(1)), b);
    }
  }

  /// The greatest of the map's results, or the least.
  Value extremeOf(AffineMap map, ValueRange operands, Comparison better) {
    Value best;
    for (AffineExpr result : map.getResults()) {
      Value value = evaluate(result, operands, map.getNumDims());
      best = best ? range.pick(better, value, best) : value;
    }
    return best;
  }

  void writeOps(Block &block) {
    for (Operation &op : block) {
      if (auto loop = dyn_cast<AffineForOp>(op))
        writeLoop(loop);
      else if (auto test = dyn_cast<AffineIfOp>(op))
        writeTest(test);
      else if (AffineNest::isStatement(&op))
        writeStatement(op.getOperands());
      else if (auto map = op.getAttrOfType<AffineMapAttr>("map"))
        values[op.getResult(0)] = extremeOf(map.getValue(), op.getOperands(),
                                            isa<AffineMinOp>(op) ? Comparison::Lt : Comparison::Gt);
    }
  }

  void writeLoop(AffineForOp loop) {
    Value lower = extremeOf(loop.getLowerBoundMap(), loop.getLowerBoundOperands(), Comparison::Gt),
          upper = extremeOf(loop.getUpperBoundMap(), loop.getUpperBoundOperands(), Comparison::Lt);
    Block *header = newBlock(word), *body = newBlock(), *done = newBlock();
    cf::BranchOp::create(builder, header, lower);
    Value variable = values[loop.getInductionVar()] = header->getArgument(0);
    builder.setInsertionPointToEnd(header);
    cf::CondBranchOp::create(builder, range.compare(Comparison::Lt, variable, upper), body, done);
    builder.setInsertionPointToEnd(body);
    writeOps(*loop.getBody());
    cf::BranchOp::create(builder, header,
                         compute(BinaryKind::Add, variable, number(loop.getStepAsInt())));
    builder.setInsertionPointToEnd(done);
  }

  void writeTest(AffineIfOp test) {
    IntegerSet set = test.getIntegerSet();
    Value holds;
    for (AffineExpr constraint : set.getConstraints()) {
      Value own = range.compare(
          Comparison::Ge, evaluate(constraint, test.getOperands(), set.getNumDims()), number(0));
      holds = holds ? both(builder, holds, own) : own;
    }
    Block *then = newBlock(), *after = newBlock();
    cf::CondBranchOp::create(builder, holds, then, after, ValueRange(), tuning::usually);
    builder.setInsertionPointToEnd(then);
    writeOps(*test.getThenBlock());
    cf::BranchOp::create(builder, after);
    builder.setInsertionPointToEnd(after);
  }

  /// Computes again what an earlier statement or a header does.
  Value recompute(Value value, IRMapping &copies) {
    if (!outermost.defines(value) || copies.contains(value))
      return copies.lookupOrDefault(value);
    if (auto passed = dyn_cast<BlockArgument>(value)) {
      copies.map(value, recompute(incomingValues(passed).front(), copies));
    } else {
      for (Value operand : value.getDefiningOp()->getOperands())
        recompute(operand, copies);
      builder.clone(*value.getDefiningOp(), copies);
    }
    return copies.lookup(value);
  }

  void writeStatement(ValueRange variables) {
    IRMapping copies;
    for (auto [level, variable] : llvm::enumerate(variables)) {
      Value position = values.lookup(variable);
      if (Value start = source.startOf(level))
        position = compute(BinaryKind::Sub, position, recompute(start, copies));
      copies.map(band.loops[level]->position(), asPosition(position, *band.loops[level]));
    }
    if (statement != &band.body()) {
      for (Block *block : statement->blocks)
        for (Operation &op : block->without_terminator()) {
          for (Value operand : op.getOperands())
            recompute(operand, copies);
          builder.clone(op, copies);
        }
      return;
    }
    for (Block *block : statement->blocks)
      for (Operation &op : *block)
        for (Value operand : op.getOperands())
          if (!statement->blocks.contains(operand.getParentBlock()))
            recompute(operand, copies);
    const Loop &innermost = *band.loops.back();
    Block *next = newBlock(innermost.header->getArgumentTypes());
    copies.map(innermost.header, next);
    cloneBlocks(statement->blocks, next, copies);
    cf::BranchOp::create(builder, copies.lookup(innermost.body()));
    builder.setInsertionPointToEnd(next);
  }

  const AffineNest &source;
  const Band &band;
  const Loop &outermost;
  Slopes slopes;
  SafeRange range;
  ImplicitLocOpBuilder &builder;
  Type word;
  const Statement *statement = nullptr;
  /// For each index of the affine nests.
  DenseMap<Value, Value> values;
};

} // namespace

void lowerNests(const AffineNest &source, ArrayRef<std::pair<size_t, Block *>> nests) {
  NestWriter(source).run(nests);
}

} // namespace pvjit
