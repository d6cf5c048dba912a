// Which values differ between vector lanes, and which blocks the lanes reach together. The cost
// model asks this of a loop's body, and py-widen-lanes of the kernel that was made from it.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

/// How a value differs from each lane to the next: not at all, by one, by a fixed step, or anyhow.
enum class Shape : uint8_t { Uniform, Adjacent, Strided, Varying };

inline bool isAffine(Shape shape) { return shape == Shape::Adjacent || shape == Shape::Strided; }

class Divergence {
public:
  using Known = llvm::function_ref<std::optional<Shape>(mlir::Value, const Divergence &)>;

  /// All lanes start at the first of `blocks`, which are in reverse postorder and contain `loops`.
  /// `lane` is adjacent. `known`, if given, has the shapes of some results that their ops do not
  /// tell.
  Divergence(llvm::ArrayRef<mlir::Block *> blocks, llvm::ArrayRef<Loop> loops, mlir::Value lane,
             Known known = nullptr);

  Shape shapeOf(mlir::Value value) const { return shapes.lookup(value); }
  /// Lanes leave a loop at different times, so what is uniform inside it may vary outside.
  Shape shapeOf(mlir::OpOperand &use) const;
  /// Whether the use is outside a loop that defines the value.
  bool escapes(mlir::OpOperand &use) const;
  bool leavesDivergentLoop(mlir::Block *from, mlir::Block *to) const;
  bool branchDiverges(mlir::Block *block) const;

  /// The block whose mask this one has whenever it runs.
  mlir::Block *ownerOf(mlir::Block *block) const { return owners.lookup(block); }
  /// Whether it runs whenever its parent does.
  bool alwaysRuns(mlir::Block *block) const { return followers.contains(block); }
  /// Whether lanes may come to it by different edges, or at different times.
  bool blends(mlir::Block *block) const { return blending.contains(block); }
  /// The innermost, or null.
  const Loop *loopOf(mlir::Block *block) const { return innermost.lookup(block); }
  bool isHeader(mlir::Block *block) const {
    return loopOf(block) && loopOf(block)->header == block;
  }

  /// The blocks form a tree in which each comes after all its predecessors: the dominator tree,
  /// except that what follows a loop hangs from the loop's header, in `after`.
  struct Children {
    llvm::SmallVector<mlir::Block *> inside;
    llvm::SmallVector<mlir::Block *> after;
  };
  const Children &childrenOf(mlir::Block *block) const { return tree.find(block)->second; }

private:
  void addLoops(llvm::ArrayRef<Loop> loops, const Loop *parent);
  mlir::Block *findDominator(mlir::Block *block) const;
  void buildTree();
  bool allPathsMeetAt(mlir::Block *from, mlir::Block *block) const;
  void assignOwner(mlir::Block *block);
  Shape computeShape(mlir::Operation *op) const;
  bool propagate(Known known);

  llvm::SmallVector<mlir::Block *> order;
  llvm::DenseMap<mlir::Block *, size_t> ranks;
  llvm::DenseMap<mlir::Block *, mlir::Block *> dominators, owners;
  llvm::DenseMap<mlir::Block *, const Loop *> innermost;
  llvm::MapVector<const Loop *, const Loop *> parents;
  llvm::DenseMap<mlir::Block *, Children> tree;
  llvm::DenseMap<mlir::Value, Shape> shapes;
  /// For a block that every lane of an earlier one reaches, that one.
  llvm::DenseMap<mlir::Block *, mlir::Block *> followers;
  llvm::DenseSet<mlir::Block *> blending;
  llvm::DenseSet<const Loop *> divergentLoops;
};

} // namespace pvjit
