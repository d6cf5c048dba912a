#include "LaneRows.h"

#include "Transforms/TransformTuning.h"

using namespace mlir;

namespace pvjit {
namespace {

/// The loops inside this one that have the block, outermost first.
SmallVector<const Loop *> loopsAround(Block *block, const Loop &loop) {
  SmallVector<const Loop *> around;
  for (const Loop *inner = loop.innerLoopOf(block); inner; inner = inner->innerLoopOf(block))
    around.push_back(inner);
  return around;
}

class RowFinder {
public:
  RowFinder(const Loop &loop, Slopes &slopes, const llvm::SetVector<Operation *> &coveredChecks)
      : loop(loop), slopes(slopes), coveredChecks(coveredChecks) {}

  std::optional<LaneRow> find(const Access &access, Dependences &dependences) {
    auto type = cast<py::ArrayType>(access.array.getType());
    if (type.getLayout() != Layout::C || infoOf(type.getDtype()).category == Category::Complex ||
        !slopes.isInvariant(access.array) || !findAxes(access) || !join(access))
      return std::nullopt;
    SmallVector<Access> others;
    for (const Access &other : dependences.accesses)
      if (other.op != access.op && !(isInRow(other) && join(other)))
        others.push_back(other);
    for (const Access &other : others) {
      if (!row.isWritten() && !other.isStore())
        continue;
      Dependences::Relation relation = dependences.relate(access, other);
      if (relation == Dependences::Relation::Apart)
        continue;
      if (relation == Dependences::Relation::Unknown || other.isStore() ||
          !slopes.isInvariant(other.indices[row.axis]))
        return std::nullopt;
      row.avoided.push_back(other.indices[row.axis]);
    }
    bool pays = row.isWritten() ? access.isStore() && writesWholeStretches() && paysToWrite() &&
                                      dependences.privateAxis(access, access)
                                : paysToRead();
    return pays ? std::optional(row) : std::nullopt;
  }

private:
  /// One index differs between lanes, one follows an inner loop, and the rest are fixed.
  bool findAxes(const Access &access) {
    auto axesWhere = [&](auto holds) {
      return llvm::filter_to_vector(llvm::seq<unsigned>(access.indices.size()),
                                    [&](unsigned axis) { return holds(access.indices[axis]); });
    };
    auto across = axesWhere([&](Value v) { return slopes.isKnown(v) && !slopes.isInvariant(v); }),
         along = axesWhere([&](Value v) { return !slopes.isKnown(v); });
    if (across.size() != 1 || along.size() != 1)
      return false;
    row.axis = across.front();
    row.along = along.front();
    return std::max(row.axis, row.along) + 1 == access.indices.size();
  }

  bool isInRow(const Access &other) const {
    const Access &own = row.element();
    return isSameExpression(own.array, other.array) &&
           llvm::all_of(llvm::seq<unsigned>(own.indices.size()), [&](unsigned axis) {
             return axis == row.along || isSameExpression(own.indices[axis], other.indices[axis]);
           });
  }

  /// False unless its places along the row are in range, and the same for every lane.
  bool join(const Access &access) {
    auto isCovered = [&](Value index) {
      return !loop.defines(index) || coveredChecks.contains(index.getDefiningOp());
    };
    if (!llvm::all_of(access.indices, isCovered))
      return false;
    Value place = access.indices[row.along];
    if (slopes.isInvariant(place)) {
      row.walks.push_back({access, nullptr, place});
      return true;
    }
    auto checked = place.getDefiningOp<py::IndexOp>();
    SmallVector<const Loop *> around = loopsAround(access.op->getBlock(), loop);
    if (!checked || around.empty() || slopes.isKnown(place) ||
        !NestRange(loop, slopes).isAlikeInEachIteration(checked.getIndex()))
      return false;
    const Loop &walker = *around.back();
    if (loop.conditional.contains(walker.header) || !walker.startsAtZero() ||
        walker.exits().size() != 1 || !slopes.isInvariant(walker.length()) ||
        !Slopes(walker).stepsByOne(checked.getIndex()))
      return false;
    row.walks.push_back({access, &walker, checked.getIndex()});
    return true;
  }

  /// Only elements that CPython would have written may be copied back.
  bool writesWholeStretches() const {
    return llvm::all_of(row.walks, [&](const LaneRow::Walk &walk) {
      Block *block = walk.access.op->getBlock();
      return !walk.access.isStore() || (!loop.conditional.contains(block) &&
                                        loopsAround(block, loop).size() == (walk.walker ? 1 : 0));
    });
  }

  bool paysToRead() const {
    // Otherwise it is read once, and wide elements are loaded apart about as quickly.
    return !row.isColumn() &&
           (loopsAround(row.element().op->getBlock(), loop).size() > 1 ||
            infoOf(cast<py::ArrayType>(row.element().array.getType()).getDtype()).bytes() <= 4);
  }

  /// A long walk whose steps are independent is better off with lanes of its own, or interchanged.
  bool paysToWrite() const {
    const LaneRow::Walk &first = row.walks.front();
    return llvm::any_of(row.walks, [&](const LaneRow::Walk &walk) {
      if (!walk.walker)
        return false;
      bool isChain = walk.walker == first.walker && !walk.access.hasSameElementAs(first.access);
      return !walk.walker->whyOrdered().empty() ||
             (row.isColumn() ? walk.walker != first.walker
                             : isChain || walk.walker->expectedLength().value_or(INT64_MAX) <=
                                              tuning::unrolledIterations);
    });
  }

  const Loop &loop;
  Slopes &slopes;
  const llvm::SetVector<Operation *> &coveredChecks;
  LaneRow row{};
};

} // namespace

bool LaneRow::isRead() const {
  return llvm::any_of(walks, [](const Walk &walk) { return !walk.access.isStore(); });
}

bool LaneRow::isWritten() const {
  return llvm::any_of(walks, [](const Walk &walk) { return walk.access.isStore(); });
}

std::optional<LaneRow> findRow(const Access &access, const Loop &loop, Slopes &slopes,
                               Dependences &dependences,
                               const llvm::SetVector<Operation *> &coveredChecks) {
  return RowFinder(loop, slopes, coveredChecks).find(access, dependences);
}

} // namespace pvjit
