// Lets a loop that touches no object go on without the GIL, once another thread has asked for it.
#include "FunctionPass.h"
#include "Loops/Loop.h"

using namespace mlir;

namespace pvjit {
namespace {

void detachOutermost(ArrayRef<Loop> loops) {
  for (const Loop &loop : loops) {
    SmallVector<Operation *> operations = loop.operations();
    if (llvm::any_of(operations, touchesObjects)) {
      detachOutermost(loop.inner);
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

struct DetachLoops : FunctionPass<DetachLoops> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DetachLoops)
  static constexpr llvm::StringLiteral name = "py-detach-loops";
  static constexpr llvm::StringLiteral summary = "Release the GIL in loops that touch no object";

  void runOnOperation() override {
    if (!py::isKernel(getOperation()))
      detachOutermost(findLoops(getOperation()));
  }
};

} // namespace

std::unique_ptr<Pass> createDetachLoopsPass() { return std::make_unique<DetachLoops>(); }

} // namespace pvjit
