#pragma once

#include "Tiering/Run/HotFunction.h"

namespace pvjit::hot {

/// The hot function's record as a dict, with where it is, how it was entered and what was measured.
/// Null with an exception set if that fails.
Ref reportOn(HotFunction &hotFunction);

} // namespace pvjit::hot
