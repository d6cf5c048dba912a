#include "pvjit/Analysis/PrivateArrays.h"

#include "pvjit/ABI/Limits.h"

using namespace mlir;

namespace pvjit {
namespace {

bool allocates(Operation *op) { return isa<py::NewArrayOp, py::ScratchOp>(op); }

bool fitsScratch(Operation *op) {
  auto made = dyn_cast<py::NewArrayOp>(op);
  return !made || (made.getInit() != ArrayInit::Listed && made.getType().getLayout() == Layout::C &&
                   made.getType().getRank() <= limits::scratchRank &&
                   llvm::all_of(made.getShape().getTypes(),
                                [](Type type) { return py::boundOf(type).fitsIn(int64Bound); }));
}

} // namespace

PrivateArrays::PrivateArrays(const Loop &loop)
    : allocations(llvm::filter_to_vector(loop.operations(), allocates)) {
  bool arePrivate = llvm::all_of(allocations, fitsScratch);
  for (Operation *op : allocations)
    values.insert(op->getResult(0));
  for (size_t next = 0; arePrivate && next < values.size(); ++next)
    if (Value value = values[next]; !isa<py::StateType>(value.getType()))
      arePrivate = llvm::all_of(value.getUses(), [&](OpOperand &use) { return follow(use, loop); });
  if (!arePrivate || !llvm::all_of(values, [&](Value value) { return isUnmixed(value); })) {
    values.clear();
    allocations.clear();
  }
}

bool PrivateArrays::follow(OpOperand &use, const Loop &loop) {
  Operation *user = use.getOwner();
  if (isa<py::StateOp>(user))
    return values.insert(user->getResult(0)), true;
  if (!loop.blocks.contains(user->getBlock()))
    return isa<py::KeepAliveOp>(user) && leadsToExit(user->getBlock());
  if (auto branch = dyn_cast<BranchOpInterface>(user)) {
    BlockArgument argument = *branch.getSuccessorBlockArgument(use.getOperandNumber());
    values.insert(argument);
    return loop.defines(argument) && argument.getOwner() != loop.header;
  }
  if (isa<py::WidenOp, py::ViewOp, py::SelectOp, py::PackOp>(user)) {
    values.insert(user->getResult(0));
    return true;
  }
  return isa<py::LoadOp, py::StoreOp, py::DimOp, py::KeepAliveOp, py::PollOp>(user);
}

/// Lanes lay these arrays out in their own way, so no value may be one only sometimes.
bool PrivateArrays::isUnmixed(Value value) const {
  auto isPrivate = [&](Value each) { return contains(each); };
  if (!isa<py::ArrayType>(value.getType()))
    return true;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return llvm::all_of(incomingValues(argument), isPrivate);
  auto select = value.getDefiningOp<py::SelectOp>();
  return !select || (contains(select.getIfTrue()) && contains(select.getIfFalse()));
}

bool PrivateArrays::isAccess(Operation *op) const {
  return isa<py::LoadOp, py::StoreOp>(op) && contains(op->getOperand(isa<py::StoreOp>(op) ? 1 : 0));
}

bool PrivateArrays::needsObjects(Operation *op) const {
  return allocates(op) ? !contains(op->getResult(0)) : py::needsGil(op);
}

} // namespace pvjit
