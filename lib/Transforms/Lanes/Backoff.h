// Keeps a kernel that often gives up from costing much. After each failure the loop runs by itself
// for twice as many iterations as the last time, even into its next runs, and each success wears
// that off.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

/// Arithmetic on positions, which cannot overflow. A result has the type of the first operand.
struct Counting {
  mlir::ImplicitLocOpBuilder builder;

  mlir::Value number(int64_t value);
  mlir::Value add(mlir::Value a, mlir::Value b);
  mlir::Value subtract(mlir::Value a, mlir::Value b);
  mlir::Value compare(Comparison kind, mlir::Value a, mlir::Value b);
  mlir::Value pick(Comparison better, mlir::Value a, mlir::Value b);
};

class Backoff {
public:
  /// With `forgives` one success wears it all off, for a kernel that is meant to fail now and then.
  Backoff(const Loop &loop, unsigned lanes, bool forgives);

  /// These two give the position at which to try the kernel next.
  mlir::Value onEntry(Counting &at, mlir::Value begin, mlir::Value end);
  mlir::Value onFailure(Counting &at, mlir::Value position, mlir::Value end);
  void onSuccess(Counting &at);

private:
  enum Word : uint8_t { Pause, Owed, WordCount };

  mlir::Value read(Counting &at, Word word);
  void write(Counting &at, Word word, mlir::Value value);
  mlir::Value pauseFrom(Counting &at, mlir::Value position, mlir::Value length, mlir::Value end);

  int64_t lanes;
  bool forgives;
  mlir::Value state;
};

} // namespace pvjit
