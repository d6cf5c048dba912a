#include "pvjit/Analysis/Dependences.h"
#include "pvjit/Analysis/SharedMemory.h"

using namespace mlir;

namespace pvjit {
namespace {

py::ArrayType typeOf(const Access &access) { return cast<py::ArrayType>(access.array.getType()); }

/// An index as a value and a constant that is added to it.
std::pair<Value, int64_t> splitOffset(Value index) {
  if (auto checked = index.getDefiningOp<py::IndexOp>())
    return splitOffset(checked.getIndex());
  auto sum = index.getDefiningOp<py::BinaryOp>();
  std::optional<int64_t> constant = sum ? py::constantInt64(sum.getRhs()) : std::nullopt;
  if (!constant || !llvm::isInt<32>(*constant) ||
      (sum.getKind() != BinaryKind::Add && sum.getKind() != BinaryKind::Sub))
    return {index, 0};
  auto [base, offset] = splitOffset(sum.getLhs());
  return {base, sum.getKind() == BinaryKind::Add ? offset + *constant : offset - *constant};
}

} // namespace

bool Access::hasSameElementAs(const Access &other) const {
  return isSameExpression(array, other.array) &&
         llvm::equal(indices, other.indices, isSameExpression);
}

std::optional<Access> Access::of(Operation *op) {
  if (auto load = dyn_cast<py::LoadOp>(op))
    return Access{op, load.getArray(), load.getIndices()};
  if (auto store = dyn_cast<py::StoreOp>(op))
    return Access{op, store.getArray(), store.getIndices()};
  return std::nullopt;
}

std::optional<int64_t> distanceBetween(Value first, Value second) {
  auto [base, offset] = splitOffset(first);
  auto [otherBase, otherOffset] = splitOffset(second);
  return isSameExpression(base, otherBase) ? std::optional(otherOffset - offset) : std::nullopt;
}

Dependences::Dependences(const Loop &loop, Slopes &slopes, const PrivateArrays *ignored)
    : slopes(slopes) {
  for (Operation *op : loop.operations())
    if (std::optional<Access> access = Access::of(op);
        access && !(ignored && ignored->isAccess(op)))
      accesses.push_back(*access);
}

Dependences::Relation Dependences::relate(const Access &a, const Access &b) {
  if ((typeOf(a).getOrigins() & typeOf(b).getOrigins()) == 0)
    return Relation::Apart;
  if (slopes.isInvariant(a.array) && isSameExpression(a.array, b.array)) {
    if (typeOf(a).getLayout() == Layout::Strided)
      apart.insert({a.array, nullptr});
    return Relation::SameArray;
  }
  auto enclosing = [&](Value array) { return slopes.isInvariant(array) ? array : parentOf(array); };
  Value x = enclosing(a.array), y = enclosing(b.array);
  bool mayBeApart = slopes.isInvariant(x) && slopes.isInvariant(y) && !isSameExpression(x, y) &&
                    x != parentOf(y) && y != parentOf(x);
  if (!mayBeApart)
    return Relation::Unknown;
  if (!apart.contains({y, x}))
    apart.insert({x, y});
  return Relation::Apart;
}

std::optional<unsigned> Dependences::privateAxis(const Access &a, const Access &b) {
  for (auto [axis, x, y] : llvm::enumerate(a.indices, b.indices)) {
    if (!slopes.isKnown(x) || slopes.isInvariant(x) || !isSameExpression(x, y))
      continue;
    if (slopes.of(x) == Slope::Linear)
      changing.insert(x);
    return axis;
  }
  return std::nullopt;
}

bool Dependences::areNeighbours(const Access &a, const Access &b) {
  return !a.hasSameElementAs(b) && llvm::equal(a.indices, b.indices, [&](Value x, Value y) {
    return isSameExpression(x, y) || (slopes.stepsByOne(x) && distanceBetween(x, y));
  });
}

void Dependences::require(SafeRange &range) {
  for (auto [array, other] : apart)
    range.require(py::ApartOp::create(range.builder, range.hoisted(array),
                                      other ? range.hoisted(other) : nullptr));
  for (Value index : changing) {
    auto [first, last] = range.atEnds(index);
    range.require(range.compare(Comparison::Ne, first, last));
  }
}

} // namespace pvjit
