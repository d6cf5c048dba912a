// The neutral instructions alone, which are several times quicker to get than a whole Code.
#pragma once

#include "pvjit/Bytecode/Code.h"

namespace pvjit::bytecode {

struct Outline {
  std::vector<Instruction> instructions;
  /// The depth of the stack before each instruction, or -1 if it is never reached.
  std::vector<int> depths;
};

/// `raw` needs no positions.
llvm::Expected<Outline> outline(const RawCode &raw);

/// What one pass over the bytes shows.
struct Survey {
  bool hasLoop = false;
  /// A bit for each of the first 64 locals that is stored to or deleted.
  uint64_t rebound = 0;
};
Survey survey(int version, llvm::StringRef bytes);

} // namespace pvjit::bytecode
