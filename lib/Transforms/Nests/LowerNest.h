// Writes affine loops as a control-flow graph, with copies of a band's statements in them.
#pragma once

#include "AffineNest.h"

namespace pvjit {

/// The nests run in place of the band, each with the statement of that number. The band is a fast
/// copy, so its checked loop can take over if the bounds are too large to compute with.
void lowerNests(const AffineNest &source, llvm::ArrayRef<std::pair<size_t, mlir::Block *>> nests);

} // namespace pvjit
