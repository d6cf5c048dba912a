// Writes the bytecode through which CPython and native code hand a call to each other.
//
// It reaches the runtime by negating a *hook*, a constant that follows the original's. A hook that
// gives itself has declined, and the code carries on. Anything else is returned.
#pragma once

#include "pvjit/Bytecode/Code.h"

namespace pvjit::bytecode {

struct Rewritten {
  std::string bytes;
  std::string exceptionTable;
  std::string lineTable;
  /// Resume code only: where each instruction is in the half that has stops.
  std::vector<unsigned> offsets;
};

/// The slots that rewritten code needs beyond the original's stack.
constexpr unsigned extraStack = 3;

/// A jitted function's code: it asks the hook first, while its frame is still invisible.
llvm::Expected<Rewritten> writeTrampoline(const RawCode &raw, unsigned hook);

/// The same with nothing but the hook, which must not decline.
Rewritten writeHookOnly(const RawCode &raw, unsigned hook);

/// A jitted generator's code. Wherever it resumes it calls the constant `shim`, a Python function.
/// CPython reloads a frame when such a call returns, so the shim may send it to any landing pad.
llvm::Expected<Rewritten> writeGeneratorTrampoline(const RawCode &raw, unsigned shim);

/// The code twice: as it is, so that the offsets in tracebacks stay valid, and then with a hook
/// before each of the `stops`. The hooks are the constants from `firstHook` on.
llvm::Expected<Rewritten> writeResumeCode(const Code &code, llvm::ArrayRef<unsigned> stops,
                                          unsigned firstHook);

/// One instruction in an invisible frame, which returns a tuple of what it leaves on the stack.
llvm::Expected<Rewritten> writeStep(const Code &code, unsigned instruction);

} // namespace pvjit::bytecode
