// What the sandbox knows about system calls.
#pragma once

#include "llvm/ADT/ArrayRef.h"

namespace pvjit::oracle {

/// Those that change nothing outside the process, whatever their arguments.
llvm::ArrayRef<int> harmlessCalls();

/// One whose harm depends on its arguments. None has a sixth, which holds the handler's key.
struct ExaminedCall {
  enum Rule : uint8_t {
    /// Its first argument is a descriptor, which it reads, writes or otherwise uses.
    Reads,
    Writes,
    Uses,
    Controls,
    Opens,
    Signals,
    DrawsEntropy,
    ChangesFile
  };

  int number;
  Rule rule;
  /// A letter for each argument to log: `p` a path, `n` a number, `b` bytes whose count comes
  /// next, `-` nothing. Empty if the call cannot be logged.
  const char *arguments = "";
};
llvm::ArrayRef<ExaminedCall> examinedCalls();

} // namespace pvjit::oracle
