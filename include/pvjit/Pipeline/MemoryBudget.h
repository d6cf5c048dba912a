// Whether there is memory for a piece of work. LLVM cannot recover from running out, and a control
// group ends the process, so this is asked beforehand.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace pvjit {

constexpr llvm::StringLiteral tooLittleMemory = "there is too little memory for the compiler";

/// So many units of bytecode.
bool hasMemoryToDecode(size_t units);
bool hasMemoryToTranslate();
/// A module with so many operands. Each value of a state becomes code, so operations say less.
bool hasMemoryToCompile(size_t operands);
bool hasMemoryToLink(size_t objectBytes);

bool hasAddressSpaceFor(size_t bytes);

} // namespace pvjit
