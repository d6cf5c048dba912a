#include "Tallies.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SafeRange.h"

using namespace mlir;

namespace pvjit {
namespace {

/// A strip adds less than 2**61 to a tally that is below 2**61.
constexpr unsigned roomBits = 61, amountBits = 40;
static_assert(limits::operationsPerPoll <= int64_t(1) << (roomBits - amountBits));

bool isFullWord(Type type) {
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
  if (!loop.defines(value) || !isFullWord(value.getType()))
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

/// The checked additions to the variable. None unless it is a tally.
SmallVector<Operation *> additionsTo(BlockArgument tally, const Loop &loop) {
  if ((loop.test && tally == loop.position()) || !isFullWord(tally.getType()))
    return {};
  llvm::SetVector<Value> seen;
  for (auto [edge, next] : llvm::zip(loop.header->getUses(), incomingValues(tally)))
    if (loop.blocks.contains(edge.getOwner()->getBlock()) && !comesFrom(next, tally, loop, seen))
      return {};
  SmallVector<Operation *> additions;
  for (Value value : seen)
    if (auto sum = value.getDefiningOp<py::BinaryOp>(); sum && sum.getState())
      additions.push_back(sum);
  return additions;
}

} // namespace

Tallies::Tallies(const Loop &loop) {
  for (BlockArgument tally : loop.header->getArguments())
    if (SmallVector<Operation *> own = additionsTo(tally, loop); !own.empty()) {
      numbers.push_back(tally.getArgNumber());
      additions.append(own);
    }
}

SmallVector<Operation *> Tallies::safeInKernel(const Loop &loop) {
  constexpr unsigned smallBits = 32;
  static_assert(limits::operationsPerBlock <= int64_t(1) << (roomBits - smallBits));
  auto isSmall = [](Value value) {
    return isa<py::IntType>(value.getType()) && py::boundOf(value.getType()).bits <= smallBits;
  };
  SmallVector<Operation *> safe;
  for (auto [tally, initial] :
       llvm::zip(loop.header->getArguments(), loop.preheader->getTerminator()->getOperands())) {
    auto start = initial.getDefiningOp<py::WidenOp>();
    SmallVector<Operation *> own = additionsTo(tally, loop);
    if (start && isSmall(start.getInput()) &&
        llvm::all_of(own, [&](Operation *sum) { return isSmall(sum->getOperand(1)); }))
      safe.append(own);
  }
  return safe;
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
