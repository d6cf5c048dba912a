// The thresholds of the tiering policy, chosen by measurement. None affects a result.
//
// Work is counted in steps of the baseline's machine code, and a tick is a call or a turn of a
// loop.
#pragma once

#include <chrono>
#include <cstdint>

namespace pvjit::tuning {

using namespace std::chrono_literals;

constexpr std::chrono::duration<double, std::nano> timePerStep = 1.5ns;
/// What the baseline spends on an operation of NumPy's, and what optimised code loses against it
/// where it has to show its frames and call Python.
constexpr uint64_t stepsPerNumPyOperation = 60, stepsPerLoss = 60;
/// It loses less at a call into C, which the baseline has to make too.
constexpr uint64_t stepsPerCallOfC = 25;

/// What a turn of a generator's loop is taken to cost, with leaving it and coming back.
constexpr double stepsPerResumption = 15;

// Watching code run.

/// The work that is watched to judge code, and then to record its types.
constexpr uint64_t surveyedWork = 6'000, recordedWork = 150'000;
/// Code that has lost twice what it may is judged after so much.
constexpr uint64_t leastSurveyedWork = 400;
/// A survey ends after so many runs, however short.
constexpr unsigned surveyedRuns = 12;
/// Losses may be this share of the work.
constexpr double toleratedLoss = 0.3;
/// Steps that have run. More would take too long to compile.
constexpr uint64_t largestOptimised = 2'500;
/// Entering optimised code would take much of a shorter run, so that is left for its caller.
constexpr uint64_t leastWorkPerRun = 2'000;
/// Where no caller can take it in, it is enough that a run earns its entry.
constexpr uint64_t leastWorkPerCallback = 400;

// Waiting.

/// Ticks before code is surveyed again. They grow fourfold each time.
constexpr int64_t ticksBeforeRetry = 100'000;
/// How often the compiler is asked whether it has finished.
constexpr auto pollInterval = 300us;
/// Turns of inner loops for which an outer loop is awaited, since one entry there covers them all.
constexpr unsigned turnsBeforeInnerEntry = 30'000;

// Paying for compilations.

constexpr auto leastCompileTime = 30ms;
constexpr auto compileTimePerStep = 300us;
/// Before it is compiled, code has to have run for this multiple of the time that that will take.
/// The second is for when the compiler has no core to itself.
constexpr double earningWithSpareCore = 0.2, earningOnOneCore = 2;
/// The factors on that time if an earlier run has left its machine code, or has given it back.
constexpr double earningIfCached = 0.05, earningIfGivenBack = 100;
/// On one core, the compiler then rests for this multiple of the time that it took.
constexpr int restOnOneCore = 3;

// Giving code back.

/// Optimised code is left for a while if so many runs in a row were this short on average.
constexpr unsigned judgedRuns = 64;
constexpr auto shortestRun = 1us;
/// A run that does not exit may be so many times shorter, as it pays only for its entry.
constexpr int entriesPerExit = 4;
/// It is left for good if it spends this share of the time on showing its frames to Python code,
/// as estimated from one in so many times that it does, in windows of so many of those.
constexpr double toleratedShowing = 0.3;
constexpr unsigned showsPerSample = 257, samplesPerWindow = 64;
/// Hiding the frames again, and checking the assumptions, take as long again. A sample that took
/// longer than the second was interrupted.
constexpr int costPerShow = 2;
constexpr std::chrono::nanoseconds longestShow = 3us;
/// The while of the first, which doubles each time.
constexpr auto firstRestInBaseline = 5ms;

} // namespace pvjit::tuning
