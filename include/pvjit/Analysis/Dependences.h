// Which of a loop's loads and stores can reach the same element.
#pragma once

#include "pvjit/Analysis/PrivateArrays.h"
#include "pvjit/Analysis/SafeRange.h"

namespace pvjit {

struct Access {
  mlir::Operation *op;
  mlir::Value array;
  mlir::ValueRange indices;

  /// Nothing unless it is a load or a store.
  static std::optional<Access> of(mlir::Operation *op);
  bool isStore() const { return llvm::isa<py::StoreOp>(op); }
  bool hasSameElementAs(const Access &other) const;
};

/// By how much the second index exceeds the first, if they differ only by constants.
std::optional<int64_t> distanceBetween(mlir::Value first, mlir::Value second);

/// Its answers may rest on tests before the loop, which `require` then emits.
class Dependences {
public:
  /// It leaves out the accesses to `ignored`.
  Dependences(const Loop &loop, Slopes &slopes, const PrivateArrays *ignored = nullptr);

  enum class Relation : uint8_t { Apart, SameArray, Unknown };
  /// `SameArray` means that different indices are different memory.
  Relation relate(const Access &a, const Access &b);
  /// For accesses to the same array: an axis on which both have one index, another in each
  /// iteration.
  std::optional<unsigned> privateAxis(const Access &a, const Access &b);
  /// For accesses to the same array: whether one is sure to follow a few iterations behind the
  /// other.
  bool areNeighbours(const Access &a, const Access &b);
  void require(SafeRange &range);
  /// Whether any answer so far rests on a test.
  bool needsTests() const { return !apart.empty() || !changing.empty(); }

  /// In the order of the loop's blocks.
  std::vector<Access> accesses;

private:
  Slopes &slopes;
  llvm::SetVector<std::pair<mlir::Value, mlir::Value>> apart;
  llvm::SetVector<mlir::Value> changing;
};

} // namespace pvjit
