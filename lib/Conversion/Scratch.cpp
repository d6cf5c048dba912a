// The arrays that a kernel keeps in scratch memory.
#include "Lowering.h"

#include "pvjit/ABI/Limits.h"

namespace pvjit::lowering {
namespace {

Value arenaOf(Lowering &lowering) {
  return lowering.constant(lowering.i32, int(lowering.isInLanes()));
}

} // namespace

Parts lower(Lowering &lowering, py::ScratchOp op) {
  auto number = [&](int64_t value) { return lowering.constant(lowering.i64, value); };
  Value size = number(infoOf(op.getType().getDtype()).bytes()), count = number(op.getLanes());
  Parts shape, strides;
  for (Value given : llvm::reverse(op.getShape())) {
    Value length = lowering.scalarOf(given);
    lowering.guard(
        lowering.compare(CmpIPredicate::ult, length, number(1 << limits::scratchLengthBits)),
        ExitReason::Error);
    shape.insert(shape.begin(), length);
    strides.insert(strides.begin(), lowering.create<arith::MulIOp>(count, size));
    count = lowering.create<arith::MulIOp>(count, length);
  }
  Value null = lowering.zero(lowering.pointer), fill = null;
  if (op.getInit() != ArrayInit::Empty) {
    fill = lowering.scratch(2);
    storeElement(lowering,
                 op.getFill() ? lowering.partsOf(op.getFill()) : Parts{number(0), number(0)}, fill);
  }
  Value data = lowering.call(helperPrefix + "scratch", lowering.pointer,
                             {arenaOf(lowering), count, size, fill});
  lowering.guard(lowering.compare(CmpIPredicate::ne, data, null), ExitReason::Error);
  Parts parts = {null, lowering.zero(lowering.i1), data};
  parts.append(shape);
  parts.append(strides);
  return parts;
}

Parts lower(Lowering &lowering, py::FreeScratchOp /*op*/) {
  lowering.call(helperPrefix + "freeScratch", nullptr, arenaOf(lowering));
  return {};
}

Parts lower(Lowering &lowering, py::InterleaveOp op) {
  ArrayParts rows{lowering.partsOf(op.getRows())};
  lowering.call(
      helperPrefix + (op.getBack() ? "deinterleave" : "interleave"), nullptr,
      {rows.data(), rows.shape()[0], rows.shape()[1], rows.strides()[0],
       ArrayParts{lowering.partsOf(op.getScratch())}.data(),
       lowering.constant(lowering.i64, op.getLanes()), rows.strides()[1],
       lowering.constant(lowering.i64, infoOf(op.getRows().getType().getDtype()).bytes())});
  return {};
}

} // namespace pvjit::lowering
