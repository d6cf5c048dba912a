// Moves frames into real generators, and hands on what those give.

#pragma once

#include "pvjit/Runtime/Frames/SuspendedFrame.h"

namespace pvjit {

/// A generator for the frame that has not started, and has only its free variables.
Ref emptyGenerator(const SuspendedFrame &frame);

/// Gives the frame's slots to its generator.
void putSlotsBack(SuspendedFrame &frame);
/// The same, for one that then waits after the frame's instruction.
void putBack(SuspendedFrame &frame);

/// Turns a StopIteration that is leaving a generator into the error that CPython makes of it.
/// Null stands for one that was fused.
void replaceStopIteration(PyObject *generator);

/// The frame was in a call of a builtin that consumed an inlined generator. This readies it to make
/// the call again, on what had been gathered, then `item` if there is one, and then the rest.
void restartConsumer(SuspendedFrame &frame, const Ref &item);

} // namespace pvjit
