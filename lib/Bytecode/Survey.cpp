#include "Opcodes.h"

#include "pvjit/Bytecode/Outline.h"

namespace pvjit::bytecode {

Survey survey(int version, llvm::StringRef bytes) {
  static const Opcode *const extended = &opcodeNamed("EXTENDED_ARG"),
                             *const awaiting = &opcodeNamed("JUMP_BACKWARD_NO_INTERRUPT");
  Survey found;
  auto rebind = [&](unsigned local) { found.rebound |= local < 64 ? uint64_t(1) << local : 0; };
  unsigned argument = 0;
  for (size_t offset = 0; offset + 1 < bytes.size();) {
    const Opcode *opcode = findOpcode(version, bytes[offset]);
    if (!opcode)
      break;
    argument = (argument << 8) | uint8_t(bytes[offset + 1]);
    offset += 2 + (2 * opcode->caches[version - oldestVersion]);
    found.hasLoop |= opcode->jumpsBackward() && opcode != awaiting;
    if (opcode->form == Form::StoreStore)
      rebind(argument & 15);
    if (opcode->op == Op::StoreLocal || opcode->op == Op::DeleteLocal ||
        opcode->op == Op::StoreDeref || opcode->op == Op::DeleteDeref)
      rebind(opcode->form == Form::Plain ? argument : argument >> 4);
    argument = opcode == extended ? argument : 0;
  }
  return found;
}

} // namespace pvjit::bytecode
