// Plants a known miscompile, to show that the oracle catches it.
#include "Faults.h"
#include "Transforms/FunctionPass.h"

using namespace mlir;

namespace pvjit {
namespace {

struct InjectFault : FunctionPass<InjectFault> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InjectFault)
  static constexpr llvm::StringLiteral name = "py-inject-fault";
  static constexpr llvm::StringLiteral summary = "Plant a known miscompile";

  InjectFault() = default;
  InjectFault(const InjectFault &other) : FunctionPass(other) {}

  void runOnOperation() override {
    const Fault *fault =
        llvm::find_if(allFaults(), [&](const Fault &f) { return f.name == chosen; });
    if (fault == allFaults().end()) {
      getOperation().emitError("unknown fault '") << chosen.getValue() << "'";
      return signalPassFailure();
    }
    // Listed first, so that a fault is not planted in what it added.
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(getOperation().getOps()))) {
      ImplicitLocOpBuilder builder(op->getLoc(), op->getBlock(), std::next(op->getIterator()));
      fault->plant(builder, op);
    }
  }

  Option<std::string> chosen{*this, "fault", llvm::cl::desc("The fault's name")};
};

} // namespace

std::unique_ptr<Pass> createInjectFaultPass(llvm::StringRef fault) {
  auto pass = std::make_unique<InjectFault>();
  pass->chosen = fault.str();
  return pass;
}

} // namespace pvjit
