// Walks a function, and lowers its calls and returns.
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

Convention conventionOf(mlir::func::FuncOp source) {
  if (source->hasAttr(py::lanesAttribute))
    return Convention::Lanes;
  if (source->hasAttr(py::parallelAttribute))
    return Convention::Parallel;
  if (source->hasAttr(py::stageAttribute))
    return Convention::Stage;
  return source.getName() == entryName ? Convention::Entry : Convention::Direct;
}

/// NativeEntry, ParallelKernel or StageFunction. Any other function takes the context, the depth
/// left and its parts, and returns a flag and its parts.
LLVM::LLVMFunctionType signatureOf(mlir::func::FuncOp source) {
  mlir::Builder builder(source);
  Type pointer = builder.getType<LLVM::LLVMPointerType>(), i64 = builder.getI64Type();
  switch (conventionOf(source)) {
  case Convention::Entry:
    return LLVM::LLVMFunctionType::get(pointer, {pointer, pointer});
  case Convention::Parallel:
    return LLVM::LLVMFunctionType::get(
        builder.getI32Type(),
        flattened(source.getArgumentTypes().take_front(2), {pointer, pointer}));
  case Convention::Stage:
    return LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(), {pointer, i64});
  default:
    return LLVM::LLVMFunctionType::get(
        LLVM::LLVMStructType::getLiteral(builder.getContext(),
                                         flattened(source.getResultTypes(), {builder.getI1Type()})),
        flattened(source.getArgumentTypes(), {pointer, i64}));
  }
}

} // namespace

LLVM::LLVMFuncOp Lowering::declare(mlir::func::FuncOp source) {
  mlir::OpBuilder builder(source);
  Convention convention = conventionOf(source);
  auto function = LLVM::LLVMFuncOp::create(
      builder, source.getLoc(), source.getName(), signatureOf(source),
      convention == Convention::Entry ? LLVM::Linkage::External : LLVM::Linkage::Internal);
  function.setNoUnwind(true);
  if (convention == Convention::Lanes || convention == Convention::Parallel)
    function->setDiscardableAttrs(source->getDiscardableAttrDictionary());
  function.setAlwaysInline(convention == Convention::Lanes);
  function.addEntryBlock(builder);
  return function;
}

Lowering::Lowering(ModuleLowering &shared, mlir::func::FuncOp source)
    : shared(shared), builder(source.getLoc(), source.getContext()), i1(builder.getI1Type()),
      i8(builder.getI8Type()), i32(builder.getI32Type()), i64(builder.getI64Type()),
      f64(builder.getF64Type()), pointer(builder.getType<LLVM::LLVMPointerType>()),
      convention(conventionOf(source)), source(source),
      function(shared.functions.lookup(source.getName())) {}

void Lowering::enter() {
  builder.setInsertionPointToEnd(&function.front());
  scratchWords = create<LLVM::AllocaOp>(pointer, i64, constant(i64, 1), sizeof(Word));
  if (convention == Convention::Stage) {
    enterStage();
    return;
  }
  context = function.getArgument(0);
  openFrame();
  Value second = arguments = function.getArgument(1);
  depthLeft = convention == Convention::Entry
                  ? load(i64, context, offsetof(NativeContext, depthLeft))
                  : second;
  if (!source.getOps<py::AssumeOp>().empty()) {
    epochSeen = stackSpace(sizeof(Word), sizeof(Word));
    create<LLVM::StoreOp>(primitive(Primitive::CurrentEpoch), epochSeen);
  }
  unsigned nextWord = 0, nextArgument = 2;
  for (Value argument : source.getArguments()) {
    if (convention == Convention::Entry) {
      parts[argument] = loadWords(*this, second, nextWord, argument.getType());
      continue;
    }
    parts[argument] =
        llvm::map_to_vector<4>(partTypes(argument.getType()), [&](Type type) -> Value {
          return nextArgument < function.getNumArguments()
                     ? function.getArgument(nextArgument++)
                     : loadPart(*this, second, nextWord, type);
        });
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
  if (frame)
    closeFrame();
  builder.setInsertionPoint(scratchWords);
  scratchWords.getArraySizeMutable().assign(constant(i64, scratchSize));
}

Parts Lowering::lowerOp(mlir::Operation *op) {
  using namespace py;
  return llvm::TypeSwitch<mlir::Operation *, Parts>(op)
      .Case<AbandonOp, AdoptOp, ApartOp, AssumeOp, AttachOp, AddressOp, TokenOp, EndFrameOp,
            FinaliseOp, RememberOp, BinaryOp, BoxOp, BufferOp, BusyLanesOp, CallOp, CanRecurseOp,
            CapturedOp, CatchOp, CheckFramesOp, ExpectOp, FailedOp, MatchesOp, ObserveOp,
            PrimitiveOp, RunningOp, CompareOp, ComplexOp, ConstantOp, ConvertOp, RoutineOp, DimOp,
            ExitOp, FieldOp, GuardOp, HasNextOp, HeldOp, HoldsOp, IndexOp, LargestOp, LoadOp,
            MaterializeOp, MathOp, MayContinueOp, NarrowOp, NewArrayOp, PackOp, ParallelOp, PollOp,
            RangeLengthOp, RecordedOp, RecordOp, ReleaseOp, RestrideOp, RetainOp, ReturnOp, SameOp,
            SelectOp, SpeculateOp, StagesOp, StoreOp, StrideOp, SucceededOp, DryRunOp, TupleItemOp,
            UnaryOp, UnboxOp, NoInterruptOp, AheadOp, ScratchOp, FreeScratchOp, InterleaveOp,
            ViewOp, WidenOp>([&](auto typed) { return lower(*this, typed); })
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
  if (convention == Convention::Stage) {
    repeatStage(result);
    return;
  }
  if (convention == Convention::Entry || convention == Convention::Parallel) {
    create<LLVM::ReturnOp>(convention == Convention::Entry ? result[0] : constant(i32, 1));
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
  lowering.handBackRemembered();
  Type type = op.getInput().getType();
  Parts parts = lowering.partsOf(op.getInput());
  if (lowering.convention == Convention::Entry && !isa<py::ObjectType>(type)) {
    unsigned next = 0;
    storeWords(lowering, lowering.arguments, next, type, parts);
    parts = {lowering.context};
  }
  lowering.returnParts(parts);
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
  Value callers = lowering.offset(lowering.context, offsetof(NativeContext, callers)), previous;
  Value site = op.getFramed() ? lowering.shownSite(Site::Follow::AfterCall) : nullptr;
  if (site) {
    previous = lowering.load(lowering.pointer, callers);
    lowering.create<LLVM::StoreOp>(previous,
                                   lowering.offset(lowering.frame, offsetof(NativeFrame, caller)));
    lowering.create<LLVM::StoreOp>(site,
                                   lowering.offset(lowering.frame, offsetof(NativeFrame, site)));
    lowering.create<LLVM::StoreOp>(lowering.frame, callers);
  }
  Value packed =
      lowering
          .create<LLVM::CallOp>(lowering.shared.functions.lookup(op.getCallee()),
                                flattened(lowering, op.getInputs(), {lowering.context, depthLeft}))
          .getResult();
  auto extract = [&](int64_t index) -> Value {
    return lowering.create<LLVM::ExtractValueOp>(packed, index);
  };
  Parts result = llvm::map_to_vector<4>(
      llvm::seq<int64_t>(1, int64_t(partTypes(op.getType()).size()) + 1), extract);
  Value succeeded = extract(0);
  if (site) {
    lowering.create<LLVM::StoreOp>(previous, callers);
    auto settle = [&] {
      unsigned next = 0;
      storeWords(lowering, lowering.scratch(0), next, op.getType(), result);
      bool isCaught = llvm::any_of(op->getUsers(), llvm::IsaPred<py::FailedOp>);
      return lowering.resize(
          lowering.call(helperPrefix + "settleCall", lowering.i32,
                        {lowering.frame, lowering.resize(succeeded, 32, false),
                         lowering.valueSite(op.getType()), lowering.scratch(next),
                         lowering.constant(lowering.i32, int(isCaught))},
                        Effect::Cold),
          1, false);
    };
    succeeded = lowering.unlessRarely(
        lowering.negate(lowering.needsSettling()), [&] { return succeeded; }, settle);
  }
  lowering.checkCall(op.getResult(), succeeded, site);
  return result;
}

} // namespace pvjit::lowering
