// Sends an exception to its handler, also across inlined frames.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

/// Follows a call that gave `result`. Unless `always`, a hot site that has never raised exits
/// instead.
void catchFailure(Emitter &emitter, Value result, bool always = false);

} // namespace pvjit::frontend
