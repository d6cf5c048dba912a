// What is left of an instruction once a special method that native code called has returned.
#pragma once

#include "pvjit/Bytecode/Code.h"
#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"

namespace pvjit {

/// How many values such an instruction has on the stack meanwhile, below the marker.
unsigned operandsOfSpecial(const bytecode::Instruction &instruction);
/// The instruction's own result, or null with an exception.
Ref finishSpecial(const bytecode::Instruction &instruction, Ref result,
                  llvm::ArrayRef<PyObject *> operands);

} // namespace pvjit
