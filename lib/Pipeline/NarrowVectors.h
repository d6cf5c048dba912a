#pragma once

#include "llvm/IR/PassManager.h"

namespace pvjit {

/// Does arithmetic on vectors of small integers, such as sums of pixels, in 16 or 32 bits.
/// A Python int has 64, and LLVM narrows only expressions whose every use is truncated.
struct NarrowVectors : llvm::PassInfoMixin<NarrowVectors> {
  static llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &);
};

} // namespace pvjit
