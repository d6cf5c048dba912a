#include "LaneScratch.h"

#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {
namespace {

py::ArrayType viewOf(py::ArrayType type, unsigned rank) {
  return py::ArrayType::get(type.getContext(), type.getDtype(), rank, Layout::Strided,
                            type.getOrigins(), true, true);
}

} // namespace

Value LaneScratch::compute(BinaryKind kind, Value a, Value b) {
  return py::BinaryOp::create(kernel.builder, kernel.builder.getType<py::IntType>(int64Bound), kind,
                              a, b, nullptr, /*internal=*/true);
}

void LaneScratch::open(SafeRange &range, function_ref<Value(Value)> atFirstLane) {
  if (!plan.rows.empty() || !plan.privateArrays.allocations.empty())
    py::FreeScratchOp::create(kernel.builder);
  for (const LaneRow &row : plan.rows)
    copies.push_back(openRow(row, range, atFirstLane));
}

LaneScratch::Copy LaneScratch::openRow(const LaneRow &row, SafeRange &range,
                                       function_ref<Value(Value)> atFirstLane) {
  using enum BinaryKind;
  ImplicitLocOpBuilder &builder = kernel.builder;
  const Access &element = row.element();
  auto [first, last] = range.atEnds(element.indices[row.axis]);
  for (Value other : row.avoided) {
    Value index = range.toInt64(range.hoisted(other));
    auto isBeyond = [&](Comparison side) {
      return both(range.builder, range.compare(side, index, first),
                  range.compare(side, index, last));
    };
    Value isBelow = isBeyond(Comparison::Lt);
    range.require(py::BinaryOp::create(range.builder, isBelow.getType(), Or, isBelow,
                                       isBeyond(Comparison::Gt), nullptr));
  }
  NestRange nest(plan.loop, plan.slopes);
  auto stretches = llvm::map_to_vector(
      row.walks, [&](const LaneRow::Walk &walk) { return nest.intervalOf(walk.index, range); });
  NestRange::Interval all = stretches.front();
  for (auto [lowest, highest] : llvm::drop_begin(stretches))
    all = {range.pick(Comparison::Lt, lowest, all.lowest),
           range.pick(Comparison::Gt, highest, all.highest)};

  auto type = cast<py::ArrayType>(element.array.getType());
  Value array = atFirstLane(element.array), offset = py::createInt(builder, 0);
  auto strideOf = [&](unsigned axis) -> Value {
    return py::StrideOp::create(builder, builder.getType<py::IntType>(int64Bound), array, axis);
  };
  for (auto [axis, index] : llvm::enumerate(element.indices))
    if (axis != row.along)
      offset = compute(Add, offset, compute(Mul, atFirstLane(index), strideOf(axis)));
  Value step =
      compute(Mul, kernel.valueOf(range.stepOf(element.indices[row.axis])), strideOf(row.axis));
  auto inArray = [&](Value start, Value length) -> Value {
    return py::RestrideOp::create(builder, viewOf(type, 2), array,
                                  compute(Add, offset, compute(Mul, start, strideOf(row.along))),
                                  ValueRange{kernel.function.getArgument(1), length},
                                  ValueRange{step, strideOf(row.along)});
  };

  Copy copy{kernel.valueOf(all.lowest)};
  Value one = py::createInt(builder, 1),
        whole = compute(Add, compute(Sub, kernel.valueOf(all.highest), copy.start), one);
  auto scratchType =
      builder.getType<py::ArrayType>(type.getDtype(), 1U, Layout::C, unknownOrigins, true, false);
  copy.scratch = py::ScratchOp::create(builder, scratchType, ArrayInit::Empty, whole, nullptr,
                                       kernel.abandon, kernel.lanes);
  if (row.isRead())
    py::InterleaveOp::create(builder, inArray(copy.start, whole), copy.scratch, kernel.lanes,
                             /*back=*/false);
  Value bytes = py::createInt(builder, int64_t(infoOf(type.getDtype()).bytes()) * kernel.lanes);
  for (auto [walk, stretch] : llvm::zip(row.walks, stretches)) {
    if (!walk.access.isStore())
      continue;
    // Not the interval's length, which is 2 for a descending range that is empty.
    Value start = kernel.valueOf(stretch.lowest),
          length = walk.walker ? kernel.valueOf(range.hoisted(walk.walker->length())) : one;
    copy.written.emplace_back(
        inArray(start, length),
        py::RestrideOp::create(builder, viewOf(scratchType, 1), copy.scratch,
                               compute(Mul, compute(Sub, start, copy.start), bytes), length,
                               bytes));
  }
  return copy;
}

Value LaneScratch::ownPartOf(Value array) {
  ImplicitLocOpBuilder &builder = kernel.builder;
  auto type = cast<py::ArrayType>(array.getType());
  int64_t size = infoOf(type.getDtype()).bytes();
  SmallVector<Value> shape, strides;
  for (unsigned axis = 0; axis < type.getRank(); ++axis) {
    shape.push_back(
        py::DimOp::create(builder, builder.getType<py::IntType>(axisBound), array, axis));
    strides.push_back(
        axis + 1 == type.getRank()
            ? py::createInt(builder, size * kernel.lanes)
            : py::StrideOp::create(builder, builder.getType<py::IntType>(int64Bound), array, axis));
  }
  Value offset =
      compute(BinaryKind::Mul, kernel.function.getArgument(0), py::createInt(builder, size));
  return py::RestrideOp::create(builder, viewOf(type, type.getRank()), array, offset, shape,
                                strides);
}

bool LaneScratch::copyAccess(Operation *op) {
  std::optional<Access> access = Access::of(op);
  std::optional<size_t> row = access ? plan.rowOf(*access) : std::nullopt;
  if (!row && !plan.privateArrays.isAccess(op))
    return false;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is one, to have come this far.
  const Access &own = *access;
  Value array = ownPartOf(row ? copies[*row].scratch : kernel.valueOf(own.array));
  SmallVector<Value> indices =
      row ? SmallVector{compute(BinaryKind::Sub, kernel.valueOf(own.indices[plan.rows[*row].along]),
                                copies[*row].start)}
          : kernel.valuesOf(own.indices);
  Operation *copy = nullptr;
  if (auto store = dyn_cast<py::StoreOp>(op)) {
    copy = py::StoreOp::create(kernel.builder, kernel.valueOf(store.getValue()), array, indices);
  } else {
    copy = py::LoadOp::create(kernel.builder, op->getResult(0).getType(), array, indices);
    kernel.copies.map(op->getResult(0), copy->getResult(0));
  }
  copy->setAttr(inScratchAttribute, kernel.builder.getUnitAttr());
  return true;
}

void LaneScratch::commit() {
  for (const Copy &copy : copies)
    for (auto [original, scratch] : copy.written)
      py::InterleaveOp::create(kernel.builder, original, scratch, kernel.lanes, /*back=*/true);
}

} // namespace pvjit
