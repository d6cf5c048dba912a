#include "pvjit/Analysis/Borders.h"

using namespace mlir;

namespace pvjit {
namespace {

Value unwidened(Value value) {
  while (auto widen = value.getDefiningOp<py::WidenOp>())
    value = widen.getInput();
  return value;
}

bool areEqual(Value a, Value b) {
  a = unwidened(a);
  b = unwidened(b);
  return isSameExpression(a, b) ||
         (py::constantInt64(a) && py::constantInt64(a) == py::constantInt64(b));
}

} // namespace

Borders::Borders(const Loop &loop, Slopes &slopes) : loop(loop), slopes(slopes) {
  for (Operation *op : loop.operations())
    if (auto index = dyn_cast<py::IndexOp>(op))
      settle(index.getIndex());
}

int Borders::directionOf(Value value) const {
  if (slopes.isKnown(value))
    return slopes.of(value) == Slope::Up ? 1 : slopes.of(value) == Slope::Down ? -1 : 0;
  auto binary = value.getDefiningOp<py::BinaryOp>();
  NestRange nest(loop, slopes);
  if (!binary || !nest.hasInterval(value) ||
      (binary.getKind() != BinaryKind::Add && binary.getKind() != BinaryKind::Sub))
    return 0;
  if (nest.isAlikeInEachIteration(binary.getRhs()))
    return directionOf(binary.getLhs());
  return nest.isAlikeInEachIteration(binary.getLhs())
             ? (binary.getKind() == BinaryKind::Sub ? -1 : 1) * directionOf(binary.getRhs())
             : 0;
}

/// `i % 2` is not a border: most of the loop would lie beyond it.
bool Borders::isLoopsExtent(Value value) const {
  auto range = loop.length().getDefiningOp<py::RangeLengthOp>();
  return areEqual(value, range ? range.getStop() : loop.length());
}

Value Borders::settle(Value index) {
  index = unwidened(index);
  if (!isWord(index) || inside.contains(index))
    return inside.lookup(index);
  if (directionOf(index) != 0)
    return index;
  Value plain;
  if (auto select = index.getDefiningOp<py::SelectOp>()) {
    plain = settleClamp(select);
  } else if (auto mod = index.getDefiningOp<py::BinaryOp>();
             mod && mod.getKind() == BinaryKind::Mod && isWord(mod.getLhs()) &&
             isWord(mod.getRhs()) && slopes.isInvariant(mod.getRhs()) &&
             isLoopsExtent(mod.getRhs()) && directionOf(mod.getLhs()) != 0) {
    plain = mod.getLhs();
    bounds.append({{plain, nullptr, false}, {plain, mod.getRhs(), true, -1}});
  }
  return plain ? inside[index] = plain : nullptr;
}

Value Borders::settleClamp(py::SelectOp select) {
  using enum Comparison;
  auto compare = select.getCondition().getDefiningOp<py::CompareOp>();
  if (!compare || compare.getKind() == Eq || compare.getKind() == Ne)
    return nullptr;
  bool movesIfTrue = !slopes.isInvariant(select.getIfTrue());
  Value moving = movesIfTrue ? select.getIfTrue() : select.getIfFalse(),
        limit = movesIfTrue ? select.getIfFalse() : select.getIfTrue();
  bool isLeft = areEqual(compare.getLhs(), moving);
  if (!slopes.isInvariant(limit) ||
      !areEqual(isLeft ? compare.getRhs() : compare.getLhs(), limit) ||
      !(isLeft || areEqual(compare.getRhs(), moving)))
    return nullptr;
  bool isLess = compare.getKind() == Lt || compare.getKind() == Le;
  Value plain = settle(moving);
  // Where the two are equal it does not matter which is chosen.
  if (plain)
    bounds.push_back({plain, limit, (isLess == isLeft) == movesIfTrue});
  return plain;
}

void Borders::exclude(SafeRange &range) const {
  using enum BinaryKind;
  for (auto [moving, limit, isUpper, offset] : bounds) {
    // Its intervals have to be those of the range as it is now.
    auto [lowest, highest] = NestRange(loop, slopes).intervalOf(moving, range);
    Value edge =
        range.binary(Add, limit ? range.hoisted(limit) : range.constant(0), range.constant(offset));
    range.shorten(isUpper ? range.binary(Sub, highest, edge) : range.binary(Sub, edge, lowest),
                  /*atEnd=*/isUpper == (directionOf(moving) > 0));
  }
}

} // namespace pvjit
