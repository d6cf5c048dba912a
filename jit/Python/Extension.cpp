// The extension module only forwards to the shared library, which C++ hosts link too.
#include "pvjit/Jit/Python/NativeModule.h"

// NOLINTNEXTLINE(readability-identifier-naming)
PyMODINIT_FUNC PyInit__native() { return pvjit::createNativeModule(); }
