// The passes on the py dialect, in their order.
#pragma once

#include "pvjit/Pipeline/Compiler.h"

#include "mlir/Pass/PassManager.h"

namespace pvjit {

void addTransforms(mlir::PassManager &passes, const CompileSettings &settings);
std::vector<std::string> optionalTransforms();

} // namespace pvjit
