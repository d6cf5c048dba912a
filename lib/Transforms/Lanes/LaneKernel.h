// Writes a plan's kernel as scalar code for one lane. py-widen-lanes makes vectors of it.
#pragma once

#include "LaneCosts.h"
#include "LaneMemory.h"
#include "LaneRecurrences.h"
#include "LaneScratch.h"

namespace pvjit {

class LaneKernel {
public:
  /// `range` has covered the plan's checks. Its buffer has room for so many iterations.
  LaneKernel(LanePlan &plan, SafeRange &range, const LaneCosts &costs, unsigned iterations);

  /// Makes the kernel record one of the loop's values, and returns the word at which it does.
  unsigned record(mlir::Value value);
  /// Likewise for which of its `exits()` an inner loop took.
  unsigned recordExit(const Loop &inner);
  const LaneMemory &memory() const { return laneMemory; }
  /// After the last `record`. It gives the buffer its size.
  void finish(py::BufferOp buffer);
  mlir::func::FuncOp function() const { return kernel.function; }
  /// Those that follow the lane, the count, the first position and the buffer.
  mlir::ValueRange inputs() const { return captured; }
  /// Emits the call for `count` iterations, from the one that has these variables.
  mlir::Value call(mlir::ImplicitLocOpBuilder &caller, mlir::Value count,
                   mlir::ValueRange variables, py::BufferOp buffer);

private:
  mlir::Value linearAt(mlir::Value value, mlir::Value position);
  llvm::SmallVector<mlir::Value> indicesOf(const Access &access);
  mlir::Value loadEarly(const Access &load);
  void openCells();
  void checkAgainstCells(const Access &access);
  void commitCells();
  void copyAccess(const Access &access);
  void copyBlock(mlir::Block *block, mlir::Block *done);
  void recordIn(mlir::Value buffer, mlir::Value value, unsigned word);
  mlir::Value boolean(bool value);
  mlir::Value either(mlir::Value a, mlir::Value b);
  mlir::Value differs(mlir::ValueRange a, mlir::ValueRange b);

  LanePlan &plan;
  const Loop &loop;
  SafeRange &range;
  Kernel kernel;
  mlir::ImplicitLocOpBuilder &builder;
  mlir::Value lane, first, last, position, records, cells;
  llvm::SmallVector<std::pair<Access, mlir::Value>> earlyLoads;
  /// A block on each edge that leaves an inner loop.
  llvm::DenseMap<std::pair<mlir::Block *, unsigned>, mlir::Block *> exitEdges;
  llvm::DenseMap<mlir::Value, unsigned> words;
  /// Additions that the kernel gives up too soon to overflow.
  llvm::DenseSet<mlir::Operation *> tallies;
  llvm::SmallVector<mlir::Value> captured;
  LaneRecurrences recurrences{plan, kernel};
  LaneScratch scratch{plan, kernel};
  unsigned wordCount = 0;
  LaneMemory laneMemory{plan, wordCount};
};

} // namespace pvjit
