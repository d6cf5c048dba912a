// NumPy's arrays.
#include "Lowering.h"

#include "pvjit/Analysis/Loop.h"
#include "pvjit/Analysis/SharedMemory.h"
#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Transforms/Passes.h"

namespace pvjit::lowering {
namespace {

Value elementSize(Lowering &lowering, Value array) {
  return lowering.constant(lowering.i64,
                           infoOf(cast<py::ArrayType>(array.getType()).getDtype()).bytes());
}

Value addressOf(Lowering &lowering, Value array, mlir::ValueRange indices) {
  Value address = ArrayParts{lowering.partsOf(array)}.data();
  for (auto [axis, index] : llvm::enumerate(indices)) {
    Value bytes =
        lowering.create<arith::MulIOp>(lowering.scalarOf(index), strideAlong(lowering, array, axis),
                                       arith::IntegerOverflowFlags::nsw);
    address = lowering.create<LLVM::GEPOp>(lowering.pointer, lowering.i8, address, bytes,
                                           LLVM::GEPNoWrapFlags::inbounds);
  }
  return address;
}

void describeAliasing(Lowering &lowering, LLVM::AliasAnalysisOpInterface access, Value array) {
  Origins origins = cast<py::ArrayType>(array.getType()).getOrigins();
  if (origins == unknownOrigins)
    return;
  SmallVector<mlir::Attribute> own, others;
  for (auto [bit, scope] : lowering.shared.aliasScopes)
    (((origins >> bit) & 1) != 0 ? own : others).push_back(scope);
  access.setAliasScopes(lowering.builder.getArrayAttr(own));
  access.setNoAliasScopes(lowering.builder.getArrayAttr(others));
}

bool isInKernel(mlir::Operation *op) {
  return py::isKernel(op->getParentOfType<mlir::func::FuncOp>());
}

bool isVolatile(mlir::Operation *access) {
  return isWatched(access) || (access->hasAttr(inOrderAttribute) && !isInKernel(access));
}

/// The bytes from the first element along an axis to the last.
Value reachOf(Lowering &lowering, Value length, Value stride) {
  return lowering.create<arith::MulIOp>(
      lowering.create<arith::SubIOp>(length, lowering.constant(lowering.i64, 1)), stride);
}

std::pair<Value, Value> extentOf(Lowering &lowering, Value array) {
  ArrayParts parts{lowering.partsOf(array)};
  Value begin = lowering.create<LLVM::PtrToIntOp>(lowering.i64, parts.data()),
        zero = lowering.zero(lowering.i64);
  Value end = lowering.create<arith::AddIOp>(begin, elementSize(lowering, array));
  for (auto [length, stride] : llvm::zip(parts.shape(), parts.strides())) {
    Value reach = reachOf(lowering, length, stride);
    begin = lowering.create<arith::AddIOp>(begin, lowering.create<arith::MinSIOp>(reach, zero));
    end = lowering.create<arith::AddIOp>(end, lowering.create<arith::MaxSIOp>(reach, zero));
  }
  return {begin, end};
}

/// Whether each axis steps over all that the axes before it reach, or those after it.
Value axesNest(Lowering &lowering, Value array, bool fromLast) {
  ArrayParts parts{lowering.partsOf(array)};
  Value nests = lowering.constant(lowering.i1, 1), span = elementSize(lowering, array);
  for (size_t step = 0; step < parts.rank(); ++step) {
    size_t axis = fromLast ? parts.rank() - 1 - step : step;
    Value distance = lowering.create<mlir::math::AbsIOp>(parts.strides()[axis]),
          length = parts.shape()[axis];
    nests =
        lowering.both(nests, lowering.either(lowering.compare(CmpIPredicate::sge, distance, span),
                                             lowering.compare(CmpIPredicate::sle, length,
                                                              lowering.constant(lowering.i64, 1))));
    span = lowering.create<arith::AddIOp>(span, reachOf(lowering, length, distance));
  }
  return nests;
}

int64_t partOffset(Type part, size_t index) {
  return int64_t(index * part.getIntOrFloatBitWidth() / 8);
}

using Access = llvm::function_ref<void(mlir::Operation *)>;

Parts loadParts(Lowering &lowering, Type element, Value address, Access visit) {
  Parts result;
  for (auto [index, type] : llvm::enumerate(partTypes(element))) {
    bool isBool = type == lowering.i1;
    Value part = lowering.load(isBool ? lowering.i8 : type, address, partOffset(type, index));
    visit(part.getDefiningOp());
    result.push_back(isBool ? lowering.compare(CmpIPredicate::ne, part, lowering.zero(lowering.i8))
                            : part);
  }
  return result;
}

void storeParts(Lowering &lowering, ArrayRef<Value> parts, Value address, Access visit) {
  for (auto [index, part] : llvm::enumerate(parts))
    visit(lowering.create<LLVM::StoreOp>(
        part.getType() == lowering.i1 ? lowering.resize(part, 8, false) : part,
        lowering.offset(address, partOffset(part.getType(), index))));
}

/// Gives a machine load or store what the py op says of it.
template <typename Machine, typename Op>
auto describing(Lowering &lowering, Op op) {
  return [&lowering, op](mlir::Operation *made) mutable {
    auto access = cast<Machine>(made);
    access.setVolatile_(isVolatile(op));
    describeAliasing(lowering, access, op.getArray());
    if (mlir::Attribute length = op->getAttr(expectedLengthAttribute))
      made->setAttr(expectedLengthAttribute, length);
    if (op->hasAttr(inScratchAttribute))
      made->setAttr(privateAttribute, lowering.builder.getUnitAttr());
    // A view with another dtype than its parent's is a field, which may be packed.
    if (auto field = op.getArray().template getDefiningOp<py::RestrideOp>();
        field && field.getArray().getType().getDtype() != field.getType().getDtype())
      access.setAlignment(1);
  };
}

} // namespace

Parts arrayPartsOf(Lowering &lowering, Value object, unsigned rank) {
  const Target &target = lowering.shared.target;
  Parts parts = {object, lowering.zero(lowering.i1),
                 lowering.load(lowering.pointer, object, target.arrayDataOffset)};
  for (unsigned offset : {target.arrayShapeOffset, target.arrayStridesOffset}) {
    Value list = lowering.load(lowering.pointer, object, offset);
    for (unsigned axis = 0; axis < rank; ++axis)
      parts.push_back(lowering.load(lowering.i64, list, int64_t(axis * sizeof(int64_t))));
  }
  // Masking changes nothing, but tells LLVM the bound.
  Value mask = lowering.constant(lowering.i64, (int64_t(1) << axisBound.bits) - 1);
  for (Value &length : llvm::MutableArrayRef(parts).slice(3, rank))
    length = lowering.both(length, mask);
  return parts;
}

Parts loadElement(Lowering &lowering, Type type, Value address) {
  return loadParts(lowering, type, address, [](mlir::Operation *) {});
}

void storeElement(Lowering &lowering, ArrayRef<Value> parts, Value address) {
  storeParts(lowering, parts, address, [](mlir::Operation *) {});
}

/// A constant stride is what lets LLVM vectorise.
Value strideAlong(Lowering &lowering, Value array, unsigned axis) {
  auto type = cast<py::ArrayType>(array.getType());
  bool isUnit = type.getLayout() == Layout::C ? axis + 1 == type.getRank()
                                              : type.getLayout() == Layout::F && axis == 0;
  return isUnit ? elementSize(lowering, array)
                : ArrayParts{lowering.partsOf(array)}.strides()[axis];
}

Parts lower(Lowering &lowering, py::DimOp op) {
  return {ArrayParts{lowering.partsOf(op.getArray())}.shape()[op.getAxis()]};
}

Parts lower(Lowering &lowering, py::StrideOp op) {
  return {ArrayParts{lowering.partsOf(op.getArray())}.strides()[op.getAxis()]};
}

Parts lower(Lowering &lowering, py::ApartOp op) {
  if (!op.getOther())
    return {lowering.either(axesNest(lowering, op.getArray(), false),
                            axesNest(lowering, op.getArray(), true))};
  auto [begin, end] = extentOf(lowering, op.getArray());
  auto [otherBegin, otherEnd] = extentOf(lowering, op.getOther());
  // A kernel runs only if what it writes is known to be mapped once.
  if (!mayBeMappedTwice(op.getArray(), op.getOther()) || isInKernel(op))
    return {lowering.either(lowering.compare(CmpIPredicate::ule, end, otherBegin),
                            lowering.compare(CmpIPredicate::ule, otherEnd, begin))};
  if (!op->hasAttr(asksSystemAttribute))
    return {lowering.zero(lowering.i1)};
  return {lowering.resize(
      lowering.call(helperPrefix + "mappedApart", lowering.i32, {begin, end, otherBegin, otherEnd}),
      1, false)};
}

Parts lower(Lowering &lowering, py::RestrideOp op) {
  ArrayParts parent{lowering.partsOf(op.getArray())};
  Parts parts = {parent.object(), lowering.constant(lowering.i1, 1),
                 lowering.create<LLVM::GEPOp>(lowering.pointer, lowering.i8, parent.data(),
                                              lowering.scalarOf(op.getOffset()))};
  for (Value number : llvm::concat<Value>(op.getShape(), op.getStrides()))
    parts.push_back(lowering.scalarOf(number));
  return parts;
}

Parts lower(Lowering &lowering, py::LargestOp op) {
  ArrayParts row{lowering.partsOf(op.getArray())};
  return {lowering.call(helperPrefix + "largest", lowering.i64,
                        {row.data(), row.shape()[0], elementSize(lowering, op.getArray()),
                         lowering.scalarOf(op.getMost())})};
}

Parts lower(Lowering &lowering, py::IndexOp op) {
  Value index = lowering.scalarOf(op.getIndex()), length = lowering.scalarOf(op.getLength());
  if (!lowering.isChecked())
    return {index};
  auto checked = [&](Value candidate) {
    lowering.guard(lowering.compare(CmpIPredicate::ult, candidate, length), ExitReason::Index);
    return candidate;
  };
  if (!op.getIndex().getType().getIsSigned() || op.getDirect())
    return {checked(index)};
  auto wrapped = [&]() -> Value { return lowering.create<arith::AddIOp>(index, length); };
  if (op.getState().getDefiningOp<py::DryRunOp>() || lowering.isInLanes())
    return {checked(
        lowering.select(lowering.compare(CmpIPredicate::slt, index, lowering.zero(lowering.i64)),
                        wrapped(), index))};
  // A branch keeps the wrapping off the path from index to element.
  return {lowering.unlessRarely(
      lowering.compare(CmpIPredicate::ult, index, length), [&] { return index; },
      [&] { return checked(wrapped()); })};
}

Parts lower(Lowering &lowering, py::LoadOp op) {
  return loadParts(lowering, op.getType(), addressOf(lowering, op.getArray(), op.getIndices()),
                   describing<LLVM::LoadOp>(lowering, op));
}

Parts lower(Lowering &lowering, py::StoreOp op) {
  storeParts(lowering, lowering.partsOf(op.getValue()),
             addressOf(lowering, op.getArray(), op.getIndices()),
             describing<LLVM::StoreOp>(lowering, op));
  return {};
}

Parts lower(Lowering &lowering, py::ViewOp op) {
  ArrayParts parent{lowering.partsOf(op.getArray())};
  size_t dropped = op.getIndices().size();
  Parts parts = {parent.object(), lowering.constant(lowering.i1, 1),
                 addressOf(lowering, op.getArray(), op.getIndices())};
  llvm::append_range(parts, parent.shape().drop_front(dropped));
  llvm::append_range(parts, parent.strides().drop_front(dropped));
  return parts;
}

Parts lower(Lowering &lowering, py::NewArrayOp op) {
  py::ArrayType type = op.getType();
  bool isListed = op.getInit() == ArrayInit::Listed;
  unsigned next = 0;
  for (Value value :
       llvm::concat<Value>(op.getShape(), op.getElements().take_front(isListed ? 0 : 1)))
    storeWords(lowering, lowering.scratch(0), next, value.getType(), lowering.partsOf(value));
  auto number = [&](auto value) { return lowering.constant(lowering.i32, int(value)); };
  Value object =
      lowering.call(helperPrefix + "newArray", lowering.pointer,
                    {number(type.getDtype()), number(type.getRank()), number(type.getLayout()),
                     number(op.getInit()), lowering.scratch(next)});
  lowering.guard(lowering.compare(CmpIPredicate::ne, object, lowering.zero(lowering.pointer)),
                 ExitReason::Error);
  Parts parts = arrayPartsOf(lowering, object, type.getRank());
  // LLVM cannot tell that these are what was asked for.
  for (auto [length, asked] : llvm::zip(llvm::drop_begin(parts, 3), op.getShape()))
    if (py::boundOf(asked.getType()).fitsIn(axisBound))
      length = lowering.scalarOf(asked);
  if (isListed)
    for (auto [index, element] : llvm::enumerate(op.getElements()))
      storeElement(lowering, lowering.partsOf(element),
                   lowering.offset(ArrayParts{parts}.data(),
                                   int64_t(index * infoOf(type.getDtype()).bytes())));
  return parts;
}

} // namespace pvjit::lowering
