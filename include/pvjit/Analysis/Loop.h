// The loops of a function, as a tree.
#pragma once

#include "pvjit/Dialect/TypeRules.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace pvjit {

using Blocks = llvm::SetVector<mlir::Block *>;

/// On the test of a counted loop: the length that it had when it was compiled.
constexpr llvm::StringLiteral expectedLengthAttribute = "py.expected_length";
/// On the branch out of a loop that has only what a counted copy or the threads leave.
constexpr llvm::StringLiteral leftOverAttribute = "py.left_over";

struct Loop {
  mlir::Block *preheader;
  mlir::Block *header;
  /// Null unless it is a counted loop, whose header ends by branching on this.
  py::HasNextOp test;
  /// Those of inner loops too, in an order in which definitions come before their uses.
  Blocks blocks;
  /// Those that an iteration of this loop, or of an inner one, may skip.
  llvm::DenseSet<mlir::Block *> conditional;
  std::vector<Loop> inner;

  mlir::BlockArgument position() const {
    return llvm::cast<mlir::BlockArgument>(py::HasNextOp(test).getPosition());
  }
  mlir::Value length() const { return py::HasNextOp(test).getLength(); }
  mlir::Block *body() const { return header->getSuccessor(0); }
  bool defines(mlir::Value value) const { return blocks.contains(value.getParentBlock()); }
  /// The loop directly inside this one that has the block, or null.
  const Loop *innerLoopOf(mlir::Block *block) const;
  llvm::SmallVector<mlir::Operation *> operations() const;
  /// The edges that leave it other than for a py.exit, each as a block and a successor's number.
  llvm::SmallVector<std::pair<mlir::Block *, unsigned>> exits() const;
  /// The blocks, and those that only they lead to and that use their values. Empty if some use is
  /// elsewhere, so that the loop cannot be cloned.
  Blocks blocksWithTails() const;
  /// Why its iterations cannot run in any order whatever they read and write, or "".
  llvm::StringRef whyOrdered() const;
  /// Whether it is counted from 0, as it need not be after an exit.
  bool startsAtZero() const;
  /// Whether it is counted from 0, and can neither poll, exit nor end early.
  bool alwaysRunsWhole() const;
  /// For the cost model alone, unless it is a constant.
  std::optional<int64_t> expectedLength() const;
  bool isLeftOver() const;
  bool carriesFloat() const;
  /// Whether the order of its iterations decides which of them last remembers a variable.
  bool remembersSometimes() const;
  /// Says something about it in `explain`.
  void remark(const llvm::Twine &text) const;
};

/// The outermost loops.
std::vector<Loop> findLoops(mlir::FunctionOpInterface function);
/// Visits inner loops first.
void forEachLoop(llvm::ArrayRef<Loop> loops, llvm::function_ref<void(const Loop &)> visit);

/// Whether every path from the block ends in a py.exit without branching.
bool leadsToExit(mlir::Block *block);
/// The values that branches pass to a block's argument.
llvm::SmallVector<mlir::Value> incomingValues(mlir::BlockArgument argument);
/// Makes a block that ends in a choice always take one side.
void takeSide(mlir::Block *block, unsigned side);
/// Sends the edges from inside a loop to its header somewhere else.
void redirectBackEdges(const Loop &loop, mlir::Block *target);
/// A new block before `like`, with arguments of the same types. The builder is left in it.
mlir::Block *createBlockLike(mlir::OpBuilder &builder, mlir::Block *like);
/// The blocks from `first` up to `end`, or nothing if there is a choice or a join on the way.
std::optional<llvm::SmallVector<mlir::Block *>> straightPath(mlir::Block *first, mlir::Block *end);
/// Copies the blocks to just before `next`.
void cloneBlocks(const Blocks &blocks, mlir::Block *next, mlir::IRMapping &copies);

} // namespace pvjit
