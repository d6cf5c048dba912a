#pragma once

#include "pvjit/Dialect/Ops.h"

#include "llvm/ADT/SetVector.h"

namespace pvjit {

/// An innermost `for` loop whose header ends by branching on py.has_next.
struct CountedLoop {
  mlir::Block *preheader;
  mlir::Block *header;
  py::HasNextOp test;
  /// In an order in which definitions come before their uses.
  llvm::SetVector<mlir::Block *> blocks;

  mlir::BlockArgument position() { return llvm::cast<mlir::BlockArgument>(test.getPosition()); }
  bool defines(mlir::Value value) const { return blocks.contains(value.getParentBlock()); }
  llvm::SmallVector<mlir::Operation *> operations() const;
  /// The blocks, and those that only they lead to and that use their values. Empty if some use is
  /// elsewhere, so that the loop cannot be cloned.
  llvm::SetVector<mlir::Block *> blocksWithTails() const;
};

std::vector<CountedLoop> findCountedLoops(mlir::func::FuncOp function);

} // namespace pvjit
