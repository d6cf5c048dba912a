#pragma once

#include "pvjit/Bytecode/Code.h"

namespace pvjit::bytecode {

/// Fills in the blocks, their order, the loops and the live locals from the instructions.
void analyse(Code &code);

/// Whether the argument of such an instruction is the index of a local.
bool usesLocal(Op op);

} // namespace pvjit::bytecode
