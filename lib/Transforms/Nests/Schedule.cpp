#include "Schedule.h"

#include "AffineNest.h"
#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {
namespace {

bool dependsOn(Value value, const Loop &nest, Value position) {
  SetVector<Value> sources;
  sources.insert(value);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < sources.size(); ++next) {
    Operation *op = sources[next].getDefiningOp();
    // An item of `range(i, n)` is a variable of its own, whatever the start is.
    auto item = dyn_cast_or_null<py::BinaryOp>(op);
    if (item && item.getInternal() && isa<BlockArgument>(item.getRhs()))
      sources.insert(item.getRhs());
    else if (op && nest.defines(sources[next]) && !isa<py::StateOp>(op))
      sources.insert_range(op->getOperands());
  }
  return sources.contains(position);
}

/// How one of the body's accesses moves with each loop.
struct Walk {
  static constexpr int still = -1, along = 0;

  bool isStore;
  /// Above `along`, how many axes away from the contiguous one it steps.
  SmallVector<int> strides;
};

Walk walkOf(const Access &access, const Band &band) {
  Walk walk{access.isStore()};
  auto rank = int(access.indices.size());
  int unitAxis =
      cast<py::ArrayType>(access.array.getType()).getLayout() == Layout::F ? 0 : rank - 1;
  for (const Loop *loop : band.loops) {
    auto follows = [&](Value value) {
      return dependsOn(value, *band.loops.front(), loop->position());
    };
    int stride = follows(access.array) ? rank : Walk::still;
    for (auto [axis, index] : llvm::enumerate(access.indices))
      stride = follows(index) ? std::max(stride, std::abs(int(axis) - unitAxis)) : stride;
    walk.strides.push_back(stride);
  }
  return walk;
}

class Proposer {
public:
  explicit Proposer(const Band &band) : band(band), depth(band.loops.size()) {
    for (const Access &access : band.body().accesses)
      walks.push_back(walkOf(access, band));
  }

  std::vector<Schedule> run() {
    auto order = llvm::to_vector(llvm::seq(depth)), sorted = order, moved = order;
    llvm::stable_sort(sorted, [&](unsigned a, unsigned b) { return costOf(a) > costOf(b); });
    if (costOf(sorted.back()) < costOf(depth - 1) && costOf(depth - 1) != INT_MAX) {
      std::ranges::rotate(moved.begin() + sorted.back(), moved.begin() + sorted.back() + 1,
                          moved.end());
      proposeFor(sorted);
      if (moved != sorted)
        proposeFor(moved);
    }
    proposeFor(order);
    if (waitsForLastElement())
      schedules.push_back(
          {.order = order, .jams = {{depth - 2, tuning::wavefrontSize}}, .isWavefront = true});
    return schedules;
  }

private:
  /// Of having the loop innermost. One that moves no access along memory never should be.
  int costOf(unsigned loop) const {
    int cost = 0;
    for (const Walk &walk : walks)
      cost += std::max(walk.strides[loop], 0);
    return cost == 0 && !has(loop, Walk::along) ? INT_MAX : cost;
  }

  bool has(unsigned loop, int stride) const {
    return llvm::any_of(walks, [&](const Walk &walk) { return walk.strides[loop] == stride; });
  }

  /// The deepest level but the innermost whose loop has a walk of that kind.
  std::optional<unsigned> findLevel(ArrayRef<unsigned> order,
                                    function_ref<bool(const Walk &, unsigned loop)> suits) const {
    for (unsigned level : llvm::reverse(llvm::seq(depth - 1)))
      if (llvm::any_of(walks, [&](const Walk &walk) { return suits(walk, order[level]); }))
        return level;
    return std::nullopt;
  }

  void proposeFor(const SmallVector<unsigned> &order) {
    unsigned innermost = order.back();
    if (std::optional<unsigned> across = findLevel(order, [&](const Walk &walk, unsigned loop) {
          return walk.strides[innermost] > Walk::along && walk.strides[loop] == Walk::along;
        })) {
      Schedule tiled{.order = order, .isTiled = true};
      std::ranges::rotate(tiled.order.begin() + *across, tiled.order.begin() + *across + 1,
                          tiled.order.end() - 1);
      schedules.push_back(tiled);
    } else if (std::optional<unsigned> adding =
                   findLevel(order, [](const Walk &walk, unsigned loop) {
                     return walk.isStore && walk.strides[loop] == Walk::still;
                   })) {
      // Rows that read the same elements then share their loads too.
      std::optional<unsigned> sharing = findLevel(order, [&](const Walk &walk, unsigned loop) {
        return !walk.isStore && walk.strides[loop] == Walk::still &&
               walk.strides[order[*adding]] != Walk::still &&
               walk.strides[innermost] == Walk::along;
      });
      if (sharing && *sharing < *adding)
        schedules.push_back(
            {.order = order,
             .jams = {{*adding, tuning::jamSize}, {*sharing, tuning::secondJamSize}}});
      schedules.push_back({.order = order, .jams = {{*adding, tuning::jamSize}}});
    }
    if (!llvm::is_sorted(order))
      schedules.push_back({.order = order});
  }

  bool waitsForLastElement() const {
    Slopes slopes(*band.loops.back());
    Dependences innermost(*band.loops.back(), slopes);
    return llvm::any_of(innermost.accesses, [&](const Access &store) {
      return store.isStore() &&
             infoOf(cast<py::ArrayType>(store.array.getType()).getDtype()).category >=
                 Category::Float &&
             llvm::any_of(innermost.accesses, [&](const Access &load) {
               return load.array == store.array && innermost.areNeighbours(store, load);
             });
    });
  }

  const Band &band;
  unsigned depth;
  SmallVector<Walk> walks;
  std::vector<Schedule> schedules;
};

} // namespace

std::vector<Schedule> proposeSchedules(const Band &band) { return Proposer(band).run(); }

bool Schedule::movesOutermost() const {
  return order.front() != 0 || (isTiled && order.size() == 2) ||
         (!jams.empty() && jams.back().first == 0);
}

bool Schedule::settle(ArrayRef<Dependence> dependences) {
  // From this level on, iterations are mixed.
  size_t mixed = isTiled ? order.size() - 2 : jams.empty() ? order.size() : jams.back().first;
  for (const Dependence &dependence : dependences) {
    auto leastAt = [&](size_t level) { return dependence.least[order[level]].value_or(INT32_MIN); };
    size_t level = 0;
    while (level < mixed && leastAt(level) == 0)
      ++level;
    if (level < mixed && leastAt(level) > 0)
      continue;
    if (isWavefront && leastAt(level) > 0)
      skew = std::max(skew, llvm::divideCeilSigned(1 - leastAt(level + 1), leastAt(level)));
    else if (llvm::any_of(llvm::seq(level, order.size()),
                          [&](size_t at) { return leastAt(at) < 0; }))
      return false;
  }
  return !isWavefront || (skew <= tuning::wavefrontSize &&
                          llvm::any_of(dependences, std::mem_fn(&Dependence::isChain)));
}

SmallVector<StringRef> Schedule::remarks() const {
  SmallVector<StringRef> all;
  if (isInterchanged())
    all.push_back("interchanged with an inner loop, to follow memory");
  if (isTiled)
    all.push_back("tiled, so that each cache line is used whole");
  if (!jams.empty())
    all.push_back(isWavefront ? "runs as a wavefront, so that the rows' chains overlap"
                              : "unrolled and jammed into its inner loop");
  return all;
}

} // namespace pvjit
