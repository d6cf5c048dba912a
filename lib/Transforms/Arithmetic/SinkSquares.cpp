// Moves `x**2` to just before the addition that alone uses it. The lowering can then skip `pow`
// whenever either rounding of the square would give the same sum.
#include "Transforms/FunctionPass.h"

using namespace mlir;

namespace pvjit {
namespace {

void sinkInto(py::BinaryOp sum) {
  for (Value operand : {sum.getRhs(), sum.getLhs()}) {
    auto square = operand.getDefiningOp<py::BinaryOp>();
    if (!square || !py::isGuardedPower(square) || !square->hasOneUse() ||
        square->getBlock() != sum->getBlock())
      continue;
    // It may exit, which must not repeat an effect.
    auto between = llvm::make_range(square->getIterator(), sum->getIterator());
    if (llvm::none_of(between, [](Operation &op) {
          return op.hasTrait<py::Observable>() || op.hasTrait<py::Slow>();
        }))
      square->moveBefore(sum);
    return;
  }
}

struct SinkSquares : FunctionPass<SinkSquares> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SinkSquares)
  static constexpr llvm::StringLiteral name = "py-sink-squares";
  static constexpr llvm::StringLiteral summary = "Move each square next to the sum that uses it";

  void runOnOperation() override {
    for (py::BinaryOp op : llvm::to_vector(getOperation().getOps<py::BinaryOp>()))
      if (op.getKind() == BinaryKind::Add)
        sinkInto(op);
  }
};

} // namespace

std::unique_ptr<Pass> createSinkSquaresPass() { return std::make_unique<SinkSquares>(); }

} // namespace pvjit
