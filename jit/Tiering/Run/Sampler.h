// Interrupts the program now and then. Counting calls or back edges instead would slow cold code.
#pragma once

#include "Tiering/Time.h"

namespace pvjit::hot::sampler {

/// Runs with the GIL, on any thread, and returns how long to wait before it runs again.
using Tick = Duration (*)();

// These need the GIL.
void start(Tick tick);
void stop();
/// CPython warns of a fork in a process that has threads, so the sampler's is gone meanwhile.
void beforeFork();
void afterFork(bool inChild);

} // namespace pvjit::hot::sampler
