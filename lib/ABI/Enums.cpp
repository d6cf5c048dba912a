#include "pvjit/ABI/Enums.h"

#include "pvjit/ABI/Enums.cpp.inc"
