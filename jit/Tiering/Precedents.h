// What earlier runs have found out about a function, kept in the cache by the hash of its code.
#pragma once

#include "pvjit/Jit/Tiering/Policy.h"
#include "pvjit/Record.h"
#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit::tiering {

/// It only changes how soon the function is optimised, so a wrong answer costs nothing but time.
Precedent recall(PyObject *code, const Options &options);
void remember(PyObject *code, const Options &options, Precedent precedent);

} // namespace pvjit::tiering
