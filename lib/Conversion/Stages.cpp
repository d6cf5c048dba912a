// Whole-array operations: the call of the runtime, and the loop around each generated stage.
#include "Lowering.h"
#include "StatusFlags.h"

#include "llvm/Support/SaveAndRestore.h"

namespace pvjit::lowering {
namespace {

Value elementAt(Lowering &lowering, Value address, mlir::TypeRange parts, Value index) {
  // A register holds a bool as a byte.
  Type part = parts.front() == lowering.i1 ? lowering.i8 : parts.front();
  return lowering.create<LLVM::GEPOp>(
      lowering.pointer, parts.size() == 1 ? part : LLVM::LLVMArrayType::get(part, parts.size()),
      address, index, LLVM::GEPNoWrapFlags::inbounds);
}

Value registerAt(Lowering &lowering, LLVM::LLVMFuncOp function, size_t index) {
  Value address =
      lowering.load(lowering.pointer, function.getArgument(0), int64_t(index * sizeof(void *)));
  address.getDefiningOp<LLVM::LoadOp>().setInvariant(true);
  return address;
}

ElementPlan planOf(py::StagesOp op) {
  ElementPlan plan{.inputCount = unsigned(op.getInputs().size()),
                   .rank = unsigned(op.getShape().size()),
                   .layout = op.getLayout(),
                   .reduction = op.getReduction(),
                   .axis = op.getAxis(),
                   .destinationRank =
                       op.getDestination() ? op.getDestination().getType().getRank() : 0,
                   .mayWarn = op.getMayWarn(),
                   .isNew = op.getIsNew(),
                   .isUnread = op.getIsUnread()};
  llvm::transform(op.getInputs().getTypes(), std::back_inserter(plan.registers), py::toValueType);
  llvm::transform(op.getTemporaries().getAsValueRange<mlir::TypeAttr>(),
                  std::back_inserter(plan.registers), py::toValueType);
  const int32_t *next = op.getWiring().data();
  auto registers = [&] {
    const int32_t *first = next + 1;
    next = first + *next;
    return std::vector<unsigned>(first, next);
  };
  for (mlir::Attribute stage : op.getStages()) {
    auto loop = dyn_cast<mlir::IntegerAttr>(stage);
    plan.stages.push_back(
        {loop ? std::optional<unsigned>(loop.getInt()) : std::nullopt, registers()});
  }
  return plan;
}

/// The words are the result, the shape, the generated stages, the inputs and the destination. An
/// array is its data and then its shape and strides.
Parts callRuntime(Lowering &lowering, py::StagesOp op) {
  Value words = lowering.scratch(0);
  unsigned next = 1;
  for (Value length : op.getShape())
    storePart(lowering, words, next, lowering.scalarOf(length));
  for (mlir::Attribute stage : op.getStages())
    if (auto symbol = dyn_cast<mlir::FlatSymbolRefAttr>(stage))
      storePart(lowering, words, next,
                lowering.create<LLVM::AddressOfOp>(lowering.pointer, symbol));
  auto operands = llvm::to_vector_of<Value>(op.getInputs());
  if (op.getDestination())
    operands.push_back(op.getDestination());
  for (Value operand : operands) {
    ArrayRef<Value> parts = lowering.partsOf(operand);
    if (isa<py::ArrayType>(operand.getType())) {
      for (Value part : parts.drop_front(2))
        storePart(lowering, words, next, part);
    } else {
      storeElement(lowering, parts, lowering.offset(words, int64_t(next * sizeof(Word))));
      next += parts.size();
    }
  }

  Value written = op.getDestination();
  Value site = written ? lowering.valueSite(written.getType()) : lowering.valueSite({});
  lowering.shared.sites.back().plan = planOf(op);
  Value done = lowering.call(
      helperPrefix + "stages", lowering.i32,
      {lowering.context, site, lowering.scratch(next),
       written ? ArrayParts{lowering.partsOf(written)}.object() : lowering.zero(lowering.pointer)});
  lowering.guard(lowering.compare(CmpIPredicate::ne, done, lowering.zero(lowering.i32)),
                 ExitReason::Inexact);
  next = 0;
  return op.getResult() ? loadWords(lowering, words, next, op.getResult().getType()) : Parts();
}

} // namespace

void Lowering::enterStage() {
  auto elementCount =
      unsigned(source->getAttrOfType<mlir::IntegerAttr>(py::stageAttribute).getInt());
  auto read = [&](mlir::BlockArgument argument, Value index) {
    parts[argument] =
        loadElement(*this, argument.getType(),
                    elementAt(*this, registerAt(*this, function, argument.getArgNumber()),
                              partTypes(argument.getType()), index));
  };
  for (mlir::BlockArgument scalar : source.getArguments().drop_front(elementCount))
    read(scalar, zero(i64));
  stageLoop = newBlock(i64);
  create<LLVM::BrOp>(zero(i64), stageLoop);
  builder.setInsertionPointToEnd(stageLoop);
  for (mlir::BlockArgument element : source.getArguments().take_front(elementCount))
    read(element, stageLoop->getArgument(0));
}

void Lowering::repeatStage(ArrayRef<Value> output) {
  Value index = stageLoop->getArgument(0);
  storeElement(*this, output,
               elementAt(*this, registerAt(*this, function, source.getNumArguments()),
                         mlir::ValueRange(output).getTypes(), index));
  // An output is either an input exactly or apart from it, so iterations are independent.
  mlir::MLIRContext *attributes = builder.getContext();
  auto group = LLVM::AccessGroupAttr::get(attributes);
  function.walk([&](LLVM::AccessGroupOpInterface access) {
    access.setAccessGroups(builder.getArrayAttr(group));
  });
  // Blocks are short, so unrolling would only lengthen their remainders.
  auto twice = LLVM::LoopInterleaveAttr::get(attributes, builder.getI32IntegerAttr(2));
  auto never =
      LLVM::LoopUnrollAttr::get(attributes, builder.getBoolAttr(true), {}, {}, {}, {}, {}, {});
  Value next = create<arith::AddIOp>(index, constant(i64, 1), arith::IntegerOverflowFlags::nsw);
  mlir::Block *done = newBlock();
  create<LLVM::CondBrOp>(compare(CmpIPredicate::slt, next, function.getArgument(1)), stageLoop,
                         next, done, mlir::ValueRange())
      .setLoopAnnotationAttr(LLVM::LoopAnnotationAttr::get(attributes, {}, {}, twice, never, {}, {},
                                                           {}, {}, {}, {}, {}, {}, {}, {}, group));
  builder.setInsertionPointToEnd(done);
  create<LLVM::ReturnOp>(mlir::ValueRange());
  if (source->hasAttr(py::flagsAttribute))
    preserveStatusFlags(function);
}

Parts Lowering::inlineStage(mlir::func::FuncOp stage, ArrayRef<Parts> arguments,
                            llvm::function_ref<void(mlir::Operation *)> visit) {
  llvm::SaveAndRestore unchecked(state, Value());
  for (auto [parameter, given] : llvm::zip(stage.getArguments(), arguments))
    parts[parameter] = given;
  for (mlir::Operation &op : stage.front().without_terminator()) {
    Parts result = lowerOp(&op);
    parts[op.getResult(0)] = std::move(result);
    visit(&op);
  }
  return partsOf(stage.front().getTerminator()->getOperand(0));
}

Parts lower(Lowering &lowering, py::StagesOp op) {
  if (!hasShortForm(lowering, op))
    return callRuntime(lowering, op);
  mlir::Block *otherwise = lowering.newBlock();
  Parts result = lowerShortForm(lowering, op, otherwise);
  mlir::Block *done = lowering.newBlock(mlir::ValueRange(result).getTypes());
  lowering.create<mlir::cf::BranchOp>(done, result);
  lowering.builder.setInsertionPointToEnd(otherwise);
  result = callRuntime(lowering, op);
  lowering.create<mlir::cf::BranchOp>(done, result);
  lowering.builder.setInsertionPointToEnd(done);
  return Parts(done->getArguments());
}

} // namespace pvjit::lowering
