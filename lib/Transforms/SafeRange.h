// Works out, before a loop, the iterations in which its checks cannot fail.
#pragma once

#include "CountedLoop.h"

#include "mlir/IR/IRMapping.h"

namespace pvjit {

class SafeRange {
public:
  /// Emits its tests at the end of the preheader.
  explicit SafeRange(CountedLoop &loop);

  /// Whether the loop's length could be worked out before it.
  bool isValid() const { return bool(end); }
  /// Narrows the range so that `op` cannot exit in it, if it can tell how.
  bool cover(mlir::Operation *op);
  /// The first safe position and the one after the last. Call it once, after the last `cover`.
  std::pair<mlir::Value, mlir::Value> finish();

  /// The value computed before the loop, or null if it has not been.
  mlir::Value hoisted(mlir::Value value) const { return atFirst.lookupOrNull(value); }
  bool isInvariant(mlir::Value value) { return slopeOf(value) == Slope::Flat; }

private:
  /// How a value changes from one iteration to the next.
  enum class Slope : uint8_t { Flat, Up, Down, Linear, Unknown };

  Slope slopeOf(mlir::Value value);
  Slope computeSlope(mlir::Operation *op);
  /// Repeats the computation of `value` in the trial, for the position that `at` stands for.
  mlir::Value evaluate(mlir::Value value, mlir::IRMapping &at);
  bool coverIndex(py::IndexOp index);
  void require(mlir::Value condition);
  mlir::Value constant(int64_t value);
  mlir::Value subtract(mlir::Value lhs, mlir::Value rhs);
  mlir::Value toInt64(mlir::Value value);
  mlir::Value pick(Comparison better, mlir::Value candidate, mlir::Value best);

  CountedLoop &loop;
  mlir::ImplicitLocOpBuilder builder;
  mlir::Value trial;
  mlir::Value begin;
  mlir::Value end;
  mlir::IRMapping atFirst;
  mlir::IRMapping atLast;
  llvm::DenseMap<mlir::Value, Slope> slopes;
};

} // namespace pvjit
