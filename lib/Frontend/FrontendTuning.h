// The numbers by which the frontend decides. None of them affects a result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

//--- Inlining, by a function's instructions

/// A recursive function is inlined into itself twice if it is tiny, and once if it is small.
constexpr size_t tinyFunction = 32, smallFunction = 100;
/// On objects, a function above the first size is inlined only once, and one above the second
/// never.
constexpr size_t smallOnObjects = 60, largeOnObjects = 300;
constexpr size_t smallLibraryFunction = 250;

//--- Copies of an instruction for its operands' types

constexpr size_t casesPerSite = 16, casesPerCall = 4, casesPerBuiltin = 32;

//--- Numbers

/// A power of an int with at most this constant exponent is written as products.
constexpr int64_t multipliedExponent = 16;
/// A right shift by at least this much is taken to reduce a product that overflows on purpose.
constexpr int64_t reducingShift = 32;
/// More dead numbers than this are kept in memory, since each exit would have to store them all.
constexpr size_t fewDeadNumbers = 12;

//--- The size of states

/// Compile time is linear in a function's size while its states have no more values than this.
constexpr size_t plainStateSize = 64;
/// Values beyond those, over all states, in a function that is compiled. It takes several seconds.
constexpr size_t excessStateValues = 600'000;
/// A constant, such as the mark of a dead variable, needs no register and only takes memory.
constexpr size_t constantsPerValue = 8;
/// A value in a loop counts so many times, since passes copy loops and LLVM works harder on them.
constexpr size_t loopStateWeight = 8;

} // namespace pvjit::tuning
