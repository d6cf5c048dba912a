// Plants a known miscompile, to show that the oracle catches it.
#include "Faults.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

#define GEN_PASS_DEF_INJECTFAULT
#include "pvjit/Transforms/Passes.h.inc"

namespace {

struct InjectFault : impl::InjectFaultBase<InjectFault> {
  using Base::Base;

  void runOnOperation() override {
    const Fault *chosen =
        llvm::find_if(allFaults(), [&](const Fault &f) { return f.name == fault; });
    if (chosen == allFaults().end()) {
      getOperation().emitError("unknown fault '") << fault.getValue() << "'";
      return signalPassFailure();
    }
    // Listed first, so that a fault is not planted in what it added.
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(getOperation().getOps()))) {
      ImplicitLocOpBuilder builder(op->getLoc(), op->getBlock(), std::next(op->getIterator()));
      chosen->plant(builder, op);
    }
  }
};

} // namespace

} // namespace pvjit
