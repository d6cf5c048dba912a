// The headers that dominate the build time of the runtime, the guards and the dispatcher.
#pragma once

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Error.h"

#include <fmt/format.h>

#include <chrono>
#include <list>
#include <map>
#include <set>
