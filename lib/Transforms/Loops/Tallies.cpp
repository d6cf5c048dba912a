#include "Tallies.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SafeRange.h"

using namespace mlir;

namespace pvjit {
namespace {

/// A strip adds less than 2**61 to a tally that is below 2**61.
constexpr unsigned roomBits = 61, amountBits = 40;
static_assert(limits::operationsPerPoll <= int64_t(1) << (roomBits - amountBits));

bool isWord(Type type) {
  return isa<py::IntType>(type) && py::boundOf(type).fitsIn(int64Bound) &&
         py::boundOf(type).bits >= 63;
}

/// Whether the value is the tally plus small amounts on every path. It notes the ops on the way.
bool comesFrom(Value value, BlockArgument tally, const Loop &loop, llvm::SetVector<Value> &seen) {
  if (value == tally || !seen.insert(value))
    return true;
  auto all = [&](ValueRange values) {
    return llvm::all_of(values, [&](Value each) { return comesFrom(each, tally, loop, seen); });
  };
  if (!loop.defines(value) || !isWord(value.getType()))
    return false;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return argument.getOwner() != loop.header && all(incomingValues(argument));
  if (auto select = value.getDefiningOp<py::SelectOp>())
    return all({select.getIfTrue(), select.getIfFalse()});
  if (auto widen = value.getDefiningOp<py::WidenOp>())
    return all(widen.getInput());
  auto sum = value.getDefiningOp<py::BinaryOp>();
  return sum && (sum.getKind() == BinaryKind::Add || sum.getKind() == BinaryKind::Sub) &&
         py::boundOf(sum.getRhs().getType()).bits <= amountBits && all(sum.getLhs());
}

} // namespace

Tallies::Tallies(const Loop &loop) {
  for (BlockArgument tally : loop.header->getArguments()) {
    if (tally == loop.position() || !isWord(tally.getType()))
      continue;
    llvm::SetVector<Value> seen;
    bool isTally = true;
    for (auto [edge, next] : llvm::zip(loop.header->getUses(), incomingValues(tally)))
      isTally = isTally && (!loop.blocks.contains(edge.getOwner()->getBlock()) ||
                            comesFrom(next, tally, loop, seen));
    size_t before = additions.size();
    for (Value value : seen)
      if (auto sum = value.getDefiningOp<py::BinaryOp>(); isTally && sum && sum.getState())
        additions.push_back(sum);
    if (additions.size() > before)
      numbers.push_back(tally.getArgNumber());
  }
}

Value Tallies::haveRoom(ImplicitLocOpBuilder &builder, ValueRange variables) const {
  constexpr int64_t limit = int64_t(1) << roomBits;
  Value result = py::ConstantOp::create(builder, builder.getI1Type(), builder.getBoolAttr(true));
  for (unsigned number : numbers)
    for (auto [kind, bound] : {std::pair(Comparison::Lt, limit), std::pair(Comparison::Gt, -limit)})
      result = both(
          builder, result,
          py::CompareOp::create(builder, kind, variables[number], py::createInt(builder, bound)));
  return result;
}

} // namespace pvjit
