// The floating-point status flags, from which NumPy makes its warnings.
#pragma once

#include <cfenv>

namespace pvjit {

/// Arrays are fused only while underflow is ignored.
constexpr int warningFlags = FE_DIVBYZERO | FE_OVERFLOW | FE_INVALID;

/// Clearing takes several times as long as testing.
inline void clearFlags(int flags) {
  if (int raised = std::fetestexcept(flags); raised != 0)
    std::feclearexcept(raised);
}

} // namespace pvjit
