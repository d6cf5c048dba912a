// A jitted function is an ordinary function whose code is a *trampoline*: a copy of the original
// that first asks a hook among its constants. So CPython binds the arguments and hands them over,
// and if the hook declines it simply carries on.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit {

/// A trampoline for this code, whose hook owns a new program.
Ref newTrampoline(PyObject *source, const Options &options);
/// For unpickling: the hook alone.
Ref newHook(PyObject *source, const Options &options);
/// Null for any code but a trampoline as it was made.
Program *programOfCode(PyObject *code);

} // namespace pvjit
