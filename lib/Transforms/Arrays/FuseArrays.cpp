// Computes a temporary array's elements where they are used, so that it is never allocated.
//
// An exit could not then hand the temporary to CPython. So it is fused only if no effect comes
// between its making and its last use: every exit in between goes back to before it was made, and
// CPython computes it again. That also keeps its operands from changing meanwhile.
#include "Elements.h"
#include "pvjit/Transforms/Passes.h"

#include "Transforms/TransformTuning.h"
#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SharedMemory.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_FUSEARRAYS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

ValueRange shapeOf(Operation *op) {
  if (auto collect = dyn_cast<py::CollectOp>(op))
    return collect.getShape();
  auto reduce = dyn_cast<py::ReduceOp>(op);
  return reduce ? reduce.getShape() : ValueRange();
}

/// Whether the user would compute each of the temporary's elements many times over.
bool isStretched(py::CollectOp temporary, Operation *user) {
  auto assign = dyn_cast<py::AssignOp>(user);
  auto longAxes = [](ValueRange shape) {
    return size_t(
        llvm::count_if(shape, [](Value length) { return py::constantInt64(length) != 1; }));
  };
  return longAxes(temporary.getShape()) <
         (assign ? assign.getArray().getType().getRank() : longAxes(shapeOf(user)));
}

class Fuser {
public:
  explicit Fuser(Block &block) : block(block) {
    size_t count = 0;
    for (Operation &op : block) {
      effectsBefore[&op] = count;
      count += isEffect(&op) ? 1 : 0;
    }
  }

  void run() {
    auto temporaries = llvm::to_vector(block.getOps<py::CollectOp>());
    // Whether a temporary is computed twice depends on which of those after it are kept.
    for (py::CollectOp temporary : llvm::reverse(temporaries))
      countLoops(temporary);
    for (py::CollectOp temporary : temporaries)
      if (std::optional<Uses> uses = usesOf(temporary); uses && isWorthFusing(temporary, *uses))
        fuse(temporary, *uses);
  }

private:
  struct Uses {
    /// The ops that run over its elements, and those that may exit with it.
    llvm::SetVector<Operation *> loops, exits;
  };

  /// Nothing if the array has to exist.
  std::optional<Uses> usesOf(py::CollectOp temporary) {
    Uses uses;
    // The second says whether it is computed from the elements, or else holds the array.
    llvm::SetVector<std::pair<Value, bool>, std::vector<std::pair<Value, bool>>,
                    DenseSet<std::pair<Value, int>>>
        reached;
    reached.insert({temporary, false});
    // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
    for (size_t next = 0; next < reached.size(); ++next) {
      auto [value, isElement] = reached[next];
      for (Operation *user : value.getUsers()) {
        if (user->getBlock() != &block)
          return std::nullopt;
        if (isa<py::StateType>(value.getType())) {
          if (user->hasTrait<OpTrait::IsTerminator>() ||
              (isEffect(user) && !isa<py::AssignOp>(user)))
            return std::nullopt;
          uses.exits.insert(user);
        } else if (isElement && runsOverElements(user)) {
          uses.loops.insert(user);
        } else if (isElement || isa<py::ElementOp, py::StateOp, py::PackOp>(user)) {
          reached.insert({user->getResult(0), isElement || isa<py::ElementOp>(user)});
        } else {
          return std::nullopt;
        }
      }
    }
    bool hasNoEffectBetween =
        llvm::all_of(llvm::concat<Operation *const>(uses.loops, uses.exits), [&](Operation *user) {
          return effectsBefore.lookup(user) == effectsBefore.lookup(temporary);
        });
    bool fits =
        llvm::none_of(uses.loops, [&](Operation *user) { return isStretched(temporary, user); });
    return hasNoEffectBetween && fits ? std::optional(uses) : std::nullopt;
  }

  void countLoops(py::CollectOp temporary) {
    llvm::SetVector<Operation *> last;
    if (std::optional<Uses> uses = usesOf(temporary))
      for (Operation *user : uses->loops)
        last.insert(onlyLoop.lookup(user) ? onlyLoop.lookup(user) : user);
    onlyLoop[temporary] = last.size() == 1 ? last.front() : nullptr;
  }

  bool isWorthFusing(py::CollectOp temporary, const Uses &uses) {
    ElementExpression expression(temporary.getValue());
    if (expression.arrays.size() > limits::fusedArrays ||
        expression.operations.size() > tuning::fusedOperations)
      return false;
    for (Operation *user : uses.loops)
      if (auto assign = dyn_cast<py::AssignOp>(user))
        for (Value array : expression.arrays)
          if (mayBeMappedTwice(array, assign.getArray()))
            return false;
    // One that nothing reads is still computed, for its warnings.
    if (uses.loops.empty())
      return !expression.mayWarn();
    if (onlyLoop.lookup(temporary))
      return true;
    auto isAsLarge = [&](Value array) {
      return cast<py::ArrayType>(array.getType()).getRank() == temporary.getType().getRank() &&
             !array.getDefiningOp<py::ReduceOp>();
    };
    return !expression.hasUfunc() && expression.operations.size() <= tuning::repeatedOperations &&
           llvm::count_if(expression.arrays, isAsLarge) <= 1;
  }

  void fuse(py::CollectOp temporary, const Uses &uses) {
    auto before = temporary.getState().getDefiningOp<py::StateOp>();
    for (Operation *op : uses.exits)
      restartFrom(op, before);
    for (Operation *user : temporary->getUsers())
      if (isa<py::ElementOp>(user))
        user->getResult(0).replaceAllUsesWith(temporary.getValue());
    eraseWithUsers(temporary);
  }

  static void eraseWithUsers(Operation *op) {
    while (!op->use_empty())
      eraseWithUsers(*op->user_begin());
    op->erase();
  }

  Block &block;
  DenseMap<Operation *, size_t> effectsBefore;
  /// The one op in which a temporary would be computed, if there is only one.
  DenseMap<Operation *, Operation *> onlyLoop;
};

struct FuseArrays : impl::FuseArraysBase<FuseArrays> {
  void runOnOperation() override {
    for (Block &block : getOperation())
      if (!block.getOps<py::CollectOp>().empty())
        Fuser(block).run();
  }
};

} // namespace

} // namespace pvjit
