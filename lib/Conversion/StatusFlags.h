// Makes a stage leave the floating-point status flags that NumPy's loops would.
#pragma once

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace pvjit::lowering {

/// The function is a loop that has been lowered to arith and math, and has one return.
void preserveStatusFlags(mlir::LLVM::LLVMFuncOp stage);

} // namespace pvjit::lowering
