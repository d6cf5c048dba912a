// The way through an innermost loop on which no variable changes and the loop goes on. Most
// iterations of a search, or of a loop that looks for an extreme, take it. A kernel has only that
// way, and gives up a block in which some lane leaves it.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

class UsualPath {
public:
  /// Nothing if there is none, or a variable is a running total and so changes often.
  static std::optional<UsualPath> of(const Loop &loop);

  bool isLeftBy(mlir::Block *from, unsigned side) const;

  /// In the loop's order.
  Blocks blocks;
  /// The condition that each of these has on the way.
  llvm::MapVector<mlir::Operation *, bool> selections;
  /// Variables that are only ever set to constants, as flags are. That is a change only if the
  /// value differs, so the kernel has to compare them.
  llvm::SmallVector<mlir::BlockArgument> flags;

private:
  explicit UsualPath(const Loop &loop) : loop(&loop) {}

  bool mayBe(mlir::Value value, mlir::Value variable);
  void require(mlir::BlockArgument merged, mlir::Value variable);
  void require(mlir::Value value, mlir::Value variable);
  void findBlocks();

  const Loop *loop;
  /// The edges on which a variable would change.
  llvm::DenseSet<std::pair<mlir::Block *, unsigned>> changing;
  llvm::DenseMap<std::pair<mlir::Value, mlir::Value>, bool> possible;
  llvm::DenseSet<mlir::Value> required;
  bool isContradicted = false;
};

} // namespace pvjit
