// From the py dialect to upstream dialects, and from those to the LLVM dialect.
#pragma once

#include "pvjit/ABI/Native.h"

#include "mlir/Pass/Pass.h"

namespace pvjit {

/// Appends to `sites`, if given, what the runtime must know of each place that calls it.
std::unique_ptr<mlir::Pass> createLowerPyPass(const Target &target = {},
                                              std::vector<Site> *sites = nullptr);
std::unique_ptr<mlir::Pass> createWidenLanesPass(const Target &target = {});
std::unique_ptr<mlir::Pass> createFinishLoweringPass();
std::unique_ptr<mlir::Pass> createDescribeLinesPass();

/// On a load or store of a lane's own memory, which inactive lanes may touch too.
constexpr llvm::StringLiteral privateAttribute = "py.private";
/// On the comparison of a counted loop's position with its length.
constexpr llvm::StringLiteral countsAttribute = "py.counts";
/// On an LLVM function whose status flags are read, and in which no vector may have a spare lane.
constexpr llvm::StringLiteral noSpareLanesAttribute = "pvjit-no-spare-lanes";

} // namespace pvjit
