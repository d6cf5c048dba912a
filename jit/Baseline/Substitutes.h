// The builtins for which the runtime has quicker code that, unlike an intrinsic, may run Python.
#pragma once

#include "Generic/Calls.h"

namespace pvjit::baseline {

struct Substitute {
  /// It borrows all that it is given, and is right for any arguments.
  using Function = PyObject *(*)(PyObject * callee, PyObject **arguments, size_t count,
                                 PyThreadState *thread);

  /// As `builtinName` gives it.
  const char *name;
  /// Its arguments, self among them.
  unsigned fewest, most;
  Function function;
  /// The builtin, once it has been met. It is never freed.
  PyObject *callee = nullptr;

  bool fits(PyObject *called, size_t count) const {
    return called == callee && fewest <= count && count <= most;
  }
};

/// Rows count from 1. It is 0 if the call is none of them.
unsigned substituteFor(const Call &call);
const Substitute &substituteAt(unsigned row);

/// As a `Caller`, for the row's own builtin.
PyObject *callSubstitute(PyObject **arguments, size_t count, PyObject *callee,
                         PyThreadState *thread, Substitute::Function function);

} // namespace pvjit::baseline
