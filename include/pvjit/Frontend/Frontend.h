// Bytecode to typed py ops.
#pragma once

#include "pvjit/Frontend/Host.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include "pvjit/Frontend/Translation.h"

namespace pvjit {

/// Builds a module whose function `entry` runs the host's root function from `entry`.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>> translate(mlir::MLIRContext &context, Host &host,
                                                            const Policy &policy,
                                                            const EntryPoint &entry,
                                                            Findings &findings);

} // namespace pvjit
