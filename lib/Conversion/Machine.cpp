// Shorthands for machine-level ops.
#include "Lowering.h"

namespace pvjit::lowering {

Value Lowering::constant(Type type, const llvm::APInt &value) {
  return create<arith::ConstantOp>(
      builder.getIntegerAttr(type, value.sextOrTrunc(type.getIntOrFloatBitWidth())));
}

Value Lowering::constant(Type type, int64_t value) {
  return constant(type, llvm::APInt(64, value, /*isSigned=*/true));
}

Value Lowering::real(Type type, double value) {
  return create<arith::ConstantOp>(builder.getFloatAttr(type, value));
}

Value Lowering::zero(Type type) { return create<LLVM::ZeroOp>(type); }

Value Lowering::compare(CmpIPredicate predicate, Value lhs, Value rhs) {
  if (lhs.getType() == pointer)
    return create<LLVM::ICmpOp>(predicate == CmpIPredicate::eq ? LLVM::ICmpPredicate::eq
                                                               : LLVM::ICmpPredicate::ne,
                                lhs, rhs);
  return create<arith::CmpIOp>(predicate, lhs, rhs);
}

Value Lowering::compare(CmpFPredicate predicate, Value lhs, Value rhs) {
  return create<arith::CmpFOp>(predicate, lhs, rhs);
}

Value Lowering::select(Value condition, Value ifTrue, Value ifFalse) {
  return ifTrue == ifFalse ? ifTrue : create<arith::SelectOp>(condition, ifTrue, ifFalse);
}

Value Lowering::resize(Value integer, unsigned bits, bool isSigned) {
  unsigned own = integer.getType().getIntOrFloatBitWidth();
  Type type = builder.getIntegerType(bits);
  if (own == bits)
    return integer;
  if (own > bits)
    return create<arith::TruncIOp>(type, integer);
  return isSigned ? Value(create<arith::ExtSIOp>(type, integer))
                  : create<arith::ExtUIOp>(type, integer);
}

Value Lowering::offset(Value address, int64_t bytes) {
  if (bytes == 0)
    return address;
  return create<LLVM::GEPOp>(pointer, i8, address, ArrayRef<LLVM::GEPArg>{int32_t(bytes)},
                             LLVM::GEPNoWrapFlags::inbounds);
}

Value Lowering::load(Type type, Value address, int64_t bytes) {
  // Wide integers are aligned only as words are.
  unsigned alignment = type.isInteger() && type.getIntOrFloatBitWidth() > 64 ? sizeof(Word) : 0;
  return create<LLVM::LoadOp>(type, offset(address, bytes), alignment);
}

Value Lowering::call(const llvm::Twine &symbol, Type result, ArrayRef<Value> inputs,
                     Effect effect) {
  LLVM::LLVMFuncOp &callee = shared.functions[symbol.str()];
  if (!callee) {
    auto atTop = mlir::OpBuilder::atBlockBegin(shared.module.getBody());
    auto type = LLVM::LLVMFunctionType::get(result ? result : builder.getType<LLVM::LLVMVoidType>(),
                                            llvm::to_vector(mlir::ValueRange(inputs).getTypes()));
    callee = LLVM::LLVMFuncOp::create(atTop, builder.getUnknownLoc(), symbol.str(), type);
    callee.setNoUnwind(true);
    if (effect == Effect::None) {
      auto none = LLVM::ModRefInfo::NoModRef;
      callee.setWillReturn(true);
      callee.setMemoryEffectsAttr(
          LLVM::MemoryEffectsAttr::get(builder.getContext(), {none, none, none, none, none, none}));
    } else if (effect == Effect::Cold) {
      callee.setPassthroughAttr(builder.getStrArrayAttr({"cold"}));
    }
  }
  return create<LLVM::CallOp>(callee, inputs).getResult();
}

mlir::Block *Lowering::newBlock(mlir::TypeRange arguments) {
  mlir::Block &block = function.getBody().emplaceBlock();
  for (Type type : arguments)
    block.addArgument(type, builder.getLoc());
  return &block;
}

void Lowering::branch(Value condition, mlir::Block *likely, mlir::Block *unlikely,
                      mlir::ValueRange toUnlikely) {
  create<mlir::cf::CondBranchOp>(condition, likely, unlikely, toUnlikely,
                                 ArrayRef<int32_t>{1 << 20, 1});
}

Value Lowering::unlessRarely(Value condition, llvm::function_ref<Value()> usual,
                             llvm::function_ref<Value()> rare) {
  mlir::Block *likely = newBlock(), *unlikely = newBlock(), *after = newBlock();
  branch(condition, likely, unlikely);
  builder.setInsertionPointToEnd(likely);
  Value result = usual();
  create<mlir::cf::BranchOp>(after, result);
  builder.setInsertionPointToEnd(unlikely);
  create<mlir::cf::BranchOp>(after, rare());
  builder.setInsertionPointToEnd(after);
  return after->addArgument(result.getType(), builder.getLoc());
}

void Lowering::ifThen(Value condition, bool isLikely, llvm::function_ref<void()> body) {
  mlir::Block *then = newBlock(), *after = newBlock();
  if (isLikely)
    create<mlir::cf::CondBranchOp>(condition, then, after);
  else
    branch(negate(condition), after, then);
  builder.setInsertionPointToEnd(then);
  body();
  create<mlir::cf::BranchOp>(after);
  builder.setInsertionPointToEnd(after);
}

} // namespace pvjit::lowering
