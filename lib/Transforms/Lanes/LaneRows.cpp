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

/// The one axis on which the lanes differ, if every other but the last has a fixed index.
std::optional<unsigned> laneAxisOf(const Access &access, Slopes &slopes) {
  auto moving =
      llvm::filter_to_vector(llvm::seq<unsigned>(access.indices.size() - 1), [&](unsigned axis) {
        return !slopes.isInvariant(access.indices[axis]);
      });
  return moving.size() == 1 && slopes.isKnown(access.indices[moving[0]]) ? std::optional(moving[0])
                                                                         : std::nullopt;
}

bool paysToRead(const LaneRow &row, ArrayRef<const Loop *> around) {
  // Otherwise it is read once, and wide elements are loaded apart about as quickly.
  return around.size() > 1 ||
         infoOf(cast<py::ArrayType>(row.element.array.getType()).getDtype()).bytes() <= 4;
}

/// A long walk whose steps are independent is better off with lanes of its own.
bool paysToWrite(const LaneRow &row) {
  return !row.walker->whyOrdered().empty() ||
         row.walker->expectedLength().value_or(INT64_MAX) <= tuning::unrolledIterations;
}

} // namespace

std::optional<LaneRow> findRow(const Access &access, const Loop &loop, Slopes &slopes,
                               Dependences &dependences,
                               const llvm::SetVector<Operation *> &coveredChecks) {
  auto type = cast<py::ArrayType>(access.array.getType());
  auto isCovered = [&](Value index) {
    return !loop.defines(index) || coveredChecks.contains(index.getDefiningOp());
  };
  auto last = access.indices.back().getDefiningOp<py::IndexOp>();
  if (type.getLayout() != Layout::C || infoOf(type.getDtype()).category == Category::Complex ||
      !slopes.isInvariant(access.array) || !last || !llvm::all_of(access.indices, isCovered) ||
      slopes.isKnown(last) || !NestRange(loop, slopes).isAlikeInEachIteration(last.getIndex()))
    return std::nullopt;
  std::optional<unsigned> axis = laneAxisOf(access, slopes);
  SmallVector<const Loop *> around = loopsAround(access.op->getBlock(), loop);
  if (!axis || around.empty() || loop.conditional.contains(around.back()->header) ||
      !around.back()->startsAtZero() || around.back()->exits().size() != 1 ||
      !slopes.isInvariant(around.back()->length()) ||
      !Slopes(*around.back()).stepsByOne(last.getIndex()))
    return std::nullopt;

  LaneRow row{access, *axis, around.back()};
  for (const Access &other : dependences.accesses)
    if (other.hasSameElementAs(access))
      (other.isStore() ? row.isWritten : row.isRead) = true;
  for (const Access &other : dependences.accesses)
    if (!other.hasSameElementAs(access) && (row.isWritten || other.isStore()) &&
        dependences.relate(access, other) != Dependences::Relation::Apart)
      return std::nullopt;
  // Only elements that CPython would have written may be copied back, and this store writes all.
  bool pays = row.isWritten ? access.isStore() && around.size() == 1 &&
                                  !loop.conditional.contains(access.op->getBlock()) &&
                                  paysToWrite(row) && dependences.privateAxis(access, access)
                            : paysToRead(row, around);
  return pays ? std::optional(row) : std::nullopt;
}

} // namespace pvjit
