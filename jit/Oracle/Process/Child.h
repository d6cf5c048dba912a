// Runs work in a forked process, and brings its report back.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace pvjit::oracle {

struct Ending {
  enum Kind : uint8_t { Reported, Stopped, Died, TimedOut, Interrupted, NotStarted };

  Kind kind;
  /// The report, or else what became of the child, as in "crashed (Aborted)".
  std::string text;
};

/// When to give up on a child.
struct Patience {
  /// Of its own CPU time, or of any time once it only waits. A busy machine does not use this up.
  std::optional<double> seconds;
  /// Whether waiting for some seconds is enough by itself.
  bool endsIfIdle = false;
};

/// Forks the program, whose other threads carry on meanwhile. `work` has to call
/// `PyOS_AfterFork_Child` before it uses Python. If the wait is interrupted, an exception is set.
Ending forkProgram(llvm::function_ref<std::string()> work);
/// Forks a process that has one thread, without Python's fork handlers, which change its state.
Ending forkAsItIs(llvm::function_ref<std::string()> work, Patience patience);

/// Ends this child as `Stopped`.
[[noreturn]] void stopChild(llvm::StringRef why);

} // namespace pvjit::oracle
