// What part of a loop's body can run for many iterations at once.
//
// If the iterations are independent the kernel does the whole body, and holds its stores back until
// every check has passed. Otherwise it computes what depends on neither the loop's variables nor
// its stores, and a scalar pass does the rest in order. Each value sees the same operations either
// way. Recurrences and UsualPath say how a kernel can take in some variables too.
#pragma once

#include "LaneRows.h"
#include "Recurrences.h"
#include "UsualPath.h"
#include "pvjit/Analysis/Borders.h"

namespace pvjit {

/// An element that each lane keeps to itself until the end of the block.
struct Cell {
  Access element;
  bool isRead = false;
};

class LanePlan {
public:
  enum class Form : uint8_t {
    /// Whole if it can be.
    Plain,
    WithScalarPass,
    /// With `recurrences`, and a scalar pass.
    AfterRecurrences,
    /// With `usualPath`. It is of use only if it is whole.
    UsualPath,
  };

  explicit LanePlan(const Loop &loop, Form form = Form::Plain);
  LanePlan(const LanePlan &) = delete;
  LanePlan &operator=(const LanePlan &) = delete;

  bool isWhole() const { return whyNotWhole.empty(); }
  bool hasLanes(mlir::Operation *op) const {
    return blocks.contains(op->getBlock()) && !scalarOps.contains(op);
  }
  bool hasLanes(mlir::Value value) const;
  /// The number of the cell that a load or store uses.
  std::optional<size_t> cellOf(const Access &access) const;
  bool isOnlyUseOfCell(const Access &access) const;
  std::optional<size_t> rowOf(const Access &access) const;
  /// False if the scalar pass would need a private array, or its size differs between lanes.
  bool keepsPrivateArraysInLanes();

  const Loop &loop;
  Slopes slopes;
  PrivateArrays privateArrays;
  Borders borders;
  std::optional<Dependences> dependences;
  llvm::SetVector<mlir::Operation *> coveredChecks;
  /// Why it needs a scalar pass, or "".
  llvm::StringRef whyNotWhole;
  /// The blocks that the kernel has.
  Blocks blocks;
  Recurrences recurrences;
  std::optional<UsualPath> usualPath;
  std::vector<Cell> cells;
  std::vector<LaneRow> rows;

private:
  llvm::StringRef planWhole();
  llvm::StringRef findCells();
  void addRows(bool ofStores);
  bool isUnchanged(const Access &load);
  void divide(const llvm::DenseSet<mlir::Operation *> &excluded);
  bool divideOnce(llvm::DenseSet<mlir::Block *> &scalarBlocks);
  bool needsScalarPass(const Blocks &part) const;
  /// Those that come by the edges that the kernel takes.
  llvm::SmallVector<mlir::Value> arrivingValues(mlir::BlockArgument argument) const;

  llvm::DenseSet<mlir::Operation *> scalarOps;
  llvm::DenseSet<mlir::Value> scalarArguments;
};

} // namespace pvjit
