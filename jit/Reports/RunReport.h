#pragma once

#include "Tiering/HotFunctions.h"

namespace pvjit::tiering {

/// Its entry in the report of `pvjit run`.
Ref reportOn(HotFunction &hot);

} // namespace pvjit::tiering
