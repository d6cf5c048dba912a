#include "pvjit/Analysis/Dependences.h"
#include "pvjit/Analysis/SharedMemory.h"

using namespace mlir;

namespace pvjit {
namespace {

py::ArrayType typeOf(const Access &access) { return cast<py::ArrayType>(access.array.getType()); }

Value withoutOffset(Value index) {
  if (auto checked = index.getDefiningOp<py::IndexOp>())
    return withoutOffset(checked.getIndex());
  auto sum = index.getDefiningOp<py::BinaryOp>();
  bool isOffset = sum && (sum.getKind() == BinaryKind::Add || sum.getKind() == BinaryKind::Sub) &&
                  py::constantInt(sum.getRhs());
  return isOffset ? withoutOffset(sum.getLhs()) : index;
}

} // namespace

bool Access::hasSameElementAs(const Access &other) const {
  return isSameExpression(array, other.array) &&
         llvm::equal(indices, other.indices, isSameExpression);
}

Dependences::Dependences(const Loop &loop, Slopes &slopes) : slopes(slopes) {
  for (Operation *op : loop.operations()) {
    if (auto load = dyn_cast<py::LoadOp>(op))
      accesses.push_back({op, load.getArray(), load.getIndices()});
    else if (auto store = dyn_cast<py::StoreOp>(op))
      accesses.push_back({op, store.getArray(), store.getIndices()});
  }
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
    return isSameExpression(x, y) ||
           (slopes.stepsByOne(x) && isSameExpression(withoutOffset(x), withoutOffset(y)));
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
