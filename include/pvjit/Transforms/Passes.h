#pragma once

#include "mlir/Pass/Pass.h"

#include <memory>

namespace pvjit {

/// On a py.binary that divides by the same integer many times.
constexpr llvm::StringLiteral invariantDivisorAttribute = "py.invariant_divisor";

/// On a kernel for lanes: it gives up if on average fewer than so many are busy in its loops.
constexpr llvm::StringLiteral busyLanesAttribute = "py.busy_lanes";

/// On a py.buffer whose floats are all NaN each time that the op is reached.
constexpr llvm::StringLiteral startsAsNanAttribute = "py.starts_as_nan";

/// On the test of a cheap inner loop. It is given to threads only after its nest has been
/// versioned, which the test of its length would prevent.
constexpr llvm::StringLiteral threadsLaterAttribute = "py.threads_later";

/// On a load or store of a lane's own part of a scratch array.
constexpr llvm::StringLiteral inScratchAttribute = "py.in_scratch";

void removeDeadCode(mlir::func::FuncOp function);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pvjit/Transforms/Passes.h.inc"

} // namespace pvjit
