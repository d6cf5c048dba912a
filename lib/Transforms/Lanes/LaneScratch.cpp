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
  using enum BinaryKind;
  ImplicitLocOpBuilder &builder = kernel.builder;
  if (!plan.rows.empty() || !plan.privateArrays.allocations.empty())
    py::FreeScratchOp::create(builder);
  for (const LaneRow &row : plan.rows) {
    const Access &element = row.element;
    auto type = cast<py::ArrayType>(element.array.getType());
    Value array = atFirstLane(element.array),
          size = py::createInt(builder, infoOf(type.getDtype()).bytes());
    auto strideOf = [&](unsigned axis) -> Value {
      return py::StrideOp::create(builder, builder.getType<py::IntType>(int64Bound), array, axis);
    };
    auto [lowest, highest] = NestRange(plan.loop, plan.slopes).intervalOf(row.index(), range);
    Value start = kernel.valueOf(lowest), offset = compute(Mul, start, size);
    Value length =
        compute(Add, compute(Sub, kernel.valueOf(highest), start), py::createInt(builder, 1));
    for (auto [axis, index] : llvm::enumerate(element.indices.drop_back()))
      offset = compute(Add, offset, compute(Mul, atFirstLane(index), strideOf(axis)));
    Value step = kernel.valueOf(range.stepOf(element.indices[row.axis]));
    Value original = py::RestrideOp::create(
        builder, viewOf(type, 2), array, offset, ValueRange{kernel.function.getArgument(1), length},
        ValueRange{compute(Mul, step, strideOf(row.axis)), size});
    Value scratch = py::ScratchOp::create(
        builder,
        builder.getType<py::ArrayType>(type.getDtype(), 1U, Layout::C, unknownOrigins, true, false),
        ArrayInit::Empty, length, nullptr, kernel.abandon, kernel.lanes);
    if (row.isRead)
      py::InterleaveOp::create(builder, original, scratch, kernel.lanes, /*back=*/false);
    copies.push_back({original, start, scratch});
  }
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
      row ? SmallVector{compute(BinaryKind::Sub, kernel.valueOf(own.indices.back()),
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
  for (auto [row, copy] : llvm::zip(plan.rows, copies))
    if (row.isWritten)
      py::InterleaveOp::create(kernel.builder, copy.original, copy.scratch, kernel.lanes,
                               /*back=*/true);
}

} // namespace pvjit
