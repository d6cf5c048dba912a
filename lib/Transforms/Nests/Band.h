// A chain of counted loops that carry no variables, as the statements that they repeat: the body of
// the innermost, and whatever comes before and after each inner loop.
#pragma once

#include "pvjit/Analysis/Dependences.h"

namespace pvjit {

struct Statement {
  /// How many of the band's loops are around it.
  unsigned depth;
  /// Only the body's have branches.
  Blocks blocks;
  std::vector<Access> accesses;
  /// Whether it does more than compute values for others.
  bool hasEffect = false;
};

struct Band {
  /// Why there is none, or "".
  llvm::StringRef find(const Loop &outermost);

  const Statement &body() const { return statements[loops.size() - 1]; }
  /// Whether another statement needs the value, and so has to compute it again.
  static bool isNeededElsewhere(mlir::Value value, const Statement &own);

  llvm::SmallVector<const Loop *> loops;
  /// In the order of the source.
  std::vector<Statement> statements;
};

} // namespace pvjit
