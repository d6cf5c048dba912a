#pragma once

#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit::oracle {

/// The state that the process, the interpreter and the standard library keep in no object, as a
/// dict.
Ref readSettings();

} // namespace pvjit::oracle
