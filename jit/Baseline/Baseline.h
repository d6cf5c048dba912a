// The baseline tier: machine code for any function, made in microseconds from what its
// instructions have met. It runs on CPython's own frames, so it can stop at any instruction.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

namespace pvjit::baseline {

/// Has all frames of the main interpreter come here. False if that cannot be done.
bool start();
/// Afterwards all code runs in CPython, as soon as it goes on.
void stop();

} // namespace pvjit::baseline
