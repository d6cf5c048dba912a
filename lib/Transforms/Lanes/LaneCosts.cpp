#include "LaneCosts.h"

#include "pvjit/Analysis/NestRange.h"

using namespace mlir;

namespace pvjit {
namespace {

// Cycles for one instruction, or for one register of lanes.
constexpr double simple = 0.35, check = 0.35, division = 4, guardedPower = 2.5, libraryCall = 40;
constexpr double unpredictableBranch = 2, floatLatency = 3, loopOverhead = 3, blockOverhead = 8;
// Cycles for each lane.
constexpr double stridedAccess = 0.6, gatheredAccess = 1.4, recordedValue = 0.4;
/// The share of lanes that are still busy in a loop that they leave at different times.
constexpr double occupancy = 0.5;

bool isCall(Operation *op) {
  auto binary = dyn_cast<py::BinaryOp>(op);
  if (!binary || isa<py::IntType>(binary.getType()))
    return isa<py::MathOp>(op);
  auto scalar = dyn_cast<py::ScalarType>(binary.getType());
  if (binary.getKind() == BinaryKind::Pow)
    return !py::isGuardedPower(binary);
  return (binary.getKind() == BinaryKind::Mod || binary.getKind() == BinaryKind::FloorDiv) &&
         !(scalar && infoOf(scalar.getDtype()).isInteger());
}

bool isUfunc(Operation *op) {
  auto call = dyn_cast<py::MathOp>(op);
  return call && call.getSymbol().contains("ufunc");
}

double arithmeticCost(Operation *op) {
  using enum BinaryKind;
  if (isCall(op))
    return libraryCall;
  if (auto unary = dyn_cast<py::UnaryOp>(op))
    return unary.getKind() == UnaryKind::Sqrt ? 2 * division : simple;
  auto binary = dyn_cast<py::BinaryOp>(op);
  if (!binary)
    return isa<py::CompareOp, py::SelectOp, py::ConvertOp, py::LoadOp, py::StoreOp>(op) ? simple
                                                                                        : 0;
  if (llvm::is_contained({Div, FloorDiv, Mod}, binary.getKind())) {
    int exponent = 0;
    // LLVM multiplies instead.
    if (std::optional<double> divisor = py::constantBehind(binary.getRhs());
        divisor && std::frexp(*divisor, &exponent) == 0.5)
      return simple;
    return binary.getKind() == Div ? division : 2 * division;
  }
  return binary.getKind() == Pow ? guardedPower : binary.getInternal() ? 0 : simple;
}

/// Stores make a chain too, when they add up in one element.
bool accumulatesInMemory(const Loop &loop, Slopes &slopes) {
  return llvm::any_of(loop.operations(), [&](Operation *op) {
    auto store = dyn_cast<py::StoreOp>(op);
    return store &&
           llvm::all_of(store.getIndices(), [&](Value index) { return slopes.isInvariant(index); });
  });
}

bool isChecked(Operation *op, const llvm::SetVector<Operation *> &covered) {
  return py::stateOperand(op) && !isa<py::PollOp>(op) && !covered.contains(op);
}

double scalarCostOf(Operation *op, const Loop &loop, bool checked) {
  double cost = arithmeticCost(op) + (checked ? check : 0);
  if (auto fork = dyn_cast<cf::CondBranchOp>(op);
      fork && !isa_and_nonnull<py::HasNextOp, py::HoldsOp>(fork.getCondition().getDefiningOp()))
    cost += unpredictableBranch;
  return loop.conditional.contains(op->getBlock()) ? 0.75 * cost : cost;
}

class Estimator {
public:
  Estimator(LanePlan &plan, unsigned vectorBytes)
      : plan(plan), perRegister(vectorBytes / sizeof(Word)) {
    spreads[plan.loop.position()] = Spread::Adjacent;
    while (findSpreads()) {
    }
  }

  LaneCosts estimate() {
    // Two registers hide the latency of a chain. A tight inner loop needs four.
    lanes = (isTight() ? 4 : 2) * perRegister;
    double kernel = blockOverhead + kernelCost(plan.loop), rest = scalarPassCost();
    double scalar = scalarCost(plan.loop);
    double fewest =
        std::clamp(std::ceil(kernel / std::max(scalar - rest, simple)), 2.0, double(lanes));
    // With no mask registers, a block that may be partial costs about as much again.
    if (perRegister < 8 && plan.loop.inner.empty())
      fewest = lanes;
    return {lanes, scalar, (kernel / lanes) + rest, unsigned(fewest), unsigned(fewest * occupancy)};
  }

private:
  /// How a value differs between lanes.
  enum class Spread : uint8_t { Uniform, Adjacent, Strided, Scattered };

  Spread spreadOf(Value value) { return spreads.lookup(value); }

  Spread computeSpread(Operation *op) {
    using enum Spread;
    SmallVector<Spread> varying;
    for (Value operand : op->getOperands())
      if (spreadOf(operand) != Uniform && !isa<py::StateType>(operand.getType()))
        varying.push_back(spreadOf(operand));
    if (varying.empty() || plan.slopes.isInvariant(op->getResult(0)))
      return Uniform;
    auto binary = dyn_cast<py::BinaryOp>(op);
    if (varying.size() > 1 || !isa<py::IntType>(op->getResult(0).getType()))
      return Scattered;
    if (isa<py::IndexOp, py::ConvertOp>(op) || (binary && binary.getKind() == BinaryKind::Add))
      return varying[0];
    if (binary && binary.getKind() == BinaryKind::Sub && spreadOf(binary.getRhs()) == Uniform)
      return varying[0];
    return binary && (binary.getKind() == BinaryKind::Sub || binary.getKind() == BinaryKind::Mul)
               ? std::max(varying[0], Strided)
               : Scattered;
  }

  bool diverges(Block *block) {
    auto fork = dyn_cast<cf::CondBranchOp>(block->getTerminator());
    return fork && spreadOf(fork.getCondition()) != Spread::Uniform;
  }
  bool diverges(const Loop &loop) {
    return llvm::any_of(loop.exits(), [&](auto edge) { return diverges(edge.first); });
  }

  bool findSpreads() {
    bool changed = false, afterDivergence = false;
    auto raise = [&](Value value, Spread spread) {
      changed |= spread > spreadOf(value);
      spreads[value] = std::max(spreadOf(value), spread);
    };
    for (Block *block : llvm::drop_begin(plan.blocks)) {
      for (BlockArgument argument : block->getArguments()) {
        bool isPosition = llvm::any_of(argument.getUsers(), llvm::IsaPred<py::HasNextOp>);
        if ((afterDivergence && !isPosition) ||
            llvm::any_of(incomingValues(argument),
                         [&](Value v) { return spreadOf(v) != Spread::Uniform; }))
          raise(argument, Spread::Scattered);
      }
      for (Operation &op : *block)
        if (op.getNumResults() == 1)
          raise(op.getResult(0), computeSpread(&op));
      afterDivergence |= diverges(block);
    }
    return changed;
  }

  /// Cycles for each lane beyond those of a load of whole registers.
  double accessCost(const Access &access) {
    Layout layout = cast<py::ArrayType>(access.array.getType()).getLayout();
    size_t unitAxis = layout == Layout::C   ? access.indices.size() - 1
                      : layout == Layout::F ? 0
                                            : SIZE_MAX;
    Spread worst = spreadOf(access.array);
    for (auto [axis, index] : llvm::enumerate(access.indices))
      worst = std::max(worst, spreadOf(index) == Spread::Adjacent && axis != unitAxis
                                  ? Spread::Strided
                                  : spreadOf(index));
    if (worst <= Spread::Adjacent)
      return 0;
    return access.isStore()           ? 2 * gatheredAccess
           : worst == Spread::Strided ? stridedAccess
                                      : gatheredAccess;
  }

  bool isTight() {
    constexpr size_t fewOperations = 10;
    return !plan.loop.inner.empty() && llvm::all_of(plan.loop.inner, [&](const Loop &inner) {
      auto costs = [&](Operation *op) {
        return arithmeticCost(op) > 0 && op->getNumResults() == 1 &&
               spreadOf(op->getResult(0)) != Spread::Uniform;
      };
      return llvm::none_of(inner.blocks, [&](Block *block) { return diverges(block); }) &&
             size_t(llvm::count_if(inner.operations(), costs)) <= fewOperations &&
             llvm::all_of(plan.dependences->accesses, [&](const Access &access) {
               return !inner.blocks.contains(access.op->getBlock()) || accessCost(access) == 0;
             });
    });
  }

  double kernelCost(const Loop &part) {
    double registers = double(lanes) / perRegister, cost = 0;
    for (Operation *op : part.operations()) {
      if (part.innerLoopOf(op->getBlock()) || !plan.hasLanes(op))
        continue;
      bool varies = llvm::any_of(op->getOperands(), [&](Value v) {
        return !isa<py::StateType>(v.getType()) && spreadOf(v) != Spread::Uniform;
      });
      double own = arithmeticCost(op) +
                   (isChecked(op, plan.coveredChecks) || isa<cf::CondBranchOp>(op) ? check : 0);
      // Calls that follow each other overlap.
      cost += !varies      ? own
              : isCall(op) ? (isUfunc(op) ? 0.3 : 0.7) * own * lanes
                           : own * registers;
    }
    for (const Access &access : plan.dependences->accesses) {
      Block *block = access.op->getBlock();
      bool isHere = plan.slopes.areKnown(access.indices)
                        ? &part == &plan.loop
                        : part.blocks.contains(block) && !part.innerLoopOf(block);
      cost += isHere && plan.hasLanes(access.op) ? accessCost(access) * lanes : 0;
    }
    for (const Loop &inner : part.inner)
      if (plan.blocks.contains(inner.header))
        cost += loopOverhead + (std::max(kernelCost(inner), floatLatency) *
                                assumedIterations(inner) / (diverges(inner) ? occupancy : 1));
    return cost;
  }

  double scalarPassCost() {
    if (plan.isWhole())
      return 0;
    double cost = 1;
    for (const Loop &inner : plan.loop.inner)
      if (!plan.blocks.contains(inner.header))
        cost += loopOverhead + (scalarCost(inner) * assumedIterations(inner));
    for (Operation *op : plan.loop.operations()) {
      if (plan.loop.innerLoopOf(op->getBlock()) || onlyServesExits(op) ||
          isa<py::PackOp, py::RememberOp>(op))
        continue;
      if (plan.hasLanes(op) && !isa<cf::CondBranchOp>(op))
        continue;
      cost += scalarCostOf(op, plan.loop, isChecked(op, plan.coveredChecks));
      for (Value operand : op->getOperands())
        if (!isa<py::StateType>(operand.getType()) && plan.hasLanes(operand) &&
            !plan.slopes.isKnown(operand))
          cost += recordedValue;
    }
    return plan.loop.carriesFloat() || accumulatesInMemory(plan.loop, plan.slopes)
               ? std::max(cost, floatLatency)
               : cost;
  }

  LanePlan &plan;
  unsigned perRegister;
  unsigned lanes = 0;
  llvm::DenseMap<Value, Spread> spreads;
};

} // namespace

double assumedIterations(const Loop &loop) {
  constexpr int64_t unknown = 16;
  return double(loop.test
                    ? std::min<int64_t>(py::constantInt64(loop.length()).value_or(unknown), 1000)
                    : unknown);
}

double scalarCost(const Loop &loop) {
  std::optional<Slopes> slopes;
  llvm::SetVector<Operation *> covered;
  if (loop.test)
    covered = coverableChecks(loop, slopes.emplace(loop));
  bool isChain = loop.carriesFloat() || (slopes && accumulatesInMemory(loop, *slopes));
  bool suitsLlvm = slopes && loop.inner.empty() && !isChain && loop.exits().size() == 1;

  double cost = 0.5;
  for (Operation *op : loop.operations()) {
    if (loop.innerLoopOf(op->getBlock()))
      continue;
    cost += scalarCostOf(op, loop, isChecked(op, covered));
    auto store = dyn_cast<py::StoreOp>(op);
    suitsLlvm &= !isChecked(op, covered) && !isCall(op) && arithmeticCost(op) != guardedPower &&
                 !(store && loop.conditional.contains(op->getBlock()));
  }
  for (const Loop &inner : loop.inner)
    cost += loopOverhead + (scalarCost(inner) * assumedIterations(inner));
  // What LLVM can vectorise needs no kernel of its own.
  constexpr double llvmGain = 8;
  return suitsLlvm ? cost / llvmGain : isChain ? std::max(cost, floatLatency) : cost;
}

LaneCosts estimateCosts(LanePlan &plan, unsigned vectorBytes) {
  return Estimator(plan, vectorBytes).estimate();
}

} // namespace pvjit
