// Remembers a library function's results where, in a loop, its arguments depend on nothing but one
// byte, as with a pixel or a sum of spins. The table starts full of NaN, which stands for "not
// yet".
#include "Transforms/TransformTuning.h"
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_TABULATECALLS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

constexpr unsigned entries = 256;

bool isLibraryCall(Operation *op) {
  auto power = dyn_cast<py::BinaryOp>(op);
  bool isCall = isa<py::MathOp>(op) ||
                (power && power.getKind() == BinaryKind::Pow && !py::isGuardedPower(power));
  auto scalar = isCall ? dyn_cast<py::ScalarType>(op->getResult(0).getType()) : nullptr;
  return isCall && (scalar ? infoOf(scalar.getDtype()).category == Category::Float
                           : isa<py::FloatType>(op->getResult(0).getType()));
}

bool isByte(Type type) {
  auto scalar = dyn_cast<py::ScalarType>(type);
  return scalar && infoOf(scalar.getDtype()).isInteger() && infoOf(scalar.getDtype()).bits == 8;
}

/// False if the op depends on anything that the loop changes, other than one byte.
bool findByte(Operation *op, const Loop &loop, Value &byte, unsigned depthLeft = 8) {
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    if (!loop.defines(operand) || isa<py::StateType>(operand.getType()) || operand == byte)
      return true;
    if (isByte(operand.getType()))
      return !std::exchange(byte, operand);
    Operation *source = operand.getDefiningOp();
    return depthLeft > 0 &&
           isa_and_nonnull<py::BinaryOp, py::UnaryOp, py::ConvertOp, py::MathOp>(source) &&
           findByte(source, loop, byte, depthLeft - 1);
  });
}

struct Table {
  Operation *call;
  Value byte;
  Value buffer;
};

/// For each call, in the outermost loop in which its table holds.
void findTables(ArrayRef<Loop> loops, llvm::MapVector<Operation *, Table> &tables) {
  for (const Loop &loop : loops) {
    for (Operation *op : loop.operations()) {
      Value byte;
      if (!loop.preheader || tables.contains(op) || !isLibraryCall(op) ||
          !findByte(op, loop, byte) || !byte)
        continue;
      ImplicitLocOpBuilder builder(op->getLoc(), loop.preheader->getTerminator());
      auto buffer = py::BufferOp::create(builder, builder.getType<py::BufferType>(entries), 1);
      buffer->setAttr(startsAsNanAttribute, builder.getUnitAttr());
      tables[op] = {op, byte, buffer};
    }
    findTables(loop.inner, tables);
  }
}

void lookUpFirst(const Table &table) {
  emitRemark(table.call->getLoc(), "its results are kept in a table");
  Value result = table.call->getResult(0);
  Block *before = table.call->getBlock(), *missing = before->splitBlock(table.call),
        *after = missing->splitBlock(table.call->getNextNode());
  result.replaceAllUsesWith(after->addArgument(result.getType(), result.getLoc()));

  auto builder = ImplicitLocOpBuilder::atBlockEnd(result.getLoc(), before);
  Value unsignedByte = py::ConvertOp::create(builder, builder.getType<py::ScalarType>(DType::UInt8),
                                             table.byte, nullptr);
  Value index = py::ConvertOp::create(builder, builder.getType<py::IntType>(IntBound{8, false}),
                                      unsignedByte, nullptr);
  Value kept = py::RecordedOp::create(builder, result.getType(), table.buffer, index, 0);
  cf::CondBranchOp::create(builder, py::CompareOp::create(builder, Comparison::Eq, kept, kept),
                           after, kept, missing, ValueRange(), tuning::usually);
  builder.setInsertionPointToEnd(missing);
  py::RecordOp::create(builder, result, table.buffer, index, 0);
  cf::BranchOp::create(builder, after, result);
}

struct TabulateCalls : impl::TabulateCallsBase<TabulateCalls> {
  void runOnOperation() override {
    llvm::MapVector<Operation *, Table> tables;
    findTables(findLoops(getOperation()), tables);
    llvm::for_each(tables.values(), lookUpFirst);
  }
};

} // namespace

} // namespace pvjit
