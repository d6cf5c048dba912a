// From the py dialect to upstream dialects, and from those to the LLVM dialect.
#pragma once

#include "pvjit/ABI/Native.h"

#include "mlir/Pass/Pass.h"

namespace pvjit {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "pvjit/Conversion/Passes.h.inc"

/// Appends to `sites` what the runtime must know of each place that calls it.
std::unique_ptr<mlir::Pass> createLowerPy(const Target &target, std::vector<Site> &sites);

/// On a load or store of a lane's own memory, which inactive lanes may touch too.
constexpr llvm::StringLiteral privateAttribute = "py.private";
/// On the comparison of a counted loop's position with its length.
constexpr llvm::StringLiteral countsAttribute = "py.counts";
/// A call that py-widen-lanes replaces with the number of lanes in the mask.
constexpr llvm::StringLiteral busyLanesSymbol = "lanes.busy";
/// Whether it is one of the functions of libm that lanes have vector code for.
inline bool hasVectorCode(llvm::StringRef symbol) {
  return symbol.consume_front(libmPrefix) &&
         llvm::is_contained({"sin", "cos", "exp", "log"}, symbol);
}
/// On an LLVM function whose status flags are read, and in which no vector may have a spare lane.
constexpr llvm::StringLiteral noSpareLanesAttribute = "pvjit-no-spare-lanes";

} // namespace pvjit
