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

struct LoopSettings {
  unsigned vectorBytes = 32;
  /// As in Testing.
  bool eager = false;
  /// For the run of py-parallelise-loops that takes the loops which the first put off.
  bool isLate = false;
};

std::unique_ptr<mlir::Pass> createRemoveDeadCodePass();
std::unique_ptr<mlir::Pass> createSettleProbesPass(bool isDraft);
std::unique_ptr<mlir::Pass> createInjectFaultPass(llvm::StringRef fault = "");
std::unique_ptr<mlir::Pass> createFuseArraysPass();
std::unique_ptr<mlir::Pass> createOutlineStagesPass();
std::unique_ptr<mlir::Pass> createUnrollLoopsPass();
std::unique_ptr<mlir::Pass> createParalleliseLoopsPass(const LoopSettings &settings = {});
std::unique_ptr<mlir::Pass> createTabulateCallsPass();
std::unique_ptr<mlir::Pass> createVectoriseLoopsPass(const LoopSettings &settings = {});
std::unique_ptr<mlir::Pass> createForceExitsPass();
std::unique_ptr<mlir::Pass> createVersionNestsPass();
std::unique_ptr<mlir::Pass> createFuseLoopsPass();
std::unique_ptr<mlir::Pass> createInterchangeLoopsPass();
std::unique_ptr<mlir::Pass> createVersionLoopsPass();
std::unique_ptr<mlir::Pass> createSinkSquaresPass();
std::unique_ptr<mlir::Pass> createPrepareDivisorsPass();
std::unique_ptr<mlir::Pass> createInsertReferenceCountsPass();
std::unique_ptr<mlir::Pass> createCancelReferenceCountsPass();
std::unique_ptr<mlir::Pass> createDetachLoopsPass();

} // namespace pvjit
