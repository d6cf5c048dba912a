// Reductions of an array, over one axis or all.
#pragma once

#include "Elementwise.h"

namespace pvjit::frontend {

struct Reducer {
  Emitter &emitter;
  Value array;
  std::optional<unsigned> axis = std::nullopt;
  bool keepsAxis = false;

  bool hasFloats() const { return frontend::hasFloats(array); }
  /// How many elements go into each result.
  Value count() const;
  /// These give null if NumPy has to be called.
  Value reduce(Reduction kind, DType dtype) const;
  /// A sum or a product, in the dtype that NumPy takes by default.
  Value accumulate(Reduction kind) const { return reduce(kind, accumulatorFor(dtypeOf(array))); }
  Value mean(Value divisor) const;

  static DType accumulatorFor(DType dtype) {
    Category category = infoOf(dtype).category;
    return category >= Category::Float      ? dtype
           : category == Category::Unsigned ? DType::UInt64
                                            : DType::Int64;
  }
};

/// Applies it to a scalar, or to each element. Null stays null.
Value onEach(Emitter &emitter, Value value, llvm::function_ref<Value(Value)> function);
Value squareRootOfEach(Emitter &emitter, Value value);
/// Of floats.
Value replaceNan(Emitter &emitter, Value array, double standIn);

} // namespace pvjit::frontend
