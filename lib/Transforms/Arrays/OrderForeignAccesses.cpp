// Memory that NumPy does not own may be written by another process, or through another address, in
// the midst of a loop. Making every access volatile would be right, but would cost a memory-mapped
// file its vectors and threads. A loop that moves through an array reads each element afresh
// anyway, so only the other accesses are marked.
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

#include "pvjit/Analysis/SharedMemory.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_ORDERFOREIGNACCESSES
#include "pvjit/Transforms/Passes.h.inc"

namespace {

/// The array and then the indices, or nothing unless it is a load or a store.
ValueRange addressOf(Operation *op) {
  return isa<py::LoadOp, py::StoreOp>(op) ? op->getOperands().drop_front(isa<py::StoreOp>(op))
                                          : ValueRange();
}

bool isForeignAccess(Operation *op) {
  return !addressOf(op).empty() && isForeignArray(addressOf(op).front());
}

/// Whether the address is computed from one of the loop's own variables.
bool movesWith(Operation *access, const Loop &loop) {
  llvm::SetVector<Value> sources(llvm::from_range, addressOf(access));
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    if (!loop.defines(value) || isa<py::StateType>(value.getType()))
      continue;
    if (Operation *op = value.getDefiningOp())
      sources.insert_range(op->getOperands());
    else if (value.getParentBlock() != loop.header)
      sources.insert_range(incomingValues(cast<BlockArgument>(value)));
    else
      return true;
  }
  return false;
}

/// Whether something that it reads could end it.
bool mayWait(const Loop &loop) {
  return !loop.test ||
         llvm::any_of(loop.exits(), [&](auto edge) { return edge.first != loop.header; });
}

void mark(Operation *op, StringRef attribute) {
  op->setAttr(attribute, UnitAttr::get(op->getContext()));
}

/// `around` is the loop and those that enclose it, innermost last.
void orderOwnOperations(ArrayRef<const Loop *> around, ArrayRef<Operation *> wholeNest) {
  const Loop &loop = *around.back();
  SmallVector<Operation *> all = loop.operations();
  auto own =
      llvm::filter_to_vector(all, [&](Operation *op) { return !loop.innerLoopOf(op->getBlock()); });
  auto accesses = llvm::filter_to_vector(own, isForeignAccess);
  bool waits = mayWait(loop);
  // An element that the loop keeps returning to may be a flag for another process. Then no other
  // access may move past it.
  bool hasFlag = llvm::any_of(accesses, [&](Operation *access) {
    return (waits && !movesWith(access, loop)) ||
           llvm::none_of(around, [&](const Loop *each) { return movesWith(access, *each); });
  });
  bool hasSeveralStores = llvm::count_if(accesses, llvm::IsaPred<py::StoreOp>) > 1;
  for (Operation *access : accesses) {
    auto mayMeet = [&](Operation *other) {
      return mayBeMappedTwice(addressOf(access).front(), addressOf(other).front());
    };
    if (hasFlag)
      mark(access, watchedAttribute);
    else if (isa<py::StoreOp>(access) && (hasSeveralStores || llvm::any_of(wholeNest, mayMeet)))
      mark(access, inOrderAttribute);
  }
  if (waits && llvm::any_of(all, isForeignAccess))
    for (Operation *poll : llvm::make_filter_range(own, llvm::IsaPred<py::PollOp>))
      mark(poll, rereadsAttribute);
}

void orderNest(SmallVectorImpl<const Loop *> &around, ArrayRef<Operation *> wholeNest) {
  orderOwnOperations(around, wholeNest);
  for (const Loop &inner : around.back()->inner) {
    around.push_back(&inner);
    orderNest(around, wholeNest);
    around.pop_back();
  }
}

struct OrderForeignAccesses : impl::OrderForeignAccessesBase<OrderForeignAccesses> {
  void runOnOperation() override {
    llvm::SetVector<Operation *> outsideLoops;
    getOperation().walk([&](Operation *op) {
      if (isForeignAccess(op))
        outsideLoops.insert(op);
    });
    if (outsideLoops.empty())
      return;
    for (const Loop &loop : findLoops(getOperation())) {
      SmallVector<const Loop *> around = {&loop};
      orderNest(around, llvm::filter_to_vector(loop.operations(), isForeignAccess));
      outsideLoops.remove_if([&](Operation *op) { return loop.blocks.contains(op->getBlock()); });
    }
    for (Operation *access : outsideLoops)
      mark(access, watchedAttribute);
  }
};

} // namespace

} // namespace pvjit
