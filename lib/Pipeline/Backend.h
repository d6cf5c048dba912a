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

/// Brings in the definitions that the module uses, to be inlined.
llvm::Error linkPrimitives(llvm::Module &module, llvm::StringRef bitcode);

} // namespace pvjit
