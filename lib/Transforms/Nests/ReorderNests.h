// What py-version-nests has to know of py-reorder-nests.
#pragma once

#include "pvjit/Analysis/Loop.h"

namespace pvjit {

/// Whether a copy of the nest without its checks would have its outermost loop moved.
bool wouldReorder(const Loop &outermost);

} // namespace pvjit
