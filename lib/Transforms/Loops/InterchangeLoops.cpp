// Moves a tile of an outer loop's iterations inside its inner loop, in a nest that cannot fail. As
// the tile is all of them, a cache line's worth or a few, that is interchange, tiling or
// unroll-and-jam. If each of them also lags behind the one before, it is a wavefront.
#include "Transforms/TransformTuning.h"
#include "pvjit/Analysis/Dependences.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_INTERCHANGELOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

struct Tiling {
  /// 0 for all iterations.
  int64_t size;
  llvm::StringLiteral remark;
};
constexpr Tiling interchange{0, "interchanged with its inner loop, to follow memory"};
constexpr Tiling tiles{tuning::tileSize, "tiled, so that each cache line is used whole"};
constexpr Tiling jam{tuning::jamSize, "unrolled and jammed into its inner loop"};
constexpr Tiling wavefront{tuning::wavefrontSize,
                           "runs as a wavefront, so that the rows' chains overlap"};

bool dependsOn(Value value, const Loop &nest, Value position) {
  SetVector<Value> sources;
  sources.insert(value);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp(); op && nest.defines(sources[next]))
      sources.insert_range(op->getOperands());
  return sources.contains(position);
}

class Interchanger {
public:
  explicit Interchanger(const Loop &outer)
      : outer(outer), inner(outer.inner.front()), slopes(outer), innerSlopes(inner),
        dependences(outer, slopes) {}

  void run() {
    const Tiling *tiling = choose();
    StringRef obstacle = tiling ? findObstacle(/*isSkewed=*/false) : "";
    if (tiling && obstacle.empty()) {
      outer.remark(tiling->remark);
      reorder(tiling->size, 0);
    } else if (std::optional<int64_t> skew = findSkew();
               skew && findObstacle(/*isSkewed=*/true).empty()) {
      outer.remark(wavefront.remark);
      reorder(wavefront.size, *skew);
    } else if (tiling) {
      outer.remark("not reordered: " + obstacle);
    }
  }

private:
  bool isStridedIn(const Access &access, const Loop &loop) const {
    size_t unitAxis = cast<py::ArrayType>(access.array.getType()).getLayout() == Layout::F
                          ? 0
                          : access.indices.size() - 1;
    return dependsOn(access.array, outer, loop.position()) ||
           llvm::any_of(llvm::enumerate(access.indices), [&](auto index) {
             return index.index() != unitAxis && dependsOn(index.value(), outer, loop.position());
           });
  }

  const Tiling *choose() const {
    bool gains = false, loses = false, accumulates = false;
    for (const Access &access : dependences.accesses) {
      if (!inner.blocks.contains(access.op->getBlock()))
        continue;
      bool inInner = isStridedIn(access, inner), inOuter = isStridedIn(access, outer);
      bool moves = llvm::any_of(
          access.indices, [&](Value index) { return dependsOn(index, outer, outer.position()); });
      gains |= inInner && !inOuter && moves;
      loses |= inOuter && !inInner;
      accumulates |= access.isStore() && !inOuter && !moves;
    }
    return gains ? (loses ? &tiles : &interchange) : accumulates ? &jam : nullptr;
  }

  /// Whether the two meet only in one iteration of the outer loop, or only in one of the inner.
  bool keepOrder(const Access &a, const Access &b) {
    return llvm::any_of(llvm::zip(a.indices, b.indices), [&](auto indices) {
      auto [x, y] = indices;
      return isSameExpression(x, y) &&
             (slopes.stepsByOne(x) || (innerSlopes.stepsByOne(x) && followsInnerAlone(x)));
    });
  }

  bool followsInnerAlone(Value value) {
    return value == inner.position() || slopes.isInvariant(value) ||
           (inner.defines(value) && value.getDefiningOp() &&
            llvm::all_of(value.getDefiningOp()->getOperands(),
                         [&](Value v) { return followsInnerAlone(v); }));
  }

  /// How many iterations of the outer loop, and of the inner, after `a` the element is met by `b`.
  std::optional<std::pair<int64_t, int64_t>> delayBetween(const Access &a, const Access &b) {
    std::optional<int64_t> rows, columns;
    for (auto [x, y] : llvm::zip(a.indices, b.indices)) {
      std::optional<int64_t> distance = distanceBetween(y, x);
      if (!distance)
        return std::nullopt;
      if (slopes.stepsByOne(x) && !rows)
        rows = slopes.of(x) == Slope::Up ? *distance : -*distance;
      else if (innerSlopes.stepsByOne(x) && followsInnerAlone(x) && !columns)
        columns = innerSlopes.of(x) == Slope::Up ? *distance : -*distance;
      else if (!slopes.isInvariant(x) || *distance != 0)
        return std::nullopt;
    }
    return rows && columns ? std::optional(std::pair(*rows, *columns)) : std::nullopt;
  }

  /// The lag from row to row that keeps every dependence, if each float waits for the last.
  std::optional<int64_t> findSkew() {
    int64_t skew = 0;
    bool hasChain = false;
    for (const Access &store :
         llvm::make_filter_range(dependences.accesses, std::mem_fn(&Access::isStore)))
      for (const Access &other : dependences.accesses) {
        if (dependences.relate(store, other) != Dependences::Relation::SameArray)
          continue;
        std::optional<std::pair<int64_t, int64_t>> delay = delayBetween(store, other);
        if (!delay)
          return std::nullopt;
        auto [rows, columns] = *delay;
        hasChain |= rows == 0 && columns == 1 && !other.isStore() &&
                    infoOf(cast<py::ArrayType>(store.array.getType()).getDtype()).category >=
                        Category::Float;
        if (rows != 0)
          skew = std::max(
              skew, llvm::divideCeilSigned(1 - (rows > 0 ? columns : -columns), std::abs(rows)));
      }
    return hasChain && skew <= tuning::wavefrontSize ? std::optional(skew) : std::nullopt;
  }

  StringRef findObstacle(bool isSkewed) {
    if (StringRef obstacle = outer.whyOrdered(); !obstacle.empty())
      return obstacle;
    if (!inner.whyOrdered().empty() || !inner.alwaysRunsWhole() || inner.remembersSometimes() ||
        !slopes.isInvariant(inner.length()))
      return "its inner loop carries a variable, or varies in length";
    constexpr llvm::StringLiteral imperfect = "it does more than run its inner loop";
    if (!straightPath(outer.body(), inner.header) ||
        !straightPath(inner.header->getSuccessor(1), outer.header))
      return imperfect;
    auto isInside = [&](const Access &access) {
      return inner.blocks.contains(access.op->getBlock());
    };
    for (const Access &store : dependences.accesses) {
      if (!store.isStore())
        continue;
      if (!isInside(store))
        return imperfect;
      for (const Access &other : dependences.accesses) {
        Dependences::Relation relation = dependences.relate(store, other);
        // A load outside the inner loop will be repeated for each of its iterations.
        if (relation == Dependences::Relation::Unknown || dependences.needsTests() ||
            (relation == Dependences::Relation::SameArray &&
             !(isInside(other) && (isSkewed || keepOrder(store, other)))))
          return "an iteration may use an element that another writes";
      }
    }
    return "";
  }

  /// The old outer loop becomes the innermost, over one tile, with one iteration of the old inner
  /// loop as its body.
  void reorder(int64_t size, int64_t skew) {
    SafeRange range(outer, slopes);
    ImplicitLocOpBuilder &builder = range.builder;
    Value innerLength = range.hoisted(inner.length()), end = range.hoisted(outer.length());
    Type index = outer.position().getType();
    auto number = [&](int64_t value) -> Value {
      return py::ConstantOp::create(builder, index, builder.getI64IntegerAttr(value));
    };
    auto add = [&](Value a, Value b) -> Value {
      return py::BinaryOp::create(builder, index, BinaryKind::Add, a, b, nullptr, true);
    };
    auto leave = cast<cf::CondBranchOp>(outer.header->getTerminator());

    Block *eachTile = createBlockLike(builder, outer.header),
          *eachInner = createBlockLike(builder, outer.header);
    Block *startTile = builder.createBlock(outer.header),
          *startInner = builder.createBlock(outer.header),
          *nextInner = builder.createBlock(outer.header),
          *nextTile = builder.createBlock(outer.header);
    Value first = eachTile->getArgument(0), innerPosition = eachInner->getArgument(0);
    outer.preheader->getTerminator()->setSuccessor(eachTile, 0);

    // What does not fill a tile is left to the checked loop, and so is an empty inner loop.
    builder.setInsertionPointToEnd(eachTile);
    Value count = size != 0 ? number(size)
                            : py::BinaryOp::create(builder, index, BinaryKind::Sub, end, first,
                                                   nullptr, true);
    Value last = add(first, number(std::max<int64_t>(size, 1) - 1));
    cf::CondBranchOp::create(builder,
                             both(builder, range.compare(Comparison::Lt, last, end),
                                  range.compare(Comparison::Gt, innerLength, number(0))),
                             startTile, ValueRange(), leave.getFalseDest(), first);
    builder.setInsertionPointToEnd(startTile);
    cf::BranchOp::create(builder, eachInner, number(0));
    builder.setInsertionPointToEnd(eachInner);
    cf::CondBranchOp::create(
        builder,
        py::HasNextOp::create(builder, innerPosition,
                              skew == 0 ? innerLength
                                        : add(innerLength, number(skew * (size - 1)))),
        startInner, nextTile);
    builder.setInsertionPointToEnd(nextInner);
    cf::BranchOp::create(builder, eachInner, add(innerPosition, number(1)));
    builder.setInsertionPointToEnd(nextTile);
    cf::BranchOp::create(builder, eachTile, add(first, count));

    // Counting from 0 shows LLVM the length of a tile, which it then unrolls.
    builder.setInsertionPointToEnd(startInner);
    Value zero = number(0);
    Block *withinTile = createBlockLike(builder, outer.header);
    Value offset = withinTile->getArgument(0);
    Block *nextRow = builder.createBlock(outer.header);
    cf::BranchOp::create(builder, withinTile, add(offset, number(1)));
    redirectBackEdges(outer, createBlockLike(builder, outer.header));
    cf::BranchOp::create(builder, nextRow);
    Block *enterBody = builder.createBlock(outer.header);
    if (skew != 0) {
      Value column = py::BinaryOp::create(builder, builder.getType<py::IntType>(int64Bound),
                                          BinaryKind::Sub, innerPosition,
                                          py::BinaryOp::create(builder, index, BinaryKind::Mul,
                                                               offset, number(skew), nullptr, true),
                                          nullptr, true);
      Value isInRow = both(builder, range.compare(Comparison::Ge, column, zero),
                           range.compare(Comparison::Lt, column, innerLength));
      Block *inRow = builder.createBlock(outer.header);
      builder.setInsertionPointToEnd(enterBody);
      cf::CondBranchOp::create(builder, isInRow, inRow, nextRow, ValueRange(), tuning::usually);
      builder.setInsertionPointToEnd(inRow);
      innerPosition = py::ConvertOp::create(builder, index, column, nullptr);
    }
    cf::BranchOp::create(builder, outer.header, add(first, offset));
    builder.setInsertionPointToEnd(withinTile);
    cf::CondBranchOp::create(builder, py::HasNextOp::create(builder, offset, count), enterBody,
                             nextInner);
    builder.setInsertionPointToEnd(startInner);
    cf::BranchOp::create(builder, withinTile, zero);
    takeSide(outer.header, 0);

    redirectBackEdges(inner, createBlockLike(builder, inner.header));
    cf::BranchOp::create(builder, inner.header->getSuccessor(1));
    inner.position().replaceAllUsesWith(innerPosition);
    takeSide(inner.header, 0);
  }

  const Loop &outer;
  const Loop &inner;
  Slopes slopes;
  Slopes innerSlopes;
  Dependences dependences;
};

/// Whether it is a fast copy, which hands its position back to a checked loop, and has no checks.
bool isUncheckedNest(const Loop &loop) {
  return loop.test && loop.inner.size() == 1 && loop.inner.front().test &&
         loop.inner.front().inner.empty() &&
         !cast<cf::CondBranchOp>(loop.header->getTerminator()).getFalseDestOperands().empty() &&
         llvm::none_of(loop.operations(),
                       [](Operation *op) { return py::stateOperand(op) || isa<py::DryRunOp>(op); });
}

struct InterchangeLoops : impl::InterchangeLoopsBase<InterchangeLoops> {
  void runOnOperation() override {
    forEachLoop(findLoops(getOperation()), [](const Loop &loop) {
      if (isUncheckedNest(loop))
        Interchanger(loop).run();
    });
  }
};

} // namespace

} // namespace pvjit
