// Plants a known miscompile, to show that the oracle catches it.
#include "FunctionPass.h"

#include "pvjit/Transforms/Faults.h"

using namespace mlir;

namespace pvjit {
namespace {

template <BinaryKind From, BinaryKind To>
void changeOperator(Operation *op) {
  if (auto binary = dyn_cast<py::BinaryOp>(op);
      binary && binary.getKind() == From && !binary.getInternal())
    binary.setKind(To);
  auto invoke = dyn_cast<py::InvokeOp>(op);
  if (invoke && llvm::is_contained({Helper::Binary, Helper::InPlace}, invoke.getHelper()) &&
      invoke.getDetail() == unsigned(From))
    invoke.setDetail(unsigned(To));
}

struct Fault {
  llvm::StringRef name;
  void (*plant)(Operation *op);
};

constexpr Fault faults[] = {
    {"add-to-sub", changeOperator<BinaryKind::Add, BinaryKind::Sub>},
};

struct InjectFault : FunctionPass<InjectFault> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InjectFault)
  static constexpr llvm::StringLiteral name = "py-inject-fault";
  static constexpr llvm::StringLiteral summary = "Plant a known miscompile";

  InjectFault() = default;
  InjectFault(const InjectFault &other) : FunctionPass(other) {}

  void runOnOperation() override {
    const Fault *fault = llvm::find_if(faults, [&](const Fault &f) { return f.name == chosen; });
    if (fault == std::end(faults)) {
      getOperation().emitError("unknown fault '") << chosen.getValue() << "'";
      return signalPassFailure();
    }
    getOperation().walk(fault->plant);
  }

  Option<std::string> chosen{*this, "fault", llvm::cl::desc("The fault's name")};
};

} // namespace

std::vector<std::string> faultNames() {
  std::vector<std::string> names;
  for (const Fault &fault : faults)
    names.push_back(fault.name.str());
  return names;
}

std::unique_ptr<Pass> createInjectFaultPass(llvm::StringRef fault) {
  auto pass = std::make_unique<InjectFault>();
  pass->chosen = fault.str();
  return pass;
}

} // namespace pvjit
