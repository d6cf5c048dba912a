#pragma once

#include "llvm/IR/PassManager.h"

namespace pvjit {

/// LLVM's SLP vectoriser, for the functions in which it is safe and can gain.
struct SelectiveSlp : llvm::PassInfoMixin<SelectiveSlp> {
  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses);
};

} // namespace pvjit
