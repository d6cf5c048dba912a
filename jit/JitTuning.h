// The thresholds of dispatch, feedback and tiering, chosen by measurement. None affects a result.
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
/// That threshold doubles after each so many recompiles.
constexpr unsigned recompilesPerHotDoubling = 3;
/// In a draft, each call and each turn of a loop counts as so many observations.
constexpr unsigned observationsPerTurn = 4;
/// After so many drafts, every version of an entry is optimised.
constexpr unsigned draftsPerEntry = 12;
/// A run of a cold version or a draft moves to better code (OSR) so many times sooner.
constexpr unsigned unoptimisedOsrDivisor = 4;
/// A callee's observations are credited to its outermost cold caller so many at a time.
constexpr uint64_t observationBatch = 1024;
/// A callee takes so many times as long to become hot, so that its caller may inline it first.
constexpr uint64_t calleeDelayFactor = 4;
/// Machine code that a millisecond of compiling gives, from which Version::weight is estimated.
constexpr size_t draftBytesPerMillisecond = 1000, optimisedBytesPerMillisecond = 200;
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

// Comparing the times of native calls with CPython's.

/// Code that makes observations more often than this is soon replaced, so its speed says little.
constexpr Duration timePerObservation = 1us;
/// The most native time that is discarded as warming up.
constexpr Duration longestWarmUp = 500ms;
/// Native code has to be quicker by this share to win.
constexpr double leastCallGain = 0.03;
/// How far apart the means must be for the difference to be clear.
constexpr double standardErrors = 3;
/// The floor on the variance of the logarithms, since a few calls may agree closely by chance.
constexpr double leastVariance = 0.01;
/// Pairs of calls that are needed, unless they add up to `longSample`.
constexpr unsigned leastShortPairs = 16;
/// So much time makes up for having few calls.
constexpr Duration longSample = 100ms;
/// Between two calls of `longSample` each, this lead decides at once.
constexpr double plainLead = 0.25;
/// Native code improves as it warms up, so it takes longer to lose than to win.
constexpr Duration leastTimeToWin = 2ms, leastTimeToLose = 20ms;
/// After so long, whichever side leads wins.
constexpr Duration comparisonDeadline = 300ms, deadlineWithFewPairs = 2000ms;
/// With fewer pairs than this, the later deadline applies.
constexpr unsigned pairsForDeadline = 8;
/// The wait for the next comparison, in multiples of the last one's length and of the time it lost.
constexpr int waitPerLength = 2, waitPerCost = 50;
/// The floor on that wait, before any doubling.
constexpr Duration leastComparisonWait = 500ms;

// The decorator's speed check.

/// Between comparisons, the check sees one call in so many.
constexpr unsigned speedCheckInterval = 256;
/// A function is not compared for so long after anything of it is compiled.
constexpr Duration settlingTime = 500ms;
/// Native code may take so many times as long: a smaller loss may be an error of measurement.
constexpr double toleratedLoss = 1.05;
/// It may take so much longer besides.
constexpr Duration toleratedTime = 30ns;
/// How often the wait may double. A loser is tried again sooner, as its data may change.
constexpr unsigned doublingsAfterWin = 10, doublingsAfterLoss = 3;

// `pvjit run`: sampling.

/// The time between two samples.
constexpr Duration shortestPause = 2ms, longestPause = 32ms;
/// The pause grows by this factor while nothing is becoming hot.
constexpr int pauseGrowthPercent = 125;
/// The longest pause while some code may yet become hot. A sample takes up to 50 us.
constexpr Duration longestPauseWhileWarm = 8ms;
/// Up to that bound the pause is this fraction of the program's age.
constexpr unsigned ageDivisor = 250;
/// While the program is blocked, an extra pause grows by this fraction of itself and by `idleStep`.
constexpr int idleGrowthDivisor = 8;
/// The step and the bound of that extra pause.
constexpr Duration idleStep = 100us, longestIdle = 100ms;
/// How far up the stack a sample looks.
constexpr unsigned framesExamined = 64;
/// The sampled time that makes code hot, which is about what it takes to compile a function.
constexpr Duration hotAfter = 20ms;
/// The sampled time from which code may soon be hot.
constexpr Duration warmAfter = hotAfter / 4;
/// Sampled time halves so often, so code with under 2% of the time never becomes hot.
constexpr Duration heatHalfLife = 500ms;
/// A thread that ran for less than the first is not sampled, and no sample counts for more than the
/// second.
constexpr Duration lightestSample = shortestPause / 20, heaviestSample = hotAfter / 3;
/// Nor does a sample that was delayed count for more than so many pauses.
constexpr int mostPausesPerSample = 3;

// `pvjit run`: the budget for compiling.

/// Compiling that has not paid off may take this long in all.
constexpr Duration freeWaste = 2s;
/// It may take this fraction of the run besides.
constexpr unsigned wasteDivisor = 30;
/// One hot function may compile for this long, and is then paused.
constexpr Duration freeCompiling = 3s;
/// It may take this fraction of the time since it became hot besides.
constexpr unsigned compilingDivisor = 10;
/// One that has beaten CPython gets so many times that budget.
constexpr unsigned winnersFactor = 3;
/// A callee that is called less, and is hot all the same, is found by sampling.
constexpr unsigned callsBeforeCalleeCompile = 500;

// `pvjit run`: calls.

/// A shorter call is left for its caller to inline: entering native code takes a good part of this.
constexpr Duration shortestCall = 600ns;
/// Calls are first timed in CPython alone, for this long or for `manyCalls`.
constexpr Duration probeLength = 500us;
/// With more than `fewCalls`, the longest is left out as an outlier.
constexpr unsigned fewCalls = 4, manyCalls = 1000;
/// Calls of this length are also timed by the thread's processor clock.
constexpr Duration interruptibleCall = 50us;
/// In a call that has lasted so long, loops are entered by OSR.
constexpr Duration longCall = 8ms;
/// Timing a long call in CPython stops at this percentage of the longest native call.
constexpr int hopelessCallPercent = 150;
/// What the hook adds to a call in CPython, which would otherwise stay inside the interpreter.
constexpr Duration costOfHook = 60ns;
/// After so many hooks that saw no call, the function is taken to be made anew for each.
constexpr unsigned mostHooksUnused = 5;
/// Each hook nests in C, where deep recursion in CPython would not.
constexpr unsigned mostHooksNested = 16;
/// On CPython 3.11, hooks may cost these fractions of the sampled time and of what native calls
/// gain.
constexpr int hookAllowanceDivisor = 32, hookGainDivisor = 2;
/// How often the wait between two comparisons of calls may double.
constexpr unsigned mostCallDoublings = 6;

// `pvjit run`: loops.

/// An entry at the outermost loop covers the whole nest, so each level is waited for this long.
constexpr Duration waitPerLoopLevel = 4ms;
/// How long a loop is given to come round to its header, and how long it is left alone if it does
/// not.
constexpr Duration longestWatch = 50ms, restAfterFailedWatch = 1s;
/// How long each side runs in the first round of a comparison. It doubles with each round.
constexpr Duration firstStretch = 8ms;
/// Another frame may take a comparison over once its own has been away for so many stretches.
constexpr int stretchesUntilAbandoned = 4;
/// Rounds in all, lost rounds that decide, and rounds that are discarded because they compiled.
constexpr unsigned mostRounds = 7, roundsToLose = 3, mostRoundsWarming = 12;
/// A speedup that wins in one round.
constexpr double clearLoopGain = 1.25;
/// A round that compiled has to show so many times that speedup.
constexpr int gainFactorAfterCompiling = 2;
/// Bounds on a speed that are closer than this count as a measurement.
constexpr double preciseSpeedRatio = 1.3;
/// A nest that has lost is left to CPython for this long, or for `stretchesPerRest` if that is
/// longer.
constexpr Duration leastLoopRest = 1s;
/// That rest, in multiples of the last stretch.
constexpr int stretchesPerRest = 60;
/// How often that rest may double.
constexpr unsigned mostLoopDoublings = 10;
/// A native loop's exits are counted over this long.
constexpr double millisecondsUnwatched = 100;
/// The rates at which a loop is compared again, and is given back. An exit takes a few
/// microseconds.
constexpr double suspectExitsPerMillisecond = 20, ruinousExitsPerMillisecond = 200;

} // namespace pvjit::tuning
