// Makes objects of a native function's values, for CPython to carry on with.
#pragma once

#include "pvjit/Runtime/Frames/Activation.h"

namespace pvjit {

/// Adds the site's frames to those that have exited, and drops native code's own references.
void rebuild(Activation &activation, NativeFrame *native, const Site &site, const Word *passed);

} // namespace pvjit
