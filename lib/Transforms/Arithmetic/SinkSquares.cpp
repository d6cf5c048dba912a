// Moves `x**2` to just before the addition that alone uses it. The lowering can then skip `pow`
// whenever either rounding of the square would give the same sum.
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_SINKSQUARES
#include "pvjit/Transforms/Passes.h.inc"

namespace {

void sinkInto(py::BinaryOp sum) {
  for (Value operand : {sum.getRhs(), sum.getLhs()}) {
    auto square = operand.getDefiningOp<py::BinaryOp>();
    if (!square || !py::isGuardedPower(square) || !square->hasOneUse() ||
        square->getBlock() != sum->getBlock())
      continue;
    // It may exit, which must not repeat an effect.
    auto between = llvm::make_range(square->getIterator(), sum->getIterator());
    if (llvm::none_of(between,
                      [](Operation &op) { return py::isObservable(&op) || py::isSlow(&op); }))
      square->moveBefore(sum);
    return;
  }
}

struct SinkSquares : impl::SinkSquaresBase<SinkSquares> {
  void runOnOperation() override {
    for (py::BinaryOp op : llvm::to_vector(getOperation().getOps<py::BinaryOp>()))
      if (op.getKind() == BinaryKind::Add)
        sinkInto(op);
  }
};

} // namespace

} // namespace pvjit
