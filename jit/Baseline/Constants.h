// Native code takes a global or a module's attribute for a constant until it changes. Where dicts
// have watchers, a change retires the code. Elsewhere the code compares the dict's version.
#pragma once

#include "Step.h"

namespace pvjit::baseline {
struct Routine;
} // namespace pvjit::baseline

namespace pvjit::baseline::constants {

/// False if there is no watcher to be had.
bool start();
/// Borrowed. Null if it has changed before, or is not there. `fallback` is for the builtins.
PyObject *assume(Routine &routine, PyObject *name, PyObject *dict, PyObject *fallback = nullptr);
void forget(Routine &routine);

} // namespace pvjit::baseline::constants
