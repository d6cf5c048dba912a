#include "pvjit/Analysis/NestRange.h"
#include "Analysis/AnalysisTuning.h"

using namespace mlir;

namespace pvjit {
namespace {

/// Stands for every element that is read, as the lower bits stand for positions.
constexpr uint64_t elementBit = uint64_t(1) << 63;

py::RangeLengthOp asUnitRange(Value length) {
  auto range = length ? length.getDefiningOp<py::RangeLengthOp>() : nullptr;
  return range && py::constantInt64(range.getStep()) == 1 ? range : nullptr;
}

} // namespace

NestRange::NestRange(const Loop &loop, Slopes &slopes) : loop(loop), slopes(slopes) {
  forEachLoop(loop.inner, [&](const Loop &inner) {
    if (inner.test && lengths.size() < 62)
      lengths[inner.position()] = inner.length();
  });
}

py::RangeLengthOp NestRange::rangeOfItem(Value value) {
  auto sum = value.getDefiningOp<py::BinaryOp>();
  Value length = sum && sum.getKind() == BinaryKind::Add ? lengths.lookup(sum.getRhs()) : nullptr;
  py::RangeLengthOp range = asUnitRange(length);
  return range && range.getStart() == sum.getLhs() ? range : nullptr;
}

bool NestRange::readsIndexArray(py::LoadOp load) const {
  py::ArrayType type = load.getArray().getType();
  const DTypeInfo &element = infoOf(type.getDtype());
  return allowsIndexArrays && element.isInteger() && element.bits >= 32 && type.getRank() == 1 &&
         type.getLayout() != Layout::Strided && !loop.defines(load.getArray()) &&
         !isForeign(type.getOrigins()) && !loop.conditional.contains(load->getBlock()) &&
         llvm::none_of(loop.operations(), [&](Operation *op) {
           auto store = dyn_cast<py::StoreOp>(op);
           return store && (store.getArray().getType().getOrigins() & type.getOrigins()) != 0;
         });
}

bool NestRange::canBound(const Loop &inner) {
  py::RangeLengthOp items = asUnitRange(inner.length());
  return items ? positionsOf(items.getStart()) && positionsOf(items.getStop())
               : bool(positionsOf(inner.length()));
}

Value NestRange::longestRun(const Loop &inner, SafeRange &range) {
  py::RangeLengthOp items = asUnitRange(inner.length());
  if (!items)
    return intervalOf(inner.length(), range).highest;
  return range.binary(BinaryKind::Sub, intervalOf(items.getStop(), range).highest,
                      intervalOf(items.getStart(), range).lowest);
}

NestRange::Positions NestRange::positionsOf(Value value) {
  if (slopes.isKnown(value))
    return slopes.isInvariant(value) ? 0 : 1;
  if (auto found = positions.find(value); found != positions.end())
    return found->second;
  Positions result = computePositions(value);
  return positions[value] = result;
}

NestRange::Positions NestRange::computePositions(Value value) {
  auto withBitOf = [&](Value position, Positions a, Positions b) -> Positions {
    if (!a || !b)
      return std::nullopt;
    return *a | *b | uint64_t(2) << (lengths.find(position) - lengths.begin());
  };
  if (Value length = lengths.lookup(value))
    return withBitOf(value, positionsOf(length), 0);
  if (auto convert = value.getDefiningOp<py::ConvertOp>())
    return keepsInteger(convert) ? positionsOf(convert.getInput()) : std::nullopt;
  if (auto load = value.getDefiningOp<py::LoadOp>())
    return readsIndexArray(load) ? Positions(elementBit) : std::nullopt;
  auto binary = value.getDefiningOp<py::BinaryOp>();
  if (!binary || !isa<py::IntType>(value.getType()))
    return std::nullopt;
  if (py::RangeLengthOp range = rangeOfItem(value))
    return withBitOf(binary.getRhs(), positionsOf(range.getStart()), positionsOf(range.getStop()));

  Positions a = positionsOf(binary.getLhs()), b = positionsOf(binary.getRhs());
  bool isLinear = binary.getKind() == BinaryKind::Add || binary.getKind() == BinaryKind::Sub ||
                  (binary.getKind() == BinaryKind::Mul && (a == 0 || b == 0));
  return isLinear && a && b && (*a & *b) == 0 ? Positions(*a | *b) : std::nullopt;
}

NestRange::Interval NestRange::intervalOf(Value value, SafeRange &range) {
  if (auto found = intervals.find(value); found != intervals.end())
    return found->second;
  Interval result = computeInterval(value, range);
  return intervals[value] = result;
}

NestRange::Interval NestRange::computeInterval(Value value, SafeRange &range) {
  using enum BinaryKind;
  auto hull = [&](Value a, Value b) {
    return Interval{range.pick(Comparison::Lt, a, b), range.pick(Comparison::Gt, a, b)};
  };
  auto below = [&](Value limit) {
    return range.binary(Sub, intervalOf(limit, range).highest, range.constant(1));
  };
  if (slopes.isInvariant(value)) {
    Value only = range.toInt64(range.hoisted(value));
    return {only, only};
  }
  if (slopes.isKnown(value))
    return std::apply(hull, range.atEnds(value));
  if (Value length = lengths.lookup(value))
    return {range.toInt64(range.constant(0)), below(length)};
  if (auto convert = value.getDefiningOp<py::ConvertOp>())
    return intervalOf(convert.getInput(), range);
  if (auto load = value.getDefiningOp<py::LoadOp>()) {
    Value &highest = largest[load.getArray()];
    if (!highest) {
      Value most = range.binary(Mul, range.hoisted(loop.length()),
                                range.constant(tuning::elementsPerIteration));
      highest = py::LargestOp::create(range.builder, most.getType(), load.getArray(), most);
      range.require(range.compare(Comparison::Ge, highest, range.constant(0)));
    }
    return {range.toInt64(range.constant(0)), highest};
  }
  if (py::RangeLengthOp items = rangeOfItem(value))
    return {intervalOf(items.getStart(), range).lowest, below(items.getStop())};

  auto binary = value.getDefiningOp<py::BinaryOp>();
  BinaryKind kind = binary.getKind();
  Interval a = intervalOf(binary.getLhs(), range), b = intervalOf(binary.getRhs(), range);
  if (kind == Sub)
    std::swap(b.lowest, b.highest);
  Interval result{range.binary(kind, a.lowest, b.lowest), range.binary(kind, a.highest, b.highest)};
  return kind == Mul ? hull(result.lowest, result.highest) : result;
}

bool NestRange::canCover(Operation *op) {
  if (auto index = dyn_cast<py::IndexOp>(op))
    return slopes.isInvariant(index.getLength()) && positionsOf(index.getIndex());
  return op->getNumResults() == 1 && positionsOf(op->getResult(0));
}

bool NestRange::shouldCover(Operation *op) {
  // An index such as `i - 1` under a condition is usually kept in range by that condition. Proving
  // it for the whole nest would fail, so its check stays.
  auto index = dyn_cast<py::IndexOp>(op);
  auto offset = index ? index.getIndex().getDefiningOp<py::BinaryOp>() : nullptr;
  return canCover(op) &&
         (!offset || offset.getInternal() || !loop.conditional.contains(op->getBlock()));
}

void NestRange::cover(Operation *op, SafeRange &range) {
  if (auto index = dyn_cast<py::IndexOp>(op)) {
    auto [lowest, highest] = intervalOf(index.getIndex(), range);
    range.require(range.compare(Comparison::Ge, lowest, range.constant(0)));
    range.require(range.compare(Comparison::Lt, highest, range.hoisted(index.getLength())));
    return;
  }
  auto [lowest, highest] = intervalOf(op->getResult(0), range);
  for (Value extreme : {lowest, highest})
    range.convert(extreme, op->getResult(0).getType());
}

llvm::SetVector<Operation *> NestRange::coverableChecks() {
  llvm::SetVector<Operation *> checks;
  for (Operation *op : loop.operations())
    if (py::stateOperand(op) && (SafeRange::canCover(op, slopes) || shouldCover(op)))
      checks.insert(op);
  return checks;
}

void NestRange::coverChecks(ArrayRef<Operation *> checks, SafeRange &range) {
  for (Operation *op : checks)
    if (SafeRange::canCover(op, slopes))
      range.cover(op);
  // The linear checks may have cut the borders off the range, which makes these easier to prove.
  for (Operation *op : checks)
    if (!SafeRange::canCover(op, slopes))
      cover(op, range);
}

} // namespace pvjit
