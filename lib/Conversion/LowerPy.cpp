#include "Lowering.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "pvjit/Conversion/Conversion.h"

namespace pvjit {

#define GEN_PASS_DEF_LOWERPY
#include "pvjit/Conversion/Passes.h.inc"

namespace {

using namespace lowering;

std::map<unsigned, mlir::Attribute> aliasScopesFor(mlir::ModuleOp module) {
  Origins used = 0;
  module.walk([&](mlir::Operation *op) {
    for (Type type : op->getOperandTypes())
      if (auto array = dyn_cast<py::ArrayType>(type);
          array && isa<py::LoadOp, py::StoreOp>(op) && array.getOrigins() != unknownOrigins)
        used |= array.getOrigins();
  });
  auto domain = LLVM::AliasScopeDomainAttr::get(module.getContext());
  std::map<unsigned, mlir::Attribute> scopes;
  for (; used != 0; used &= used - 1)
    scopes[llvm::countr_zero(used)] = LLVM::AliasScopeAttr::get(domain);
  return scopes;
}

struct LowerPy : impl::LowerPyBase<LowerPy> {
  void runOnOperation() override {
    mlir::ModuleOp module = getOperation();
    std::vector<Site> unwanted;
    ModuleLowering shared{module, target, sites ? *sites : unwanted, aliasScopesFor(module)};
    layOutRemembered(shared);
    auto sources = llvm::to_vector(module.getOps<mlir::func::FuncOp>());
    for (mlir::func::FuncOp source : sources) {
      shared.functions[source.getName()] = Lowering::declare(source);
      shared.sources[source.getName()] = source;
    }
    // A stage comes after the function that may inline it.
    for (mlir::func::FuncOp source : sources) {
      Lowering(shared, source).run();
      source.erase();
    }
  }

  Target target;
  std::vector<Site> *sites = nullptr;
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerPy(const Target &target, std::vector<Site> &sites) {
  auto pass = std::make_unique<LowerPy>();
  pass->target = target;
  pass->sites = &sites;
  return pass;
}

} // namespace pvjit
