#pragma once

#include "pvjit/Record.h"

#include <Python.h>

namespace pvjit {

/// Makes the module `pvjit._native`.
PVJIT_EXPORT PyObject *createNativeModule();

} // namespace pvjit
