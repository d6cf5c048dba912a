#pragma once

#include "Tiering/Run/Spot.h"

namespace pvjit::hot {

/// The spot's record as a dict, with where it is, how it was entered and what was measured. Null
/// with an exception set if that fails.
Ref reportOn(Spot &spot);

} // namespace pvjit::hot
