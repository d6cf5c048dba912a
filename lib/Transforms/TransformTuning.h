// The numbers by which the passes decide. None of them affects a result.
#pragma once

#include "pvjit/ABI/Limits.h"

#include <array>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

//--- Weights of branches

constexpr std::array<int32_t, 2> nearlyAlways = {1000, 1}, usually = {100, 1}, mostly = {8, 1},
                                 seldom = {1, 100};

//--- Objects and arrays

/// A longer stretch between a retain and its release nearly always holds a call.
constexpr unsigned operationsWithoutCount = 300;
/// In one fused expression on arrays.
constexpr size_t fusedOperations = 200;
/// Up to this many operations on one array are cheaper to repeat than to store.
constexpr size_t repeatedOperations = 12;

//--- Unrolling and versioning

constexpr int64_t unrolledIterations = 4, unrolledOperations = 400;
/// In a loop of more operations than this, a poll is not worth a second body.
constexpr size_t tightLoop = 60;
constexpr size_t versionedNestOperations = 600;
/// A `while` loop that gets a counted copy has at most so many operations, and a function so many
/// of those.
constexpr size_t countedWhileOperations = 400, mostCountedWhiles = 16;
/// A strip of whole inner loops may be longer than one of single iterations.
constexpr int64_t operationsPerStrip = 16 * limits::operationsPerPoll,
                  operationsPerStripBesideThreads = 2 * limits::operationsPerPoll;
/// The side of a tile, and the iterations of an outer loop that are jammed into an inner one.
constexpr unsigned tileSize = 32, jamSize = 4, secondJamSize = 2, wavefrontSize = 4;
/// A deep nest is reordered only if a strip has so many iterations of its outermost loop.
constexpr int64_t shortestReorderedStrip = 4;
/// A nest that is reordered has at most so many loops, and so many accesses.
constexpr size_t reorderedDepth = 5, reorderedAccesses = 32;

//--- Threads

/// A loop that looks shorter than this many cycles does not ask the runtime, which then times it.
constexpr double leastCycles = 200'000;
/// Asking the system how two arrays are mapped takes about a tenth of this.
constexpr double leastCyclesToAskSystem = 4'000'000;
constexpr double assumedUnknownIterations = 200;
/// Threads compute a loop's terms ahead if each takes so many cycles, and so many times as long as
/// combining it does. The loop as a whole has to take the third, and lanes may cost the fourth.
constexpr double leastCyclesAhead = 20, leastShareAhead = 4, leastCyclesToRunAhead = 3'000'000,
                 toleratedLaneLoss = 1.1;
/// A thread is given a multiple of this many iterations of an innermost loop.
constexpr int64_t wholeVectors = 64;
/// In cycles. Such a loop is one that LLVM vectorises, so it gets no lanes.
constexpr double cheapIteration = 1;

//--- Vector lanes

/// The cost model is rough, so a smaller gain may be a loss.
constexpr double leastLaneGain = 1.25, leastLaneGainWithScalarPass = 1.4;
/// What LLVM gains on a loop that it can vectorise by itself.
constexpr double llvmGain = 8;
/// Operations in a kernel whose masks are a good part of its cost.
constexpr size_t shortKernel = 150;
/// The most iterations that a loop runs by itself after a kernel has given up.
constexpr int64_t longestLanePause = 1 << 16;
/// Two registers of lanes hide the latency of a chain. A tight inner loop needs four.
constexpr unsigned registers = 2, registersIfTight = 4, mostLanes = 32;
constexpr size_t tightInnerLoop = 10;
constexpr int64_t assumedIterations = 16, mostAssumedIterations = 1000;
/// The share of lanes that are still busy in a loop that they leave at different times.
constexpr double occupancy = 0.5;
/// The share of iterations that run a conditional block.
constexpr double conditionalShare = 0.75;
/// The share of its cost that a call still has when those of other lanes follow it, and if it is
/// vector code.
constexpr double callOverlap = 0.7, vectorCallShare = 0.25;
/// A kernel that refills its lanes takes up to so many iterations for each, and at least the
/// second.
constexpr unsigned longBlock = 16, shortestLongBlock = 4;
/// It takes over where on average fewer lanes are busy than the first share, and refills them when
/// no more than the second are.
constexpr double refilledOccupancy = 0.25, refillBelow = 0.625;
/// The iterations that run without it after a block that has not paid.
constexpr int64_t longBlockPause = 8192;

namespace cycles {
// For one instruction, or for one register of lanes.
constexpr double simple = 0.35, check = 0.35, wholeDivision = 4, guardedPower = 2.5,
                 libraryCall = 40;
constexpr double unpredictableBranch = 2, floatLatency = 3, loopOverhead = 3, blockOverhead = 8;
constexpr double iteration = 0.5, scalarPassIteration = 1, recurrenceStep = 1;
/// What an inner loop would take in scalar code, for it to be worth one refill of its lanes.
constexpr double refill = 200;
// For each lane.
constexpr double stridedAccess = 0.6, gatheredAccess = 1.4, recordedValue = 0.4,
                 interleavedElement = 0.4, copiedElement = 0.15;
constexpr double scratchArray = 40;
} // namespace cycles

} // namespace pvjit::tuning
