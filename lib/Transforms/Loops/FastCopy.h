// A second copy of a counted loop, with no polls and fewer checks.
//
// Choosing one copy for the whole loop would lose a stencil to its border, and a long loop to the
// need to poll. So the checked loop stays in charge, and hands the copy iterations that are safe. A
// failure is always found by a checked iteration, at the same element as in CPython.
#pragma once

#include "Tallies.h"
#include "pvjit/Analysis/Borders.h"

namespace pvjit {

class FastCopy {
public:
  /// `region` is the loop with its tails. `range` covers `checks`, and this finishes it.
  FastCopy(const Loop &loop, const Blocks &region, llvm::ArrayRef<mlir::Operation *> checks,
           Slopes &slopes, SafeRange &range);

  /// Puts the plain values in place of the clamps and remainders. The range has to exclude them.
  void dropBorders(const Borders &borders);
  /// Before each checked iteration the copy may run up to `strip` safe ones.
  /// The checks may include the additions of `tallies`.
  void enterInStrips(mlir::Value strip, const Tallies *tallies = nullptr);
  /// The copy runs from the start for as long as no other code can have run, and then never again.
  void enterOnce();
  /// For other code to enter, with safe iterations up to `last`. Returns the copy's header. When it
  /// is done it passes the variables and `extra` to `next`.
  mlir::Block *leadTo(mlir::Value last, mlir::Block *next, mlir::ValueRange extra);

private:
  mlir::Value isSafe(mlir::Value position);
  /// Hands the loop's variables back to the checked loop at `last`.
  mlir::cf::CondBranchOp leaveAt(mlir::Value last);

  const Loop &loop;
  mlir::ImplicitLocOpBuilder builder;
  mlir::IRMapping copies;
  mlir::Block *header;
  mlir::Value begin;
  mlir::Value end;
};

} // namespace pvjit
