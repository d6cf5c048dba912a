// Every bound that the compiler and the dispatcher keep to.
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
/// Axes and arrays in a whole-array operation that is compiled.
constexpr unsigned fusedRank = 8;
constexpr unsigned fusedArrays = 24;
/// For a stride of more bytes, or a negative one, some of NumPy's loops take a path that rounds
/// differently.
constexpr int64_t plainStride = 1 << 28;

/// Exits at one site before it is compiled again in a more general form.
constexpr unsigned exitsBeforeRecompile = 2;
constexpr unsigned recompilesPerEntry = 24;
/// The same for a check that fails with an exception which is then caught.
constexpr unsigned errorsBeforeRecompile = 8;
/// Observations before a function is compiled again for the classes that it has met.
constexpr uint64_t observationsUntilHot = 300'000, eagerObservationsUntilHot = 20;
/// A version on objects with more operations than this starts as a draft, in which each call and
/// each turn of a loop counts as so many observations.
constexpr unsigned operationsWithoutDraft = 300, observationsPerTurn = 4;
constexpr unsigned draftsPerEntry = 12;
/// A site that meets more classes than this takes the generic path.
constexpr unsigned classesPerSite = 4;
/// Recompiles after which a branch that has never been taken is compiled all the same.
constexpr unsigned recompilesWhilePruning = 5;
/// Versions of a callee, or of an entry in mid-function.
constexpr unsigned innerVersions = 16;
constexpr unsigned calleesPerProgram = 512;
/// Calls before a callee with no loop and no callees of its own is worth compiling.
constexpr unsigned callsBeforeLeafCompile = 200;

} // namespace pvjit::limits
