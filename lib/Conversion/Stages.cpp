// Whole-array operations: the call of the runtime, and the loop around each generated stage.
#include "Lowering.h"
#include "StatusFlags.h"

namespace pvjit::lowering {
namespace {

/// A register holds a bool as a byte.
Type storedType(Lowering &lowering, Type part) { return part == lowering.i1 ? lowering.i8 : part; }

Value elementAt(Lowering &lowering, Value address, Type part, Value index) {
  return lowering.create<LLVM::GEPOp>(lowering.pointer, storedType(lowering, part), address, index,
                                      LLVM::GEPNoWrapFlags::inbounds);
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

} // namespace

void Lowering::enterStage() {
  auto elementCount =
      unsigned(source->getAttrOfType<mlir::IntegerAttr>(py::stageAttribute).getInt());
  auto read = [&](mlir::BlockArgument argument, Value index) {
    Type part = partTypes(argument.getType()).front();
    Value element =
        load(storedType(*this, part),
             elementAt(*this, registerAt(*this, function, argument.getArgNumber()), part, index));
    parts[argument] = {part == i1 ? compare(CmpIPredicate::ne, element, zero(i8)) : element};
  };
  for (mlir::BlockArgument scalar : source.getArguments().drop_front(elementCount))
    read(scalar, zero(i64));
  stageLoop = newBlock(i64);
  create<LLVM::BrOp>(zero(i64), stageLoop);
  builder.setInsertionPointToEnd(stageLoop);
  for (mlir::BlockArgument element : source.getArguments().take_front(elementCount))
    read(element, stageLoop->getArgument(0));
}

void Lowering::repeatStage(Value output) {
  Value index = stageLoop->getArgument(0);

  create<LLVM::StoreOp>(output.getType() == i1 ? resize(output, 8, false) : output,
                        elementAt(*this, registerAt(*this, function, source.getNumArguments()),
                                  output.getType(), index));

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

/// The words are the result, the shape, the generated stages, the inputs and the destination. An
/// array is its data and then its shape and strides.
Parts lower(Lowering &lowering, py::StagesOp op) {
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
  for (Value operand : operands)
    for (Value part : ArrayRef(lowering.partsOf(operand))
                          .drop_front(isa<py::ArrayType>(operand.getType()) ? 2 : 0))
      storePart(lowering, words, next, part);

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

} // namespace pvjit::lowering
