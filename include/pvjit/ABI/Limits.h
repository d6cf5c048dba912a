// The bounds on what is compiled. The thresholds for when to compile are in jit/JitTuning.h.
#pragma once

#include <cstdint>

namespace pvjit::limits {

/// Instructions in a function that is compiled at all.
constexpr unsigned functionSize = 50'000;
constexpr unsigned inlineDepth = 12;
/// Instructions that inlining may add to one version. Further callees are dispatched.
constexpr unsigned inlinedInstructions = 5'000;
/// Times that the frontend may start again with wider types.
constexpr unsigned typingRounds = 200;

constexpr unsigned tupleLength = 32;
constexpr unsigned tupleDepth = 4;
constexpr unsigned unionAlternatives = 6;

constexpr unsigned widestInteger = 256;

/// Operations between two polls in a loop that has no other reason to stop.
constexpr int64_t operationsPerPoll = 1 << 21;
/// A loop of at most this constant length is left for LLVM to unroll.
constexpr int64_t shortLoop = 8;
/// Operations in a loop that is unrolled, vectorised or given to threads.
constexpr unsigned optimisedLoopSize = 4'000;
/// Operations in a block of lanes. Then it is abandoned, since it cannot poll, and a lane that
/// CPython would never have reached may never end.
constexpr int64_t operationsPerBlock = 1 << 27;
/// Axes of an array in scratch memory, and the bits of the length of each.
constexpr unsigned scratchRank = 2, scratchLengthBits = 24;
/// Axes and arrays in a whole-array operation that is compiled.
constexpr unsigned fusedRank = 8;
constexpr unsigned fusedArrays = 24;
/// In a loop, an operation on at most so many elements has code of its own.
constexpr int64_t shortArray = 64;
/// Elements of a display from which an array is made natively.
constexpr unsigned listedElements = 64;
/// For a stride of more bytes, or a negative one, some of NumPy's loops take a path that rounds
/// differently.
constexpr int64_t plainStride = 1 << 28;

/// After so many recompiles of one entry, its last version stays.
constexpr unsigned recompilesPerEntry = 24;
/// Further callees of one jitted function run in CPython.
constexpr unsigned calleesPerProgram = 512;

} // namespace pvjit::limits
