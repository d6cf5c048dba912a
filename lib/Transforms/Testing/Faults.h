#pragma once

#include "mlir/IR/Builders.h"

namespace pvjit {

struct Fault {
  llvm::StringRef name;
  /// Called on every op, with the builder just after it.
  void (*plant)(mlir::ImplicitLocOpBuilder &builder, mlir::Operation *op);
};

llvm::ArrayRef<Fault> allFaults();

} // namespace pvjit
