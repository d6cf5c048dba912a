// Which values of a kernel differ between lanes, and which blocks the lanes reach together.
#pragma once

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Dominance.h"

namespace pvjit::lanes {

/// `Affine` is a first value and a fixed step from each lane to the next.
enum class Shape : uint8_t { Uniform, Affine, Varying };

/// A kernel's arguments after the context and the depth.
constexpr unsigned laneArgument = 2, countArgument = 3;

class Divergence {
public:
  /// First gives each loop a single back edge.
  explicit Divergence(mlir::LLVM::LLVMFuncOp kernel);

  Shape shapeOf(mlir::Value value) const { return shapes.lookup(value); }
  /// Lanes leave a loop at different times, so what is uniform inside it may vary outside.
  Shape shapeOf(mlir::OpOperand &use) const;
  bool escapes(mlir::OpOperand &use) const;
  bool leavesDivergentLoop(mlir::Block *from, mlir::Block *to) const;
  bool branchDiverges(mlir::Block *block) const;
  /// The block whose mask this one has whenever it runs.
  mlir::Block *ownerOf(mlir::Block *block) const { return owners.lookup(block); }
  /// Whether it runs whenever its parent does.
  bool alwaysRuns(mlir::Block *block) const { return followers.contains(block); }
  /// Whether lanes may come to it by different edges, or at different times.
  bool blends(mlir::Block *block) const { return blending.contains(block); }
  mlir::CFGLoop *loopOf(mlir::Block *block) const { return loops->getLoopFor(block); }
  bool isHeader(mlir::Block *block) const { return loops->isLoopHeader(block); }

  /// The blocks as a tree in which each comes after all its predecessors: the dominator tree,
  /// except that what follows a loop hangs from its header's `after`.
  struct Children {
    llvm::SmallVector<mlir::Block *> inside;
    llvm::SmallVector<mlir::Block *> after;
  };
  llvm::DenseMap<mlir::Block *, Children> tree;
  llvm::SmallVector<mlir::Block *> order;

private:
  void buildTree();
  bool allPathsMeetAt(mlir::Block *from, mlir::Block *block) const;

  void assignOwner(mlir::Block *block);
  Shape computeShape(mlir::Operation *op) const;
  bool propagate();

  mlir::LLVM::LLVMFuncOp kernel;
  std::optional<mlir::DominanceInfo> dominance;
  std::optional<mlir::CFGLoopInfo> loops;
  llvm::DenseMap<mlir::Value, Shape> shapes;
  llvm::DenseMap<mlir::Block *, mlir::Block *> owners;
  /// For a block that every lane of an earlier one reaches, that one.
  llvm::DenseMap<mlir::Block *, mlir::Block *> followers;
  llvm::DenseSet<mlir::Block *> blending;
  llvm::DenseSet<mlir::CFGLoop *> divergentLoops;
};

} // namespace pvjit::lanes
