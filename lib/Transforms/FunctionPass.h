#pragma once

#include "pvjit/Dialect/TypeRules.h"
#include "pvjit/Transforms/Passes.h"

namespace pvjit {

void removeDeadCode(mlir::func::FuncOp function);

/// A pass on each function. `Self` has a `name` and a `summary`.
template <typename Self>
struct FunctionPass : mlir::PassWrapper<Self, mlir::OperationPass<mlir::func::FuncOp>> {
  llvm::StringRef getArgument() const final { return Self::name; }
  llvm::StringRef getDescription() const final { return Self::summary; }
};

/// A pass that adds kernels to the module. `Self` also has `runOn`, for each function that was
/// there.
template <typename Self>
struct OutliningPass : mlir::PassWrapper<Self, mlir::OperationPass<mlir::ModuleOp>> {
  llvm::StringRef getArgument() const final { return Self::name; }
  llvm::StringRef getDescription() const final { return Self::summary; }
  void runOnOperation() final {
    for (mlir::func::FuncOp function :
         llvm::to_vector(this->getOperation().template getOps<mlir::func::FuncOp>()))
      if (!function->hasAttr(py::stageAttribute))
        static_cast<Self *>(this)->runOn(function);
  }
};

template <typename Self>
struct LoopPass : OutliningPass<Self> {
  static std::unique_ptr<mlir::Pass> make(const LoopSettings &settings) {
    auto pass = std::make_unique<Self>();
    pass->settings = settings;
    return pass;
  }

  LoopSettings settings;
};

} // namespace pvjit
