// LLVM's optimiser and code generator, for the CPU that this process runs on.
#pragma once

#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace pvjit {

void initialiseNativeTarget();
llvm::Error optimise(llvm::Module &module);
llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::CodeGenFileType type);

} // namespace pvjit
