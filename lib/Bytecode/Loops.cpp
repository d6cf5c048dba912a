#include "pvjit/Bytecode/Loops.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace pvjit::bytecode {

llvm::BitVector localsTouched(const Code &code, const Block &loop, Op op) {
  llvm::BitVector locals(code.raw.localCount);
  for (unsigned index : loop.loop.set_bits())
    for (unsigned at : llvm::seq(code.blocks[index].begin, code.blocks[index].end))
      if (code.instructions[at].op == op)
        locals.set(code.instructions[at].argument);
  return locals;
}

llvm::BitVector localsReadOnEntry(const Code &code, const Block &loop) {
  llvm::BitVector locals = localsTouched(code, loop, Op::LoadLocal);
  return locals &= code.liveLocals[loop.begin];
}

const Block &outermostLoopAround(const Code &code, unsigned instruction) {
  return code.blocks[*llvm::find_if(code.order, [&](unsigned block) {
    return code.blocks[block].isLoopHeader() && code.blocks[block].loop[code.blockOf[instruction]];
  })];
}

} // namespace pvjit::bytecode
