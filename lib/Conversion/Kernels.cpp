// Calls of kernels, and the buffers in which lanes keep values.
#include "Lowering.h"

#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Transforms/Passes.h"

namespace pvjit::lowering {
namespace {

int64_t bytesPerWord(py::BufferType type) { return int64_t(type.getLanes() * sizeof(Word)); }

/// Each part has a row of its own, with the lanes side by side.
template <typename Op>
Value addressOf(Lowering &lowering, Op op, size_t index, Type part) {
  int64_t size = part == lowering.pointer ? sizeof(void *) : part.getIntOrFloatBitWidth() / 8;
  Value row =
      lowering.offset(lowering.scalarOf(op.getBuffer()),
                      int64_t(op.getWord() + index) * bytesPerWord(op.getBuffer().getType()));
  Value bytes = lowering.create<arith::MulIOp>(lowering.scalarOf(op.getLane()),
                                               lowering.constant(lowering.i64, size));
  return lowering.create<LLVM::GEPOp>(lowering.pointer, lowering.i8, row, bytes);
}

} // namespace

void Lowering::abandonUnless(Value condition) {
  if (isInLanes()) {
    create<mlir::cf::AssertOp>(condition, "");
    return;
  }
  returnUnless(condition);
}

void Lowering::returnUnless(Value condition) {
  if (!abandoned) {
    mlir::OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointToEnd(abandoned = newBlock());
    returnFailure();
  }
  mlir::Block *next = newBlock();
  branch(condition, next, abandoned);
  builder.setInsertionPointToEnd(next);
}

Value Lowering::stackSpace(int64_t bytes, unsigned alignment) {
  mlir::OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointAfter(scratchWords);
  return create<LLVM::AllocaOp>(pointer, i8, constant(i64, bytes), alignment);
}

Parts lower(Lowering &lowering, py::BufferOp op) {
  int64_t bytes = op.getWords() * bytesPerWord(op.getType());
  Value memory = lowering.stackSpace(bytes);
  if (op->hasAttr(startsAsNanAttribute))
    lowering.create<LLVM::MemsetOp>(memory, lowering.constant(lowering.i8, -1),
                                    lowering.constant(lowering.i64, bytes), /*isVolatile=*/false);
  return {memory};
}

Parts lower(Lowering &lowering, py::RecordOp op) {
  for (auto [index, part] : llvm::enumerate(lowering.partsOf(op.getValue()))) {
    Value stored = part.getType() == lowering.i1 ? lowering.resize(part, 8, false) : part;
    lowering.create<LLVM::StoreOp>(stored, addressOf(lowering, op, index, stored.getType()))
        ->setAttr(privateAttribute, lowering.builder.getUnitAttr());
  }
  return {};
}

Parts lower(Lowering &lowering, py::RecordedOp op) {
  Parts result;
  for (auto [index, type] : llvm::enumerate(partTypes(op.getType()))) {
    Type stored = type == lowering.i1 ? lowering.i8 : type;
    Value part = lowering.load(stored, addressOf(lowering, op, index, stored));
    part.getDefiningOp()->setAttr(privateAttribute, lowering.builder.getUnitAttr());
    result.push_back(type == lowering.i1 ? lowering.resize(part, 1, false) : part);
  }
  return result;
}

Parts lower(Lowering &lowering, py::BusyLanesOp /*op*/) {
  return {lowering.call(busyLanesSymbol, lowering.i64, {})};
}

Parts lower(Lowering &lowering, py::SpeculateOp op) {
  Parts inputs = {lowering.context, lowering.zero(lowering.i64)};
  for (Value input : op.getInputs())
    inputs.append(lowering.partsOf(input));
  auto call =
      lowering.create<LLVM::CallOp>(lowering.shared.functions.lookup(op.getKernel()), inputs);
  return {lowering.create<LLVM::ExtractValueOp>(call.getResult(), int64_t(0))};
}

Parts lower(Lowering &lowering, py::ParallelOp op) {
  Value words = lowering.scratch(0);
  unsigned next = 0;
  SmallVector<Type> slabs;
  for (Value slab : op.getSlabs())
    storeWords(lowering, words, next,
               slabs.emplace_back(asView(cast<py::ArrayType>(slab.getType()))),
               lowering.partsOf(slab));
  for (Value input : op.getInputs())
    for (Value part : lowering.partsOf(input))
      storePart(lowering, words, next, part);
  auto granule = lowering.shared.functions.lookup(op.getKernel())
                     ->getAttrOfType<mlir::IntegerAttr>(py::parallelAttribute);
  Value site = lowering.valueSite(slabs);
  lowering.shared.sites.back().kernel = op.getKernel();
  llvm::append_range(lowering.shared.sites.back().remembered,
                     llvm::make_second_range(lowering.shared.remembered));
  return {lowering.call(helperPrefix + "parallel", lowering.i64,
                        {lowering.context, site, lowering.rememberedWords(), lowering.scratch(next),
                         lowering.scalarOf(op.getBegin()), lowering.scalarOf(op.getEnd()),
                         lowering.constant(lowering.i64, granule.getInt()),
                         lowering.scalarOf(op.getCycles()),
                         lowering.resize(lowering.scalarOf(op.getMayFail()), 32, false),
                         lowering.scalarOf(op.getPaused())})};
}

Parts lower(Lowering &lowering, py::AheadOp op) {
  unsigned next = 0;
  for (Value input : op.getInputs())
    for (Value part : lowering.partsOf(input))
      storePart(lowering, lowering.scratch(0), next, part);
  Value site = lowering.addSite({.kernel = op.getKernel().str()});
  auto buffer = op.getBuffer().getDefiningOp<py::BufferOp>();
  return {lowering.call(
      helperPrefix + "ahead", lowering.i64,
      {lowering.context, site, lowering.scratch(next), lowering.scalarOf(op.getPosition()),
       lowering.scalarOf(op.getEnd()), lowering.scalarOf(op.getLast()), lowering.scalarOf(buffer),
       lowering.constant(lowering.i64, buffer.getWords() * bytesPerWord(buffer.getType())),
       lowering.constant(lowering.i64, buffer.getType().getLanes()),
       lowering.constant(lowering.i32, int(op.getKeepsGil()))})};
}

} // namespace pvjit::lowering
