// Lets a loop that touches no object go on without the GIL, once another thread has asked for it.
// CPython switches threads only between iterations, so that `a[0] += 1` loses no update. The loop
// may therefore write only arrays that this run has allocated, and each poll has the runtime check
// that those have not been handed to anyone.
#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

#include "pvjit/Analysis/SharedMemory.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_DETACHLOOPS
#include "pvjit/Transforms/Passes.h.inc"

namespace {

bool writesOlderArray(Operation *op) {
  auto isOlder = [](Value array) {
    return !isFresh(cast<py::ArrayType>(array.getType()).getOrigins());
  };
  if (auto parallel = dyn_cast<py::ParallelOp>(op))
    return llvm::any_of(parallel.getSlabs(), isOlder);
  auto store = dyn_cast<py::StoreOp>(op);
  return store && isOlder(store.getArray());
}

void detachOutermost(ArrayRef<Loop> loops, bool nogil) {
  for (const Loop &loop : loops) {
    SmallVector<Operation *> operations = loop.operations();
    if (llvm::any_of(operations, py::needsGil) ||
        (!nogil && llvm::any_of(operations, writesOlderArray))) {
      detachOutermost(loop.inner, nogil);
      continue;
    }
    auto polls = llvm::filter_to_vector(operations, llvm::IsaPred<py::PollOp>);
    if (polls.empty())
      continue;
    for (Operation *poll : polls)
      cast<py::PollOp>(poll).setDetaches(true);
    // An exit takes the GIL back by itself.
    for (Block *block : loop.blocks)
      for (Block *successor : block->getSuccessors())
        if (!loop.blocks.contains(successor)) {
          OpBuilder builder = OpBuilder::atBlockBegin(successor);
          py::AttachOp::create(builder, block->getTerminator()->getLoc());
        }
  }
}

struct DetachLoops : impl::DetachLoopsBase<DetachLoops> {
  void runOnOperation() override {
    if (!py::isKernel(getOperation()))
      detachOutermost(findLoops(getOperation()),
                      getOperation()->getParentOp()->hasAttr(nogilAttribute));
  }
};

} // namespace

} // namespace pvjit
