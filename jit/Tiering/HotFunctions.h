// What `pvjit run` knows of the functions that have left CPython.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit::tiering {

struct HotFunction {
  std::string name, file;
  int line = 0;
  /// Entries to native code of either tier. Those to loops are by the line of the outermost.
  uint64_t calls = 0;
  std::map<int, uint64_t> loops;
  Spot::Verdict verdict = Spot::Verdict::None;
  /// Null unless the optimiser has had it.
  std::unique_ptr<Program> program;
  unsigned running = 0;
};

/// The optimiser's, which lasts to the end of the run.
HotFunction &hotFunctionFor(PyObject *code);
/// Keeps what the baseline has counted, from now on, also of code that dies.
void keepAccounts();
/// In the order of their files and lines.
std::vector<HotFunction *> allHotFunctions();
/// Lets go of the program's objects, so that they are finalised when they would have been.
void releaseHotFunctions();

} // namespace pvjit::tiering
