// Leaves native code.
#pragma once

#include "pvjit/Runtime/Helpers/Helpers.h"

namespace pvjit {

llvm::ArrayRef<HelperSymbol> exitHelpers();

} // namespace pvjit
