#pragma once

#include "llvm/IR/PassManager.h"

namespace pvjit {

/// Branches around the retain or release of a pointer that is often null, as a tuple's object is
/// after a loop's first iteration. Only hot code inlines those calls, and each spills every float.
struct SkipNullCounts : llvm::PassInfoMixin<SkipNullCounts> {
  static llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &);
};

} // namespace pvjit
