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
llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::CodeGenFileType type,
                                         bool isOptimised);

/// Brings in the definitions that the module uses, to be inlined.
llvm::Error linkPrimitives(llvm::Module &module, llvm::StringRef bitcode);

} // namespace pvjit
