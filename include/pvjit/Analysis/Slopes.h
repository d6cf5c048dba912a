// How values change from one iteration of a counted loop to the next.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

/// `Up` and `Down` are by one, and `Linear` by any fixed amount.
enum class Slope : uint8_t { Flat, Up, Down, Linear, Unknown };

/// What it says of a checked op holds only in the iterations for which SafeRange covers that op.
class Slopes {
public:
  explicit Slopes(const Loop &loop) : loop(loop) {}

  Slope of(mlir::Value value);
  bool isInvariant(mlir::Value value) { return of(value) == Slope::Flat; }
  bool stepsByOne(mlir::Value value) { return of(value) == Slope::Up || of(value) == Slope::Down; }
  bool isKnown(mlir::Value value) { return of(value) != Slope::Unknown; }
  bool areKnown(mlir::ValueRange values) {
    return llvm::all_of(values, [&](mlir::Value value) { return isKnown(value); });
  }

private:
  Slope compute(mlir::Operation *op);

  const Loop &loop;
  llvm::DenseMap<mlir::Value, Slope> known;
};

/// Whether it is an int that fits in 64 signed bits.
bool isWord(mlir::Value value);
/// Whether a conversion gives the integer that it is given.
bool keepsInteger(py::ConvertOp convert);
/// Whether two values are computed alike from the same things, and so are equal.
bool isSameExpression(mlir::Value a, mlir::Value b);
/// The same, if the two values in `alike` are taken to be equal.
bool isSameGiven(mlir::Value a, mlir::Value b, std::pair<mlir::Value, mlir::Value> alike);

} // namespace pvjit
