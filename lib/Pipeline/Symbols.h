// Shows native code to perf and gdb under its Python names.
#pragma once

#include "pvjit/Pipeline/Loader.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
namespace orc {
class LLJIT;
} // namespace orc
} // namespace llvm

namespace pvjit {

/// Names each function after the Python function in its line table.
void nameSymbols(llvm::Module &module);
llvm::Error publishSymbols(llvm::orc::LLJIT &jit);

} // namespace pvjit
