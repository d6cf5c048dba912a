// What the compiler is told about this process.
#pragma once

#include "pvjit/Pipeline/CodeCache.h"
#include "pvjit/Pipeline/Loader.h"
#include "pvjit/Record.h"

namespace pvjit {

llvm::ArrayRef<HelperSymbol> allHelpers();
Target hostTarget();
/// The bitcode of the small primitives.
llvm::StringRef inlinedPrimitives();
/// Nothing if code that is compiled with these options must not be kept.
std::optional<CodeCache> cacheFor(const Options &options, const std::string &functionName);

} // namespace pvjit
