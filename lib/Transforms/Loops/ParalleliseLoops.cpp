// Gives the outermost independent loop of each nest to threads.
//
// Iterations are independent if each writes only its own item of each array, along one axis. That
// also lets the runtime undo them: after a failure, those that CPython would not have reached are
// put back, and the loop goes on from there by itself.
#include "PollAhead.h"
#include "Transforms/Kernel.h"
#include "Transforms/Lanes/LaneCosts.h"
#include "pvjit/Analysis/NestRange.h"
#include "pvjit/Transforms/Passes.h"

#include "Transforms/TransformTuning.h"
#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SharedMemory.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_PARALLELISELOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

class Paralleliser {
public:
  explicit Paralleliser(const Loop &loop)
      : loop(loop), slopes(loop), privateArrays(loop), dependences(loop, slopes, &privateArrays) {}

  StringRef findObstacle() {
    SmallVector<Operation *> operations = loop.operations();
    if (!slopes.isInvariant(loop.length()) || operations.size() > limits::optimisedLoopSize)
      return "it is too large or irregular";
    if (llvm::any_of(operations, [&](Operation *op) { return privateArrays.needsObjects(op); }))
      return "it makes or uses objects";
    if (llvm::any_of(operations, isWatched))
      return watchesForeignMemory;
    if (StringRef obstacle = loop.whyOrdered(); !obstacle.empty())
      return obstacle;
    for (const Access &store : dependences.accesses)
      if (store.isStore() && !addSlab(store))
        return "an iteration may use an element that another writes";
    return slabs.empty() ? "it writes nothing" : "";
  }

  /// Each test has a block of its own, so that a short loop pays only for the first.
  void run(bool eager) {
    auto jump = cast<cf::BranchOp>(loop.preheader->getTerminator());
    Value start = jump.getOperand(0);
    Block *entering = loop.preheader->splitBlock(jump);
    jump.setOperand(0, entering->addArgument(start.getType(), start.getLoc()));
    auto builder = ImplicitLocOpBuilder::atBlockEnd(jump.getLoc(), loop.preheader);
    Operation *leave = cf::BranchOp::create(builder, entering, start);
    auto goOnIf = [&](Value condition) {
      Block *before = leave->getBlock(), *then = before->splitBlock(leave),
            *otherwise = builder.createBlock(entering);
      cf::BranchOp::create(builder, entering, start);
      builder.setInsertionPointToEnd(before);
      cf::CondBranchOp::create(builder, condition, then, otherwise, ValueRange(), tuning::seldom);
    };

    SafeRange sizes(loop, slopes, leave);
    Value cycles = cyclesOf(loop, sizes);
    if (!eager)
      goOnIf(sizes.compare(Comparison::Gt, cycles,
                           real(sizes.builder, mayMeetByMapping ? tuning::leastCyclesToAskSystem
                                                                : tuning::leastCycles)));

    SafeRange range(loop, slopes, leave);
    // Only these checks have to hold, so that no two iterations reach one item.
    for (Operation *op : loop.operations())
      if (py::stateOperand(op) && op->getNumResults() == 1 && ownIndices.contains(op->getResult(0)))
        range.cover(op);
    dependences.require(range);
    for (py::ApartOp test : leave->getBlock()->getOps<py::ApartOp>())
      if (test.getOther() && mayBeMappedTwice(test.getArray(), test.getOther()))
        test->setAttr(asksSystemAttribute, builder.getUnitAttr());
    auto views = llvm::map_to_vector(slabs, [&](const Slab &slab) { return viewOf(slab, range); });
    auto [begin, end] = range.finish();
    goOnIf(both(range.builder, range.compare(Comparison::Eq, start, begin),
                range.compare(Comparison::Lt, begin, end)));

    Value mayFail = mayFailBetween(leave, begin, end);
    Kernel kernel = outline();
    SmallVector<Value> inputs = kernel.finish();
    runWithPauses(leave, [&](ImplicitLocOpBuilder &at, Value paused) {
      return py::ParallelOp::create(at, paused.getType(), kernel.function.getName(), begin, end,
                                    cycles, mayFail, paused, views, inputs);
    });
  }

private:
  /// Replaces the branch to the checked loop by a py.parallel that is repeated after each pause.
  void runWithPauses(Operation *leave, function_ref<Value(ImplicitLocOpBuilder &, Value)> create) {
    ImplicitLocOpBuilder builder(leave->getLoc(), leave);
    Block *entering = leave->getSuccessor(0);
    Type word = builder.getType<py::IntType>(int64Bound);
    auto convert = [&](Type type, Value value) -> Value {
      return py::ConvertOp::create(builder, type, value, nullptr);
    };
    Value zero = convert(word, py::createInt(builder, 0));
    Block *again = builder.createBlock(entering, word, builder.getLoc());
    leave->setSuccessor(again, 0);
    leave->setOperand(0, zero);
    Value outcome = create(builder, again->getArgument(0));
    Value isPaused = py::CompareOp::create(builder, Comparison::Lt, outcome, zero);

    Block *finished = builder.createBlock(entering);
    cf::BranchOp::create(builder, entering, convert(loop.position().getType(), outcome));
    Block *paused = builder.createBlock(entering);
    Value position = convert(loop.position().getType(),
                             py::BinaryOp::create(builder, word, BinaryKind::Sub,
                                                  py::createInt(builder, -1), outcome, nullptr));
    pollAhead(builder, loop, position, [&](bool hasPolled) {
      cf::BranchOp::create(builder, hasPolled ? again : entering, hasPolled ? outcome : position);
    });
    builder.setInsertionPointToEnd(again);
    cf::CondBranchOp::create(builder, isPaused, paused, finished, ValueRange(), tuning::seldom)
        ->setAttr(leftOverAttribute, builder.getUnitAttr());
  }

  /// The items of an array that the loop writes.
  struct Slab {
    Access store;
    unsigned axis;
    /// For each axis, the store's index if it is invariant, else null.
    SmallVector<Value> fixed;
  };

  static Value real(ImplicitLocOpBuilder &builder, double value) {
    return py::ConstantOp::create(builder, builder.getType<py::FloatType>(),
                                  builder.getF64FloatAttr(value));
  }

  void addOwnIndex(Value index) {
    if (loop.defines(index) && index.getDefiningOp() && ownIndices.insert(index).second)
      for (Value operand : index.getDefiningOp()->getOperands())
        if (!isa<py::StateType>(operand.getType()))
          addOwnIndex(operand);
  }

  bool addSlab(const Access &store) {
    std::optional<unsigned> axis =
        slopes.isInvariant(store.array) ? dependences.privateAxis(store, store) : std::nullopt;
    if (!axis)
      return false;
    addOwnIndex(store.indices[*axis]);
    SmallVector<Value> fixed;
    for (Value index : store.indices)
      fixed.push_back(slopes.isInvariant(index) && !loop.conditional.contains(store.op->getBlock())
                          ? index
                          : nullptr);
    for (const Access &other : dependences.accesses) {
      Dependences::Relation relation = dependences.relate(store, other);
      mayMeetByMapping |= mayBeMappedTwice(store.array, other.array);
      if (relation == Dependences::Relation::Unknown ||
          (relation == Dependences::Relation::SameArray &&
           !isSameExpression(store.indices[*axis], other.indices[*axis])))
        return false;
    }
    if (llvm::none_of(slabs, [&](const Slab &slab) { return covers(slab, store); }))
      slabs.push_back({store, *axis, fixed});
    return true;
  }

  static bool isFixed(const Slab &slab, unsigned axis) { return bool(slab.fixed[axis]); }

  static bool covers(const Slab &slab, const Access &store) {
    return isSameExpression(slab.store.array, store.array) &&
           llvm::all_of(llvm::seq<unsigned>(store.indices.size()), [&](unsigned axis) {
             return !isFixed(slab, axis) || isSameExpression(slab.fixed[axis], store.indices[axis]);
           });
  }

  /// A view whose first axis goes with the loop's position, from the start of the range.
  Value viewOf(const Slab &slab, SafeRange &range) {
    using enum BinaryKind;
    ImplicitLocOpBuilder &builder = range.builder;
    Value array = range.hoisted(slab.store.array);
    auto strideOf = [&](unsigned axis) -> Value {
      return py::StrideOp::create(builder, builder.getType<py::IntType>(int64Bound), array, axis);
    };
    Value index = slab.store.indices[slab.axis], first = range.atEnds(index).first;
    Value offset = range.binary(Mul, first, strideOf(slab.axis));
    SmallVector<Value> shape = {range.constant(1)},
                       strides = {range.binary(Mul, range.stepOf(index), strideOf(slab.axis))};
    for (unsigned axis = 0; axis < slab.fixed.size(); ++axis) {
      if (isFixed(slab, axis)) {
        offset = range.binary(Add, offset,
                              range.binary(Mul, range.hoisted(slab.fixed[axis]), strideOf(axis)));
      } else if (axis != slab.axis) {
        shape.push_back(
            py::DimOp::create(builder, builder.getType<py::IntType>(axisBound), array, axis));
        strides.push_back(strideOf(axis));
      }
    }
    auto type = cast<py::ArrayType>(array.getType());
    auto view = builder.getType<py::ArrayType>(type.getDtype(), unsigned(shape.size()),
                                               Layout::Strided, type.getOrigins(), true, true);
    return py::RestrideOp::create(builder, view, array, offset, shape, strides);
  }

  Value cyclesOf(const Loop &part, SafeRange &range) {
    ImplicitLocOpBuilder &builder = range.builder;
    auto combine = [&](BinaryKind kind, Value a, Value b) -> Value {
      return py::BinaryOp::create(builder, a.getType(), kind, a, b, nullptr);
    };
    double own = scalarCost(part);
    for (const Loop &inner : part.inner)
      own -= scalarCost(inner) * assumedIterations(inner);
    Value each = real(builder, own);
    for (const Loop &inner : part.inner)
      each = combine(BinaryKind::Add, each, cyclesOf(inner, range));

    bool isKnown = part.test && slopes.isInvariant(part.length());
    return combine(BinaryKind::Mul, each,
                   isKnown ? py::ConvertOp::create(builder, each.getType(),
                                                   range.hoisted(part.length()), nullptr)
                           : real(builder, tuning::assumedUnknownIterations));
  }

  /// False if range analysis shows that no check of the nest can fail.
  Value mayFailBetween(Operation *place, Value begin, Value end) {
    SafeRange range(loop, slopes, place);
    NestRange nest(loop, slopes);
    auto checks = llvm::filter_to_vector(loop.operations(), [](Operation *op) {
      return py::stateOperand(op) && !isa<py::PollOp>(op);
    });
    bool isProvable = llvm::all_of(checks,
                                   [&](Operation *op) {
                                     return SafeRange::canCover(op, slopes) || nest.canCover(op);
                                   }) &&
                      llvm::none_of(loop.blocks, [](Block *each) {
                        return llvm::any_of(each->getSuccessors(), leadsToExit);
                      });
    // A chunk that keeps no undo copy cannot be interrupted, so it must not have a `while`, which
    // may never end.
    forEachLoop(loop.inner, [&](const Loop &inner) { isProvable &= bool(inner.test); });
    if (!isProvable)
      return range.compare(Comparison::Lt, begin, end);
    nest.coverChecks(checks, range);
    auto [safeBegin, safeEnd] = range.finish();
    return py::BinaryOp::create(range.builder, range.builder.getI1Type(), BinaryKind::Or,
                                range.compare(Comparison::Gt, safeBegin, begin),
                                range.compare(Comparison::Lt, safeEnd, end), nullptr);
  }

  Kernel outline() {
    Type index = loop.position().getType();
    Kernel kernel(
        loop.test, py::parallelAttribute,
        Builder(loop.test).getI64IntegerAttr(loop.inner.empty() ? tuning::wholeVectors : 1),
        {index, index});
    for (Block *block : loop.blocks) {
      Block *copy = kernel.newBlock();
      kernel.copies.map(block, copy);
      for (Value argument : block->getArguments())
        kernel.copies.map(argument, copy->addArgument(argument.getType(), argument.getLoc()));
    }
    Block *done = kernel.newBlock();
    cf::BranchOp::create(kernel.builder, kernel.copies.lookup(loop.header),
                         kernel.function.getArgument(0));
    for (Block *block : loop.blocks) {
      kernel.builder.setInsertionPointToEnd(kernel.copies.lookup(block));
      if (block == loop.body() && !privateArrays.allocations.empty())
        py::FreeScratchOp::create(kernel.builder);
      for (Operation &op : block->without_terminator())
        if (isa<py::PollOp>(op))
          py::PollOp::create(kernel.builder, kernel.abandon, ValueRange())
              ->setDiscardableAttrs(op.getDiscardableAttrDictionary());
        else if (!py::onlyServesExits(&op))
          kernel.copy(&op);
      if (block == loop.header)
        kernel.copies.lookup(loop.test->getResult(0))
            .getDefiningOp<py::HasNextOp>()
            .getLengthMutable()
            .assign(kernel.function.getArgument(1));
      kernel.copyBranch(block->getTerminator(), [&](unsigned side) {
        return loop.blocks.contains(block->getSuccessor(side))
                   ? kernel.copies.lookup(block->getSuccessor(side))
                   : done;
      });
    }
    kernel.builder.setInsertionPointToEnd(done);
    kernel.returnNone();
    return kernel;
  }

  const Loop &loop;
  Slopes slopes;
  PrivateArrays privateArrays;
  Dependences dependences;
  std::vector<Slab> slabs;
  bool mayMeetByMapping = false;
  /// The indices along the slabs' axes, and what they are computed from.
  DenseSet<Value> ownIndices;
};

struct ParalleliseLoops : impl::ParalleliseLoopsBase<ParalleliseLoops> {
  using Base::Base;

  void runOnOperation() override {
    forEachOriginalFunction(getOperation(), [&](func::FuncOp function) { runOn(function); });
  }

  void runOn(func::FuncOp function) const {
    if (!isLate) {
      visit(findLoops(function), /*isNested=*/false);
      return;
    }
    forEachLoop(findLoops(function), [&](const Loop &loop) {
      if (loop.test && loop.test->hasAttr(threadsLaterAttribute) &&
          llvm::any_of(loop.operations(), llvm::IsaPred<py::PollOp>))
        if (Paralleliser paralleliser(loop); paralleliser.findObstacle().empty())
          paralleliser.run(eager);
    });
  }

  void visit(ArrayRef<Loop> loops, bool isNested) const {
    for (const Loop &loop : loops) {
      if (!loop.test) {
        visit(loop.inner, isNested);
        continue;
      }
      Paralleliser paralleliser(loop);
      StringRef obstacle = paralleliser.findObstacle();
      loop.remark(obstacle.empty() ? "runs on threads when it is long"
                                   : "no threads: " + obstacle.str());
      if (!obstacle.empty())
        visit(loop.inner, /*isNested=*/true);
      else if (isNested && loop.inner.empty() && !eager &&
               scalarCost(loop) < tuning::cheapIteration)
        loop.test->setAttr(threadsLaterAttribute, UnitAttr::get(loop.test->getContext()));
      else
        paralleliser.run(eager);
    }
  }
};

} // namespace

} // namespace pvjit
