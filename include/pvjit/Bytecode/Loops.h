// Questions about a function's loops, each of which is known by its header's block.
#pragma once

#include "pvjit/Bytecode/Code.h"

namespace pvjit::bytecode {

/// The locals that are the argument of such an instruction in the loop.
llvm::BitVector localsTouched(const Code &code, const Block &loop, Op op);
/// Those whose values from before the loop it may read.
llvm::BitVector localsReadOnEntry(const Code &code, const Block &loop);
/// The instruction has to be in a loop.
const Block &outermostLoopAround(const Code &code, unsigned instruction);

} // namespace pvjit::bytecode
