// What a call can get at by name. A fingerprint misses what a C type keeps behind a pointer, so an
// object of such a type has to be looked into whenever the call may have used it.
#pragma once

#include "Census.h"

#include "llvm/ADT/ArrayRef.h"

namespace pvjit::oracle {

struct Reach {
  /// Objects that may change without their fingerprints.
  std::vector<PyObject *> secretive;
  /// A C function that may keep state of its own, or "".
  std::string foreignFunction;
  /// Whether the call may get at its callers' variables.
  bool readsFrames = false;
};

/// Follows the arguments, and the names in the function and in the rest of the program's own code
/// that those lead to.
Reach findReach(PyObject *function, llvm::ArrayRef<PyObject *> arguments);

} // namespace pvjit::oracle
