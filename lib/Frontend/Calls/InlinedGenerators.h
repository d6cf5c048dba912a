// A generator that is consumed on the spot is never made. Its code is interpreted where it is first
// asked for an item, and what the consumer does with each item is written out at its `yield`.

#pragma once

#include "Calls.h"

namespace pvjit::frontend {

// InlinedGenerators.cpp
/// Whether the current call, of this generator function, should be inlined.
bool mayInlineGenerator(Emitter &emitter, const FunctionInfo &info);
/// Leaves the frame waiting, and pushes its mark.
void makeGenerator(Emitter &emitter, Frame frame);
/// Makes it the innermost frame, after its last `yield`.
void wakeGenerator(Emitter &emitter, Value generator);
/// The opposite, at a `yield` whose value has been popped.
void parkGenerator(Emitter &emitter);
/// Drops the slots of its frame, if that is waiting.
void closeGenerator(Emitter &emitter, Value generator);

// Interpreter.cpp
/// Is called with the yielded value on top of the generator's stack, and leaves the generator just
/// after its `yield`. Returns a condition under which no more is wanted of it, or null.
using YieldHandler = llvm::function_ref<Value()>;
/// Runs a waiting generator until it ends, and discards what it returns.
void interpretGenerator(Emitter &emitter, Value generator, YieldHandler onYield);

// Builtins/Consumers.cpp
/// Like `call`, for a builtin that is given an inlined generator. False if it has no such form.
bool consumeGenerator(Emitter &emitter, llvm::StringRef name, Value callee,
                      const Arguments &arguments, unsigned operandCount);

} // namespace pvjit::frontend
