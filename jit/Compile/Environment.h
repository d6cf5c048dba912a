// What the compiler and the dispatcher are told about this process.
#pragma once

#include "pvjit/Pipeline/CodeCache.h"
#include "pvjit/Pipeline/Loader.h"
#include "pvjit/Record.h"
#include "pvjit/Runtime/Threads/Workers.h"

namespace pvjit {

llvm::ArrayRef<HelperSymbol> allHelpers();
Target hostTarget();
/// The bitcode of the small primitives.
llvm::StringRef inlinedPrimitives();
/// Nothing if code that is compiled with these options must not be kept.
std::optional<CodeCache> cacheFor(const Options &options, const std::string &functionName);

Sharing sharingFor(const Options &options);
/// Null if this thread has the stack and the memory that native code needs.
const char *whyNoRoomToRun();
/// Null if the running interpreter is the one that the runtime's tables and spare objects belong
/// to. It needs the GIL.
const char *whyNotThisInterpreter();

} // namespace pvjit
