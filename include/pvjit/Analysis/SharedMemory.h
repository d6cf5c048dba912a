// What the compiler has to respect where other threads or processes can reach an array.
#pragma once

#include "mlir/Pass/Pass.h"

namespace pvjit {

/// On a module whose loops may release the GIL whatever they write.
constexpr llvm::StringLiteral nogilAttribute = "py.nogil";

/// On a load or store that may be how the loop talks to someone else. It happens each time that it
/// is reached, and in its place.
constexpr llvm::StringLiteral watchedAttribute = "py.watched";
constexpr llvm::StringLiteral watchesForeignMemory =
    "it keeps using one element of memory that NumPy does not own";
inline bool isWatched(mlir::Operation *op) { return op->hasAttr(watchedAttribute); }

/// On a store that keeps its place among the loop's other accesses, except in a kernel, which runs
/// only once they are known to be apart.
constexpr llvm::StringLiteral inOrderAttribute = "py.in_order";

/// On a poll across which nothing that was read from memory may be kept.
constexpr llvm::StringLiteral rereadsAttribute = "py.rereads";

/// On a py.apart that is worth a question to the operating system.
constexpr llvm::StringLiteral asksSystemAttribute = "py.asks_system";

/// Whether two values are arrays that could be the same memory at different addresses.
bool mayBeMappedTwice(mlir::Value a, mlir::Value b);

/// The array that a view looks into, or else the array itself.
mlir::Value parentOf(mlir::Value array);
bool isForeignArray(mlir::Value value);

} // namespace pvjit
