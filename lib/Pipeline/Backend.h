// LLVM's optimiser and code generator, for the CPU that this process runs on.
#pragma once

#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace pvjit {

void initialiseNativeTarget();
/// Sets the module's target even if it does not optimise.
llvm::Error optimise(llvm::Module &module, bool runsPasses);
llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::CodeGenFileType type);

} // namespace pvjit
