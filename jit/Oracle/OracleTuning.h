// The oracle's time limits and sizes.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

// Judging.

/// A compiled run is taken to hang after this long, and so many times CPython's time.
constexpr double graceSeconds = 10, slowdownAllowed = 20;
/// The limit for a call that may be spinning until another thread does something.
constexpr double secondsAmongThreads = 120;
/// A difference counts once CPython has given the same outcome so often.
constexpr unsigned fewestRepeats = 2, mostRepeats = 12;
/// After so long, the fewest repeats will do.
constexpr auto timeForRepeats = std::chrono::seconds(2);
/// How often an experiment may begin again because a call imported modules.
constexpr unsigned mostRestarts = 3;

// Watching a child process.

/// How often the parent looks at the child.
constexpr int childTickMilliseconds = 50;
/// A sleeping child that used under a tenth of a tick was idle in it.
constexpr double idleSecondsPerTick = childTickMilliseconds / 10e3;
/// A child that has been idle for so long is taken to be waiting.
constexpr int idleSeconds = 5;
/// A busy tick cancels so many idle ones.
constexpr int idleTicksPerBusyTick = 4;

// Snapshots.

/// Deeper objects are postponed, so that a long chain needs no deep recursion.
constexpr unsigned deepestSnapshot = 64;
/// The members of a set that hash by address are sorted by their contents to this depth.
constexpr unsigned glanceDepth = 4;
/// A longer string gets an entry of its own in the census.
constexpr ptrdiff_t longestSmallValue = 256;
/// The characters of an object's path, and of a differing text, that are kept for a report.
constexpr size_t longestPath = 200, longestExcerpt = 120;

} // namespace pvjit::tuning
