// The thresholds of dispatch and feedback, chosen by measurement. None affects a result.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

using namespace std::chrono_literals;
using Duration = std::chrono::nanoseconds;

// Dispatch.

/// Versions of a callee, or of an entry in mid-function.
constexpr unsigned innerVersions = 16;
/// Further versions of such an entry take any object where the types have differed.
constexpr size_t versionsBeforeGeneralising = 2;
/// Calls before a callee with no loop and no callees of its own is worth compiling.
constexpr unsigned callsBeforeLeafCompile = 200;
/// A global or a function that has been rebound this often is looked up each time.
constexpr unsigned changesBeforeLookup = 3;
/// Frames that have not been shown do not count against the recursion limit, so few may wait.
constexpr int64_t mostUnshownConsumers = 8;
/// Generators whose exit is remembered, so that the statistics count each once.
constexpr size_t mostExitedGenerators = 4096;

// Feedback.

/// A site that meets more classes than this takes the generic path.
constexpr unsigned classesPerSite = 4;
/// Guesses that fail without meeting anything new, before a site is no longer guessed at.
constexpr unsigned blindMissesUntilUnreliable = 2;
/// Exits at one site before it is compiled again in a more general form.
constexpr unsigned exitsBeforeRecompile = 2;
/// The same for a check that fails with an exception which is then caught.
constexpr unsigned errorsBeforeRecompile = 8;
/// Runs of a call before a hot version inlines it.
constexpr uint64_t runsToInline = 16;
/// Runs of a branch before a side that was never taken becomes an exit.
constexpr uint64_t runsToPrune = 1000, eagerRunsToPrune = 2;
/// Recompiles after which a branch that has never been taken is compiled all the same.
constexpr unsigned recompilesWhilePruning = 5;

// Moving to the next tier.

/// Observations before a function is compiled again for the classes that it has met.
constexpr uint64_t observationsUntilHot = 300'000, eagerObservationsUntilHot = 20;
/// One of NumPy's objects counts as so many of them, and an array as more if it is large.
constexpr uint64_t observationsPerScalar = 8, observationsPerArray = 200, bytesPerObservation = 64;
/// That threshold doubles after each so many recompiles.
constexpr unsigned recompilesPerHotDoubling = 3;
/// A first version on objects gives way to the baseline after so many observations. One of more
/// operations than this does so at once.
constexpr uint64_t observationsUntilBaseline = 10'000;
constexpr unsigned largestFirstVersionOnObjects = 300;
/// A run of a cold version moves to better code (OSR) so many times sooner.
constexpr unsigned coldOsrDivisor = 4;
/// Machine code that a millisecond of compiling gives, from which Version::weight is estimated.
constexpr size_t bytesPerMillisecond = 200;
/// A version must fail one more guess for each so much of its weight before it is replaced.
constexpr unsigned millisecondsPerMiss = 16;
/// That number of failures doubles after each so many recompiles, up to a limit.
constexpr unsigned recompilesPerMissDoubling = 2, mostMissDoublings = 4;
/// After a rare exit, CPython goes on for a tenth of the time that a new entry would take to
/// compile.
constexpr double secondsToWaitPerWeight = 1e-4;

// Versions that keep exiting.

/// Runs in a row that exit before runs are timed, and how many are then timed.
constexpr unsigned exitsBeforeTiming = 500, timedExits = 100;
/// The exit alone takes most of this, so a shorter run had no time to gain what it costs.
constexpr Duration quickExit = 1500ns;
/// Runs that such a version first leaves to CPython. The number doubles each time.
constexpr uint64_t firstRest = 40'000;

// Waiting for the compiler.

/// A version of at most so many operations is compiled on the thread that waits for it.
constexpr unsigned largestCompiledInPlace = 600;
/// How long a signal handler may have to wait otherwise.
constexpr std::chrono::milliseconds signalDelay = 5ms;

// Standalone code.

/// A typed function cannot tell when a thread has finished with an old state, so it keeps them all.
/// After so many it takes the GIL.
constexpr size_t snapshotsPerTypedFunction = 32;
constexpr uint64_t abandonedRunsBeforeRecompile = 64;
/// An untyped call from C++ gets standalone code after so many calls with the same types.
constexpr uint64_t callsBeforeStandalone = 1000;
/// CPython takes about as long over so many elements as compiling does.
constexpr int64_t elementsBeforeMapping = 50'000;

} // namespace pvjit::tuning
