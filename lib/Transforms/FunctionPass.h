#pragma once

#include "pvjit/Dialect/TypeRules.h"
#include "pvjit/Transforms/Passes.h"

namespace pvjit {

/// A pass on each function. `Self` has a `name` and a `summary`.
template <typename Self>
struct FunctionPass : mlir::PassWrapper<Self, mlir::OperationPass<mlir::func::FuncOp>> {
  llvm::StringRef getArgument() const final { return Self::name; }
  llvm::StringRef getDescription() const final { return Self::summary; }
};

} // namespace pvjit
