// Walks a function, and lowers its calls and returns. The entry has the signature NativeEntry. Any
// other function takes the context, the depth left and its parts, and returns a flag and its parts.
#include "Lowering.h"

#include "mlir/IR/RegionGraphTraits.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/TypeSwitch.h"

namespace pvjit::lowering {
namespace {

SmallVector<Type> flattened(mlir::TypeRange types, SmallVector<Type> leading = {}) {
  for (Type type : types)
    leading.append(partTypes(type));
  return leading;
}

Parts flattened(Lowering &lowering, mlir::ValueRange values, Parts leading = {}) {
  for (Value value : values)
    leading.append(lowering.partsOf(value));
  return leading;
}

} // namespace

LLVM::LLVMFuncOp Lowering::declare(mlir::func::FuncOp source) {
  mlir::OpBuilder builder(source);
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  bool isEntry = source.getName() == entryName;
  auto type = isEntry ? LLVM::LLVMFunctionType::get(pointer, {pointer, pointer})
                      : LLVM::LLVMFunctionType::get(
                            LLVM::LLVMStructType::getLiteral(
                                builder.getContext(),
                                flattened(source.getResultTypes(), {builder.getI1Type()})),
                            flattened(source.getArgumentTypes(), {pointer, builder.getI64Type()}));
  auto function =
      LLVM::LLVMFuncOp::create(builder, source.getLoc(), source.getName(), type,
                               isEntry ? LLVM::Linkage::External : LLVM::Linkage::Internal);
  function.setNoUnwind(true);
  function.addEntryBlock(builder);
  return function;
}

Lowering::Lowering(ModuleLowering &shared, mlir::func::FuncOp source)
    : shared(shared), builder(source.getLoc(), source.getContext()), i1(builder.getI1Type()),
      i8(builder.getI8Type()), i32(builder.getI32Type()), i64(builder.getI64Type()),
      f64(builder.getF64Type()), pointer(builder.getType<LLVM::LLVMPointerType>()), source(source),
      function(shared.functions.lookup(source.getName())), isEntry(source.getName() == entryName) {}

void Lowering::enter() {
  builder.setInsertionPointToEnd(&function.front());
  scratchWords = create<LLVM::AllocaOp>(pointer, i64, constant(i64, 1), sizeof(Word));
  context = function.getArgument(0);
  depthLeft =
      isEntry ? load(i64, context, offsetof(NativeContext, depthLeft)) : function.getArgument(1);
  unsigned next = 0;
  for (Value argument : source.getArguments()) {
    if (isEntry) {
      parts[argument] = loadWords(*this, function.getArgument(1), next, argument.getType());
      continue;
    }
    size_t count = partTypes(argument.getType()).size();
    parts[argument] = Parts(function.getArguments().slice(2 + next, count));
    next += count;
  }
}

void Lowering::run() {
  enter();
  llvm::ReversePostOrderTraversal<mlir::Block *> order(&source.front());
  for (mlir::Block *block : llvm::drop_begin(order)) {
    mlir::Block *lowered = blocks[block] = newBlock();
    for (Value argument : block->getArguments())
      parts[argument] =
          llvm::map_to_vector<4>(partTypes(argument.getType()), [&](Type type) -> Value {
            return lowered->addArgument(type, argument.getLoc());
          });
  }
  for (mlir::Block *block : order) {
    if (!block->isEntryBlock())
      builder.setInsertionPointToEnd(blocks[block]);
    for (mlir::Operation &op : *block) {
      builder.setLoc(op.getLoc());
      mlir::OpOperand *operand = py::stateOperand(&op);
      state = operand ? operand->get() : nullptr;
      Parts result = lowerOp(&op);
      if (op.getNumResults() == 1)
        parts[op.getResult(0)] = std::move(result);
    }
  }
  builder.setInsertionPoint(scratchWords);
  scratchWords.getArraySizeMutable().assign(constant(i64, scratchSize));
}

Parts Lowering::lowerOp(mlir::Operation *op) {
  using namespace py;
  return llvm::TypeSwitch<mlir::Operation *, Parts>(op)
      .Case<AdoptOp, AssumeOp, BinaryOp, BoxOp, CallOp, CanRecurseOp, CapturedOp, CompareOp,
            ComplexOp, ConstantOp, ConvertOp, CopyArrayOp, DimOp, ExitOp, FieldOp, GuardOp,
            HasNextOp, HoldsOp, IndexOp, InvokeOp, LoadOp, MaterializeOp, MathOp, MayContinueOp,
            NarrowOp, NewArrayOp, PackOp, PollOp, RangeLengthOp, ReleaseOp, RetainOp, ReturnOp,
            SameOp, SelectOp, StoreOp, SucceededOp, TrialOp, TupleItemOp, UnaryOp, UnboxOp, ViewOp,
            WidenOp>([&](auto typed) { return lower(*this, typed); })
      .Default([&](mlir::Operation *other) {
        lowerBranch(other);
        return Parts();
      });
}

void Lowering::lowerBranch(mlir::Operation *op) {
  if (auto jump = dyn_cast<mlir::cf::BranchOp>(op))
    create<mlir::cf::BranchOp>(blocks[jump.getDest()], flattened(*this, jump.getDestOperands()));
  else if (auto fork = dyn_cast<mlir::cf::CondBranchOp>(op))
    create<mlir::cf::CondBranchOp>(
        scalarOf(fork.getCondition()), blocks[fork.getTrueDest()],
        flattened(*this, fork.getTrueDestOperands()), blocks[fork.getFalseDest()],
        flattened(*this, fork.getFalseDestOperands()), fork.getWeights());
}

void Lowering::returnParts(ArrayRef<Value> result) {
  if (isEntry) {
    create<LLVM::ReturnOp>(result);
    return;
  }
  Value packed = create<LLVM::InsertValueOp>(zero(function.getResultTypes().front()),
                                             constant(i1, 1), ArrayRef<int64_t>{0});
  for (auto [index, part] : llvm::enumerate(result))
    packed = create<LLVM::InsertValueOp>(packed, part, ArrayRef<int64_t>{int64_t(index + 1)});
  create<LLVM::ReturnOp>(packed);
}

void Lowering::returnFailure() { create<LLVM::ReturnOp>(zero(function.getResultTypes().front())); }

Parts lower(Lowering &lowering, py::ReturnOp op) {
  lowering.returnParts(lowering.partsOf(op.getInput()));
  return {};
}

Parts lower(Lowering &lowering, py::CanRecurseOp op) {
  Value hasDepth = lowering.compare(CmpIPredicate::sgt, lowering.depthLeft,
                                    lowering.constant(lowering.i64, op.getFrames()));
  Value here = lowering.create<LLVM::PtrToIntOp>(lowering.i64, lowering.scratch(0));
  Value limit = lowering.load(lowering.i64, lowering.context, offsetof(NativeContext, stackLimit));
  return {lowering.both(hasDepth, lowering.compare(CmpIPredicate::ugt, here, limit))};
}

Parts lower(Lowering &lowering, py::CallOp op) {
  auto frames = int64_t(op.getState().getDefiningOp<py::StateOp>().getFrameLayouts().size());
  Value depthLeft =
      lowering.create<arith::SubIOp>(lowering.depthLeft, lowering.constant(lowering.i64, frames));
  Value packed =
      lowering
          .create<LLVM::CallOp>(lowering.shared.functions.lookup(op.getCallee()),
                                flattened(lowering, op.getInputs(), {lowering.context, depthLeft}))
          .getResult();
  auto extract = [&](int64_t index) -> Value {
    return lowering.create<LLVM::ExtractValueOp>(packed, index);
  };
  lowering.guard(extract(0), ExitReason::Unwind);
  return llvm::map_to_vector<4>(llvm::seq<int64_t>(1, int64_t(partTypes(op.getType()).size()) + 1),
                                extract);
}

} // namespace pvjit::lowering
