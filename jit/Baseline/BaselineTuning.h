// The baseline tier's sizes and thresholds, chosen by measurement. None affects a result.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

/// Calls that CPython runs before code is decoded. Code with a loop is decoded at once, because a
/// frame that CPython has begun stays there.
constexpr int callsBeforeBaseline = 200;
/// Calls and turns of loops before code is first offered to the optimiser.
constexpr int runsBeforeOffer = 20'000;
/// Code is compiled once the evaluator has run so many steps for each that it would compile, and so
/// many besides.
constexpr uint64_t slowStepsPerStep = 24, leastSlowSteps = 1500;
/// That work doubles after each so many compilations.
constexpr unsigned compilationsPerDoubling = 2;
/// What an exit costs, in the evaluator's steps.
constexpr uint64_t stepsPerExit = 8;
/// Failures of one guess, with nothing new met, before its step guesses no more.
constexpr uint8_t failuresUntilGeneric = 40;
/// The classes for which an attribute has code of its own.
constexpr size_t inlinedAccesses = 4;

constexpr size_t codeSpaceBytes = size_t(64) << 20, largestRoutineBytes = size_t(1) << 20;
/// Calls with fewer arguments have a stub of their own.
constexpr unsigned callStubs = 9;
/// The size of a chunk of the frame stack that the baseline adds.
constexpr size_t frameChunkBytes = size_t(256) << 10;
constexpr size_t spareIterators = 32;

} // namespace pvjit::tuning
