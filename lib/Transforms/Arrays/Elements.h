// The expressions between py.element and the ops that run over all elements.
#pragma once

#include "pvjit/Dialect/TypeRules.h"

#include "llvm/ADT/SetVector.h"

namespace pvjit {

inline bool runsOverElements(mlir::Operation *op) {
  return llvm::isa<py::CollectOp, py::AssignOp, py::ReduceOp>(op);
}

struct ElementExpression {
  explicit ElementExpression(mlir::Value value);

  bool hasUfunc() const { return llvm::any_of(operations, llvm::IsaPred<py::UfuncOp>); }
  /// Whether NumPy would warn of one of its operations, for some elements.
  bool mayWarn() const;

  /// Those that depend on an element, each after its operands.
  llvm::SetVector<mlir::Operation *> operations;
  llvm::SetVector<mlir::Value> arrays;
  /// Their operands that are the same for all elements.
  llvm::SetVector<mlir::Value> scalars;

private:
  bool visit(mlir::Value value);

  llvm::DenseSet<mlir::Value> seen;
};

/// Whether an exit cannot go back to before it.
bool isEffect(mlir::Operation *op);

/// Makes an op exit to an earlier state, from which no effect separates it.
void restartFrom(mlir::Operation *op, py::StateOp earlier);

} // namespace pvjit
