// The functions that generated code calls.
#pragma once

#include "pvjit/Pipeline/Loader.h"

namespace pvjit {

llvm::ArrayRef<HelperSymbol> mathHelpers();
llvm::ArrayRef<HelperSymbol> valueHelpers();
llvm::ArrayRef<HelperSymbol> arrayHelpers();
llvm::ArrayRef<HelperSymbol> scratchHelpers();
llvm::ArrayRef<HelperSymbol> laneHelpers();
llvm::ArrayRef<HelperSymbol> threadHelpers();
llvm::ArrayRef<HelperSymbol> routineHelpers();

} // namespace pvjit
