// A function that a pass makes from some of another's ops.
#pragma once

#include "pvjit/Dialect/TypeRules.h"

#include "mlir/IR/IRMapping.h"

namespace pvjit {

/// Visits the functions that are there now, other than stages. The visitor may add kernels.
void forEachOriginalFunction(mlir::ModuleOp module,
                             llvm::function_ref<void(mlir::func::FuncOp)> visit);

class Kernel {
public:
  /// Makes it beside the function that has `origin`, with the builder in its entry block.
  Kernel(mlir::Operation *origin, llvm::StringRef attribute, mlir::Attribute value,
         mlir::TypeRange leading);

  /// The copy of a value. One that has none becomes an argument, and any state is py.abandon.
  mlir::Value valueOf(mlir::Value value);
  llvm::SmallVector<mlir::Value> valuesOf(mlir::ValueRange values);
  /// Copies an op that is not a terminator. A new array has to be private, and becomes scratch.
  mlir::Operation *copy(mlir::Operation *op);
  /// Copies a branch, given where each edge leads. An edge to null or to a py.exit gives up.
  void copyBranch(mlir::Operation *branch,
                  llvm::function_ref<mlir::Block *(unsigned side)> targetOf);
  /// Gives up unless the condition is as wanted.
  void expect(mlir::Value condition, bool wanted);
  mlir::Block *newBlock() { return &function.getBody().emplaceBlock(); }
  void returnNone();
  /// Removes what is unused. Returns the values to pass after the leading arguments.
  llvm::SmallVector<mlir::Value> finish();

  mlir::ImplicitLocOpBuilder builder;
  mlir::func::FuncOp function;
  mlir::IRMapping copies;
  mlir::Value abandon;
  unsigned lanes = 1;

private:
  llvm::SmallVector<mlir::Value> captured;
};

} // namespace pvjit
