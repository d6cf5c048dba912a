#include "LaneCosts.h"

#include "Transforms/Loops/Tallies.h"
#include "Transforms/TransformTuning.h"
#include "pvjit/Analysis/Divergence.h"
#include "pvjit/Analysis/NestRange.h"
#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Pipeline/Costs.h"

using namespace mlir;

namespace pvjit {
namespace {

using namespace tuning::cycles;

/// The share of its cost that a call still has when all the lanes make it.
double overlapOf(Operation *op) {
  auto call = dyn_cast<py::MathOp>(op);
  return call && (call.getUfunc() || hasVectorCode(call.getSymbol())) ? tuning::vectorCallShare
                                                                      : tuning::callOverlap;
}

/// For one value, or for a register of them.
double arithmeticCost(Operation *op, bool isVector = false) {
  using enum BinaryKind;
  if (isLibraryCall(op) || isa<py::NewArrayOp>(op))
    return libraryCall;
  const InstructionCosts &costs = InstructionCosts::ofTarget();
  if (auto unary = dyn_cast<py::UnaryOp>(op))
    return unary.getKind() != UnaryKind::Sqrt ? simple : isVector ? costs.vectorRoot : costs.root;
  auto binary = dyn_cast<py::BinaryOp>(op);
  if (!binary)
    return isa<py::CompareOp, py::SelectOp, py::ConvertOp, py::LoadOp, py::StoreOp>(op) ? simple
                                                                                        : 0;
  if (llvm::is_contained({Div, FloorDiv, Mod}, binary.getKind())) {
    int exponent = 0;
    // LLVM turns a division by a power of two into a multiplication.
    if (std::optional<double> divisor = py::constantBehind(binary.getRhs());
        divisor && std::frexp(*divisor, &exponent) == 0.5)
      return simple;
    // Lanes divide integers as doubles. A constant divisor becomes a factor.
    if (binary.getKind() != Div && py::constantBehind(binary.getRhs()))
      return isVector ? wholeDivision : wholeDivision / 2;
    return (isVector ? costs.vectorDivision : costs.division) +
           (binary.getKind() == Div ? 0 : wholeDivision);
  }
  return binary.getKind() == Pow ? guardedPower : binary.getInternal() ? 0 : simple;
}

/// Whether a register holds twice as many of it as of doubles.
bool isNarrow(Type type, unsigned bytes = 4) {
  auto scalar = dyn_cast<py::ScalarType>(type);
  return type.isInteger(1) || (scalar && infoOf(scalar.getDtype()).bytes() <= bytes);
}

/// Stores make a chain too, when they add up in one element or the next iteration reads them.
bool accumulatesInMemory(const Loop &loop, Slopes &slopes) {
  Dependences dependences(loop, slopes);
  auto isBehind = [&](const Access &store, const Access &load) {
    return !load.isStore() && load.array == store.array && dependences.areNeighbours(store, load);
  };
  return llvm::any_of(dependences.accesses, [&](const Access &store) {
    return store.isStore() &&
           (llvm::all_of(store.indices, [&](Value index) { return slopes.isInvariant(index); }) ||
            llvm::any_of(dependences.accesses,
                         [&](const Access &load) { return isBehind(store, load); }));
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
  return loop.conditional.contains(op->getBlock()) ? tuning::conditionalShare * cost : cost;
}

std::optional<Shape> knownShape(LanePlan &plan, Value result, const Divergence &soFar) {
  if (plan.slopes.isInvariant(result))
    return Shape::Uniform;
  if (Value plain = plan.borders.inside.lookup(result))
    return soFar.shapeOf(plain);
  if (llvm::any_of(result.getDefiningOp()->getOperands(),
                   [&](Value operand) { return plan.recurrences.contains(operand); }) ||
      plan.recurrences.contains(result))
    return Shape::Varying;
  return plan.privateArrays.isAccess(result.getDefiningOp()) ? std::optional(Shape::Varying)
                                                             : std::nullopt;
}

class Estimator {
public:
  Estimator(LanePlan &plan, unsigned vectorBytes)
      : plan(plan), perRegister(vectorBytes / sizeof(Word)), hasMasks(perRegister >= 8),
        divergence(
            plan.blocks.getArrayRef(), plan.loop.inner, plan.loop.position(),
            [&](Value value, const Divergence &soFar) { return knownShape(plan, value, soFar); }) {}

  LaneCosts estimate() {
    unsigned registers =
        isTight() || isMostlyCalls() ? tuning::registersIfTight : tuning::registers;
    // With no mask registers, a short block that may be partial costs about as much again.
    bool hasPartialBlocks = hasMasks || !plan.loop.inner.empty() || isMostlyCalls();
    perRegister *= (hasPartialBlocks || readsSmallElements()) && worksOnNarrowValues() ? 2 : 1;
    lanes = std::min(registers * perRegister, tuning::mostLanes);
    double kernel = blockOverhead + kernelCost(plan.loop) + scratchCost(),
           rest = scalarPassCost() + recurrencesCost();
    double scalar = scalarCost(plan.loop);
    double fewest =
        std::clamp(std::ceil(kernel / std::max(scalar - rest, simple)), 2.0, double(lanes));
    if (!hasPartialBlocks)
      fewest = lanes;
    return {lanes,
            scalar,
            (kernel / lanes) + rest,
            rest,
            unsigned(fewest),
            unsigned(fewest * tuning::occupancy),
            llvm::any_of(plan.loop.inner, [&](const Loop &inner) {
              return plan.blocks.contains(inner.header) && diverges(inner);
            })};
  }

private:
  Shape shapeOf(Value value) const { return divergence.shapeOf(value); }

  bool diverges(const Loop &loop) const {
    return llvm::any_of(loop.exits(),
                        [&](auto edge) { return divergence.branchDiverges(edge.first); });
  }

  /// Cycles for each lane beyond those of a load of whole registers.
  double accessCost(const Access &access) {
    if (plan.rowOf(access))
      return 0;
    Layout layout = cast<py::ArrayType>(access.array.getType()).getLayout();
    size_t unitAxis = layout == Layout::C   ? access.indices.size() - 1
                      : layout == Layout::F ? 0
                                            : SIZE_MAX;
    Shape worst = shapeOf(access.array);
    for (auto [axis, index] : llvm::enumerate(access.indices))
      worst =
          std::max(worst, shapeOf(index) == Shape::Adjacent && axis != unitAxis ? Shape::Strided
                                                                                : shapeOf(index));
    if (worst <= Shape::Adjacent)
      return 0;
    const InstructionCosts &costs = InstructionCosts::ofTarget();
    // The tables take a scatter to be as quick as a gather, which no CPU's is.
    return access.isStore()          ? std::max(costs.scatter, 2 * costs.gather)
           : worst == Shape::Strided ? stridedAccess
                                     : costs.gather;
  }

  /// The vector code of a call is one long chain, so it takes many lanes to keep the CPU busy.
  bool isMostlyCalls() {
    return plan.loop.exits().size() == 1 &&
           llvm::none_of(plan.loop.inner,
                         [&](const Loop &inner) {
                           return !plan.blocks.contains(inner.header) || diverges(inner);
                         }) &&
           llvm::any_of(plan.loop.operations(), [&](Operation *op) {
             return plan.hasLanes(op) && isLibraryCall(op) &&
                    overlapOf(op) == tuning::vectorCallShare;
           });
  }

  /// As of an image or a sound, whose rows are long.
  bool readsSmallElements() const {
    return llvm::all_of(plan.dependences->accesses, [](const Access &access) {
      return access.isStore() || isNarrow(access.op->getResult(0).getType(), sizeof(int16_t));
    });
  }

  /// In its innermost loops, where the time goes.
  bool worksOnNarrowValues() {
    bool isSo = plan.privateArrays.allocations.empty(), hasAny = false;
    // An int that comes from small elements is computed in as few bits as it needs.
    bool intsAreSmall = readsSmallElements();
    forEachLoop(plan.loop, [&](const Loop &part) {
      for (Operation *op : part.inner.empty() ? part.operations() : SmallVector<Operation *>())
        if (plan.hasLanes(op) && arithmeticCost(op) > 0 && op->getNumResults() == 1 &&
            shapeOf(op->getResult(0)) == Shape::Varying) {
          hasAny |= isa<py::LoadOp>(op);
          Type type = op->getResult(0).getType();
          isSo &=
              (isNarrow(type) || (intsAreSmall && isa<py::IntType>(type))) && !isLibraryCall(op);
        }
    });
    return isSo && hasAny;
  }

  /// Each step waits for the last.
  double recurrencesCost() const {
    double cost = 0;
    for (Operation *op : plan.recurrences.steps)
      cost += isa<py::BinaryOp>(op) ? std::max(arithmeticCost(op), recurrenceStep) : 0;
    return cost;
  }

  double scratchCost() const {
    double cost = scratchArray * double(plan.privateArrays.allocations.size() + plan.rows.size());
    for (const LaneRow &row : plan.rows)
      cost +=
          double(int(row.isRead()) + llvm::count_if(row.walks,
                                                    [](const LaneRow::Walk &walk) {
                                                      return walk.access.isStore() && walk.walker;
                                                    })) *
          assumedIterations(*row.walks.front().walker) * lanes *
          (row.isColumn() ? copiedElement : interleavedElement);
    return cost;
  }

  bool isTight() {
    // More lanes would push private arrays out of the cache.
    return !plan.loop.inner.empty() && plan.privateArrays.allocations.empty() &&
           llvm::all_of(plan.loop.inner, [&](const Loop &inner) {
             auto costs = [&](Operation *op) {
               return arithmeticCost(op) > 0 && op->getNumResults() == 1 &&
                      shapeOf(op->getResult(0)) != Shape::Uniform;
             };
             return llvm::none_of(inner.blocks,
                                  [&](Block *block) { return divergence.branchDiverges(block); }) &&
                    size_t(llvm::count_if(inner.operations(), costs)) <= tuning::tightInnerLoop &&
                    llvm::all_of(plan.dependences->accesses, [&](const Access &access) {
                      return !inner.blocks.contains(access.op->getBlock()) ||
                             accessCost(access) == 0;
                    });
           });
  }

  double kernelCost(const Loop &part) {
    double registers = double(lanes) / perRegister, cost = 0;
    for (Operation *op : part.operations()) {
      if (part.innerLoopOf(op->getBlock()) || !plan.hasLanes(op) ||
          plan.recurrences.steps.contains(op) ||
          (op->getNumResults() == 1 && plan.borders.inside.contains(op->getResult(0))))
        continue;
      // An index that differs between lanes scatters them over a private array.
      if (std::optional<Access> own =
              plan.privateArrays.isAccess(op) ? Access::of(op) : std::nullopt)
        cost += accessCost(*own) * lanes;
      bool varies = llvm::any_of(op->getOperands(), [&](Value v) {
        return !isa<py::StateType>(v.getType()) &&
               (shapeOf(v) != Shape::Uniform || plan.recurrences.contains(v));
      });
      double own = arithmeticCost(op, varies) +
                   (isChecked(op, plan.coveredChecks) || isa<cf::CondBranchOp>(op) ? check : 0);
      // The lanes' calls are independent, so the CPU overlaps them and each costs less than a lone
      // call.
      cost += !varies ? own : isLibraryCall(op) ? overlapOf(op) * own * lanes : own * registers;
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
        cost +=
            loopOverhead + (std::max(kernelCost(inner), floatLatency) * assumedIterations(inner) /
                            (diverges(inner) ? tuning::occupancy : 1));
    return cost;
  }

  double scalarPassCost() {
    if (plan.isWhole())
      return 0;
    double cost = scalarPassIteration;
    for (const Loop &inner : plan.loop.inner)
      if (!plan.blocks.contains(inner.header))
        cost += loopOverhead + (scalarCost(inner) * assumedIterations(inner));
    for (Operation *op : plan.loop.operations()) {
      if (plan.loop.innerLoopOf(op->getBlock()) || py::onlyServesExits(op) ||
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
  /// Whether there are mask registers.
  bool hasMasks;
  Divergence divergence;
  unsigned lanes = 0;
};

} // namespace

double assumedIterations(const Loop &loop) {
  return double(std::min(loop.expectedLength().value_or(tuning::assumedIterations),
                         tuning::mostAssumedIterations));
}

double scalarCost(const Loop &loop) {
  std::optional<Slopes> slopes;
  llvm::SetVector<Operation *> covered;
  if (loop.test)
    covered = coverableChecks(loop, slopes.emplace(loop));
  if (loop.test && loop.inner.empty())
    covered.insert_range(Tallies(loop).additions);
  bool isChain = loop.carriesFloat() || (slopes && accumulatesInMemory(loop, *slopes));
  bool suitsLlvm = slopes && loop.inner.empty() && !isChain && loop.exits().size() == 1 &&
                   !(loop.header->getNumArguments() > 2 && UsualPath::of(loop));

  double cost = iteration;
  for (Operation *op : loop.operations()) {
    if (loop.innerLoopOf(op->getBlock()))
      continue;
    cost += scalarCostOf(op, loop, isChecked(op, covered));
    auto store = dyn_cast<py::StoreOp>(op);
    suitsLlvm &= !isChecked(op, covered) && !isLibraryCall(op) &&
                 arithmeticCost(op) != guardedPower &&
                 !(store && loop.conditional.contains(op->getBlock()));
  }
  for (const Loop &inner : loop.inner)
    cost += loopOverhead + (scalarCost(inner) * assumedIterations(inner));
  // What LLVM can vectorise needs no kernel of its own.
  return suitsLlvm ? cost / tuning::llvmGain : isChain ? std::max(cost, floatLatency) : cost;
}

LaneCosts estimateCosts(LanePlan &plan, unsigned vectorBytes) {
  return Estimator(plan, vectorBytes).estimate();
}

} // namespace pvjit
