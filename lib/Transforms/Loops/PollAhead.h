// A poll between two iterations of a loop, from outside it.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

/// A poll needs a state, and only the loop's body has any. So this copies the iteration at
/// `position` as far as its first state, and polls with that. `finish` ends each path. One that
/// meets an effect first, or forks too often, has not polled.
void pollAhead(mlir::ImplicitLocOpBuilder &builder, const Loop &loop, mlir::Value position,
               llvm::function_ref<void(bool hasPolled)> finish);

} // namespace pvjit
