#pragma once

#include "pvjit/Dialect/Ops.h"
#include "pvjit/Frontend/Translation.h"

namespace pvjit::frontend {

/// Tells the cost model which loops run along the short rows of the arguments.
void noteShortRows(mlir::func::FuncOp function, const EntryPoint &entry);

} // namespace pvjit::frontend
