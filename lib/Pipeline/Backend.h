// LLVM's optimiser and code generator, for the CPU that this process runs on.
#pragma once

#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace pvjit {

void initialiseNativeTarget();

/// A machine goes back among the spares when its user is done, since it is slow to make and only
/// one thread may use it.
using Machine = std::shared_ptr<llvm::TargetMachine>;
llvm::Expected<Machine> hostMachine(bool optimises);
llvm::Error optimise(llvm::Module &module);
llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::CodeGenFileType type,
                                         bool isOptimised);

/// Brings in the definitions that the module uses, to be inlined.
llvm::Error linkPrimitives(llvm::Module &module, llvm::StringRef bitcode);

} // namespace pvjit
