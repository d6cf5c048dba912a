// A band in MLIR's affine dialect, for its dependence analysis and its loop transformations.
//
// Only the loops and the subscripts are raised. Each statement is one op that is given the loops'
// variables, so a body may branch and call as it likes, and is copied whole on the way back.
#pragma once

#include "Band.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"

namespace pvjit {

/// From an access to a later one that meets its element: the least distance along each loop.
struct Dependence {
  llvm::SmallVector<std::optional<int64_t>> least;
  /// Whether the next iteration of the innermost loop reads a float that this one writes.
  bool isChain = false;
};

class AffineNest {
public:
  explicit AffineNest(const Band &band);

  /// Why it cannot be raised, or its statements not be given loops of their own, or "".
  llvm::StringRef raise();
  /// A copy of the loops around one statement, with nothing else in them.
  mlir::Block &isolate(size_t statement);
  /// The `start` of an inner loop whose variable is the item of its range. Else it is the position.
  mlir::Value startOf(unsigned loop) const;
  static bool isStatement(mlir::Operation *op);

  const Band &band;
  /// What the arguments of each block stand for.
  llvm::SmallVector<mlir::Value> symbols;
  /// Among the body's own accesses.
  std::vector<Dependence> dependences;
  /// Whether no loop's bounds depend on another's variable.
  bool isRectangular = true;

private:
  struct Raised {
    Access access;
    size_t statement;
    mlir::Operation *op = nullptr;
    unsigned array = 0;
  };

  mlir::AffineExpr symbolFor(mlir::Value value);
  /// Null if it is not affine. A bound has no products, so that it cannot overflow.
  mlir::AffineExpr expressionOf(mlir::Value value, bool isBound, unsigned depthLeft = 6);
  mlir::AffineExpr positionOf(unsigned loop);
  bool findBounds();
  bool sortArrays();
  void build();
  mlir::Operation *buildAccess(mlir::OpBuilder builder, const Raised &raised,
                               llvm::ArrayRef<mlir::AffineExpr> subscripts,
                               llvm::SmallVector<mlir::Value> variables, mlir::Value array);
  bool analyse(const Raised &from, const Raised &to);

  /// Its own, so that no other compilation pays for loading the dialect.
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  Slopes slopes;
  llvm::SmallVector<std::pair<mlir::AffineExpr, mlir::AffineExpr>> bounds;
  std::vector<Raised> accesses;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp whole;
};

/// The loops from the first in the block inwards, as long as each starts with the next.
llvm::SmallVector<mlir::affine::AffineForOp> loopsOf(mlir::Block &block);

} // namespace pvjit
