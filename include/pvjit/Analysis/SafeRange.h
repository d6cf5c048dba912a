// Works out, before a loop, the iterations in which its checks cannot fail.
#pragma once

#include "pvjit/Analysis/Slopes.h"

namespace pvjit {

mlir::Value both(mlir::ImplicitLocOpBuilder &builder, mlir::Value a, mlir::Value b);

class SafeRange {
public:
  /// Emits its tests before `place`, or at the end of the preheader. The loop's length must be
  /// invariant.
  SafeRange(const Loop &loop, Slopes &slopes, mlir::Operation *place = nullptr);

  static bool canCover(mlir::Operation *op, Slopes &slopes);
  /// Narrows the range so that such an op cannot exit in it.
  void cover(mlir::Operation *op);
  /// Takes so many iterations off one end of the range, if that is more than none.
  void shorten(mlir::Value count, bool atEnd);
  /// Makes the range empty unless the condition holds.
  void require(mlir::Value condition);
  /// The first safe position and the one after the last. Call it once, after the last `cover`.
  std::pair<mlir::Value, mlir::Value> finish();

  /// An invariant value, computed before the loop.
  mlir::Value hoisted(mlir::Value value) { return evaluate(value, atFirst); }
  /// A value whose slope is known, at the first and last position of the range as it is so far.
  std::pair<mlir::Value, mlir::Value> atEnds(mlir::Value value);

  /// By how much such a value changes from one iteration to the next.
  mlir::Value stepOf(mlir::Value value);

  // Arithmetic before the loop. An overflow makes the range empty.
  mlir::Value constant(int64_t value) { return py::createInt(builder, value); }
  mlir::Value binary(BinaryKind kind, mlir::Value lhs, mlir::Value rhs);
  mlir::Value convert(mlir::Value value, mlir::Type type);
  mlir::Value toInt64(mlir::Value value);
  mlir::Value compare(Comparison kind, mlir::Value lhs, mlir::Value rhs);
  /// Of two int64s.
  mlir::Value pick(Comparison better, mlir::Value candidate, mlir::Value best);

  mlir::ImplicitLocOpBuilder builder;

private:
  /// Repeats the computation of `value` in the dry run, for the position that `at` stands for.
  mlir::Value evaluate(mlir::Value value, mlir::IRMapping &at);
  mlir::IRMapping standingAt(mlir::Value position);
  void coverIndex(py::IndexOp index);

  const Loop &loop;
  Slopes &slopes;
  mlir::Value dryRun;
  mlir::Value begin;
  mlir::Value end;
  mlir::IRMapping atFirst;
  mlir::IRMapping atLast;
};

} // namespace pvjit
