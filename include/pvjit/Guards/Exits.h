// Leaves native code, and carries on in CPython.
#pragma once

#include "pvjit/Runtime/Activation.h"
#include "pvjit/Runtime/Helpers.h"

namespace pvjit {

llvm::ArrayRef<HelperSymbol> exitHelpers();

struct Resumption {
  /// Null if it raised, or stopped.
  Ref result;
  /// The frame reached one of its code's stops, and now describes that point.
  bool stopped = false;
};

/// Runs the frame in CPython, which takes over its slots. If there is an exception, the frame's
/// instruction raises that instead of running.
Resumption resumeInCPython(SuspendedFrame &frame, Ref exception, bool mayStop);

} // namespace pvjit
