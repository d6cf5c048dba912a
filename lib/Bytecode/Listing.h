// One version's bytecode as a list whose jumps and handlers are indices, so that it can be edited.
#pragma once

#include "Opcodes.h"

namespace pvjit::bytecode {

struct Handler {
  int target = -1;
  /// The stack depth and the "push the offset" bit, as the exception table packs them.
  unsigned depthAndLasti = 0;

  bool operator==(const Handler &) const = default;
};

struct Entry {
  const Opcode *opcode = nullptr;
  unsigned argument = 0;
  int target = -1;
  Handler handler;
  Position position;
  /// Byte offsets of its first EXTENDED_ARG and of the opcode itself.
  unsigned offset = 0;
  unsigned opcodeOffset = 0;
};

using Listing = std::vector<Entry>;

struct Assembled {
  std::string bytes;
  std::string exceptionTable;
  std::string lineTable;
  /// Where each entry begins, in bytes.
  std::vector<unsigned> offsets;
};

llvm::Expected<Listing> disassemble(const RawCode &raw);
/// The depth of the stack before each entry, or -1 if it is never reached.
std::vector<int> stackDepths(const Listing &listing, const RawCode &raw);
Assembled assemble(const Listing &listing, int version, int firstLine);

} // namespace pvjit::bytecode
