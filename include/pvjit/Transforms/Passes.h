#pragma once

#include "mlir/Pass/Pass.h"

#include <memory>

namespace pvjit {

std::unique_ptr<mlir::Pass> createRemoveDeadCodePass();
std::unique_ptr<mlir::Pass> createVersionLoopsPass();
std::unique_ptr<mlir::Pass> createInsertReferenceCountsPass();
std::unique_ptr<mlir::Pass> createForceExitsPass();
std::unique_ptr<mlir::Pass> createInjectFaultPass(llvm::StringRef fault = "");

} // namespace pvjit
