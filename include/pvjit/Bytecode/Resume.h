// Writes the bytecode with which CPython carries on from the middle of a function.
#pragma once

#include "pvjit/Bytecode/Code.h"

namespace pvjit::bytecode {

/// The new code uses constants that follow the original's, in this order:
///  - `-constant` gives a tuple of the bound locals and then the stack's values, each last first;
///  - `-constant` raises the pending exception;
///  - for each stop, `-constant` looks at the frame, and gives the value to return.
struct ResumeRequest {
  unsigned instruction = 0;
  /// Raise the pending exception at the instruction instead of running it.
  bool raising = false;
  /// For each local and then each stack slot, whether it holds a value.
  std::vector<bool> present;
  /// Instructions before which the code returns its state instead.
  std::vector<unsigned> stops;
  unsigned constantCount = 0;
  /// Run only the instruction, and return a tuple of what it leaves on the stack.
  bool isStep = false;

  auto operator<=>(const ResumeRequest &) const = default;
};

struct ResumeCode {
  std::string bytes;
  std::string exceptionTable;
  std::string lineTable;
  unsigned extraStack = 0;
};

llvm::Expected<ResumeCode> writeResumeCode(const Code &code, const ResumeRequest &request);

} // namespace pvjit::bytecode
