#pragma once

#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

/// Holds the GIL while it lives, on any thread.
class HoldGil {
public:
  HoldGil() = default;
  HoldGil(const HoldGil &) = delete;
  HoldGil &operator=(const HoldGil &) = delete;
  ~HoldGil() { PyGILState_Release(state); }

private:
  PyGILState_STATE state = PyGILState_Ensure();
};

} // namespace pvjit
