// LLVM takes arithmetic to have no effects, and its strict intrinsics are not vectorised. It would
// fold `1 / (a > 0)` to a choice of constants, and divide in `where(b != 0, a / b, 0)` only where
// the quotient is wanted. So each operation gets operands of which LLVM knows nothing, and a result
// that is always used. It then has to be done, for every element, and raises the flags of IEEE 754.
#include "StatusFlags.h"

#include "pvjit/Conversion/Conversion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;

namespace pvjit::lowering {
namespace {

/// A constant, as it is before any conversions.
std::optional<double> constantIn(Value value) {
  while (isa_and_nonnull<arith::TruncFOp, arith::ExtFOp, arith::SIToFPOp, arith::UIToFPOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  if (APInt integer; matchPattern(value, m_ConstantInt(&integer)))
    return integer.signedRoundToDouble();
  if (FloatAttr real; matchPattern(value, m_Constant(&real)))
    return real.getValueAsDouble();
  return std::nullopt;
}

bool raisesFlags(Operation *op) {
  if (isa<arith::TruncFOp, arith::ExtFOp>(op))
    return !constantIn(op->getOperand(0));
  // The truth of a signalling NaN is invalid.
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return bool(test.getRhs().getDefiningOp<LLVM::ZeroOp>());
  return isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp, math::SqrtOp,
             math::FloorOp, math::CeilOp, math::TruncOp, math::RoundEvenOp, LLVM::CallOp>(op);
}

/// Whether LLVM already has to allow for any value. The operands of these are hidden in their turn.
bool isUnknown(Value value) {
  return isa_and_nonnull<LLVM::LoadOp, arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(
      value.getDefiningOp());
}

/// LLVM multiplies instead if it is a power of two, which raises the same flags.
bool isPlainDivisor(OpOperand &use) {
  std::optional<double> constant = constantIn(use.get());
  return isa<arith::DivFOp>(use.getOwner()) && use.getOperandNumber() == 1 && constant &&
         std::abs(*constant) >= 2 && std::abs(*constant) <= 0x1p64;
}

class Preserver {
public:
  explicit Preserver(LLVM::LLVMFuncOp stage)
      : stage(stage), atEntry(stage.getLoc(), stage.front().getTerminator()),
        builder(stage.getLoc(), stage.getContext()) {}

  void run() {
    SmallVector<Operation *> operations, unused;
    for (Operation &op : stage.getOps())
      if (raisesFlags(&op))
        operations.push_back(&op);
    llvm::copy_if(operations, std::back_inserter(unused), [](Operation *op) {
      return llvm::none_of(op->getUsers(), [](Operation *user) {
        return raisesFlags(user) || isa<LLVM::StoreOp>(user);
      });
    });
    for (arith::CmpFOp comparison : llvm::to_vector(stage.getOps<arith::CmpFOp>()))
      quieten(comparison);
    llvm::for_each(operations, [&](Operation *op) { hideOperands(op); });
    llvm::for_each(unused, [&](Operation *op) { use(op->getResult(0)); });
  }

private:
  Value variable(TypedAttr initial) {
    Value one = arith::ConstantIntOp::create(atEntry, 1, 64);
    Value address = LLVM::AllocaOp::create(atEntry, atEntry.getType<LLVM::LLVMPointerType>(),
                                           initial.getType(), one, 0);
    LLVM::StoreOp::create(atEntry, arith::ConstantOp::create(atEntry, initial), address);
    return address;
  }

  Value opaque(TypedAttr constant) {
    Value &value = opaques[constant];
    if (!value)
      value = LLVM::LoadOp::create(atEntry, constant.getType(), variable(constant), 0,
                                   /*isVolatile=*/true);
    return value;
  }

  Value bitsOf(Value value) {
    if (value.getType().isInteger())
      return value;
    return arith::BitcastOp::create(
        builder, builder.getIntegerType(value.getType().getIntOrFloatBitWidth()), value);
  }

  void hideOperands(Operation *op) {
    builder.setInsertionPoint(op);
    for (OpOperand &use : op->getOpOperands()) {
      if (isUnknown(use.get()) || isPlainDivisor(use))
        continue;
      Value bits = bitsOf(use.get());
      Value same =
          arith::XOrIOp::create(builder, bits, opaque(builder.getZeroAttr(bits.getType())));
      use.set(arith::BitcastOp::create(builder, use.get().getType(), same));
    }
  }

  /// Adds its bits to a word that is written out at the end.
  void use(Value result) {
    builder.setInsertionPointAfterValue(result);
    Value bits = bitsOf(result);
    Value &total = totals[bits.getType()];
    bool isFirst = !total;
    if (isFirst)
      total = variable(builder.getZeroAttr(bits.getType()));
    auto read = [&] { return LLVM::LoadOp::create(builder, bits.getType(), total); };
    LLVM::StoreOp::create(builder, arith::OrIOp::create(builder, read(), bits), total);
    if (!isFirst)
      return;
    builder.setInsertionPoint(*stage.getOps<LLVM::ReturnOp>().begin());
    LLVM::StoreOp::create(builder, read(), variable(builder.getZeroAttr(bits.getType())), 0,
                          /*isVolatile=*/true);
  }

  /// The instructions for `<` flag any NaN as invalid, which NumPy's loops hide. That would only
  /// cost an exit, but missing data is common. So a NaN becomes the infinity that is not less.
  void quieten(arith::CmpFOp comparison) {
    using enum arith::CmpFPredicate;
    arith::CmpFPredicate predicate = comparison.getPredicate();
    if (!llvm::is_contained({OLT, OLE, OGT, OGE}, predicate))
      return;
    builder.setInsertionPoint(comparison);
    Value low = comparison.getLhs(), high = comparison.getRhs();
    if (predicate == OGT || predicate == OGE)
      std::swap(low, high);
    auto unlessNan = [&](Value value, double instead) -> Value {
      return arith::SelectOp::create(builder, arith::CmpFOp::create(builder, UNO, value, value),
                                     opaque(builder.getFloatAttr(value.getType(), instead)), value);
    };
    Value smaller = unlessNan(low, INFINITY);
    Value holds = arith::CmpFOp::create(builder, OLT, smaller, unlessNan(high, -INFINITY));
    if (predicate == OLE || predicate == OGE)
      holds = arith::OrIOp::create(builder, holds, arith::CmpFOp::create(builder, OEQ, low, high));
    comparison.replaceAllUsesWith(holds);
    comparison.erase();
  }

  LLVM::LLVMFuncOp stage;
  ImplicitLocOpBuilder atEntry, builder;
  DenseMap<Attribute, Value> opaques;
  DenseMap<Type, Value> totals;
};

} // namespace

void preserveStatusFlags(LLVM::LLVMFuncOp stage) {
  Preserver(stage).run();
  stage.setPassthroughAttr(Builder(stage).getStrArrayAttr({noSpareLanesAttribute}));
}

} // namespace pvjit::lowering
