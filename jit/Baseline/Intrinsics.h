// The builtins whose usual case is quiet, so that native code calls it on borrowed operands.
#pragma once

#include "Generic/Calls.h"
#include "Routine.h"

namespace pvjit::baseline {

struct Intrinsic {
  /// The class of which it is a method, or null for one of the module `builtins`.
  PyTypeObject *owner;
  const char *name;
  /// Its arguments, self among them. Those that are left out are passed as null.
  unsigned fewest, most;
  /// An object is null if the call has to be made after all, and a number is -1.
  Operand::Form result;
  const void *function;
  /// The builtin, which is never freed.
  PyObject *callee = nullptr;

  /// What a method has in common with its bound forms.
  const PyMethodDef *definition() const {
    return owner && callee ? as<PyMethodDescrObject>(callee)->d_method : nullptr;
  }
};

/// None of its functions starts a debugger or the like without running Python code.
inline PyObject *builtinsModule = nullptr;

bool findIntrinsics();
/// Rows count from 1. It is 0 if the call is none of them.
unsigned intrinsicFor(const Call &call);
const Intrinsic &intrinsicAt(unsigned row);

} // namespace pvjit::baseline
