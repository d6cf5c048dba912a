#include "Lowering.h"

#include "pvjit/Conversion/Conversion.h"

namespace pvjit {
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

struct LowerPy : mlir::PassWrapper<LowerPy, mlir::OperationPass<mlir::ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerPy)

  LowerPy(const Target &target, std::vector<Site> *sites) : target(target), sites(sites) {}

  llvm::StringRef getArgument() const final { return "py-lower"; }
  llvm::StringRef getDescription() const final { return "Lower py to arith, math, cf and llvm"; }
  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    registry.insert<LLVM::LLVMDialect, mlir::math::MathDialect>();
  }

  void runOnOperation() override {
    mlir::ModuleOp module = getOperation();
    std::vector<Site> unwanted;
    ModuleLowering shared{module, target, sites ? *sites : unwanted, aliasScopesFor(module)};
    layOutRemembered(shared);
    auto sources = llvm::to_vector(module.getOps<mlir::func::FuncOp>());
    for (mlir::func::FuncOp source : sources)
      shared.functions[source.getName()] = Lowering::declare(source);
    for (mlir::func::FuncOp source : sources) {
      Lowering(shared, source).run();
      source.erase();
    }
  }

  Target target;
  std::vector<Site> *sites;
};

} // namespace

std::unique_ptr<mlir::Pass> createLowerPyPass(const Target &target, std::vector<Site> *sites) {
  return std::make_unique<LowerPy>(target, sites);
}

} // namespace pvjit
