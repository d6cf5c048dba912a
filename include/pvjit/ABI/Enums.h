#pragma once

#include "llvm/ADT/DenseMapInfo.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/LogicalResult.h"
#include "llvm/Support/raw_ostream.h"

#include <optional>

namespace mlir {
using llvm::failure;
using llvm::FailureOr;
} // namespace mlir

#include "pvjit/ABI/Enums.h.inc"
