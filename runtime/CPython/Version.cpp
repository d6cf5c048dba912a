// What depends on CPython's version alone.
#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::cpython {

std::string executableName() { return "python3." + std::to_string(PY_MINOR_VERSION); }

bool hasLazyAnnotations() { return PY_MINOR_VERSION >= 14; }

bool mayMisplaceUnboundLocalError() { return PY_MINOR_VERSION == 11; }

} // namespace pvjit::cpython
