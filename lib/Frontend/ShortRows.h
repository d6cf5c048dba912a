#pragma once

#include "pvjit/Dialect/Ops.h"
#include "pvjit/Frontend/Translation.h"

namespace pvjit::frontend {

/// Marks the loops that run along the short rows of the arguments, and the loads from those.
void noteShortRows(mlir::func::FuncOp function, const EntryPoint &entry);

} // namespace pvjit::frontend
