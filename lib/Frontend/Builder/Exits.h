// States, and the ops that exit to them.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

/// The frames as they are now.
Value currentState(Emitter &emitter);
/// A new state of them, with what `shown` gives for each value.
Value stateWith(Emitter &emitter, llvm::function_ref<Value(Value)> shown);
/// A state since which nothing has happened that Python could see.
Value checkpoint(Emitter &emitter);

void guard(Emitter &emitter, Value condition, ExitReason reason);
/// Exits to the checkpoint unless a speculation holds, and then has the site's probe note `inputs`.
void expect(Emitter &emitter, Value condition, ArrayRef<Value> inputs = {},
            Channel channel = Channel::Operands);
void observe(Emitter &emitter, ArrayRef<Value> inputs, Channel channel = Channel::Operands);
/// Ends the path.
void exitHere(Emitter &emitter, ExitReason reason);
/// The same where CPython goes on into code that this version lacks.
void leaveRestToCPython(Emitter &emitter, ExitReason reason);

/// Follows anything that may run Python code.
void notePythonCode(Emitter &emitter);
void forgetWhatMayChange(Emitter &emitter);
/// Must precede whatever relies on a global, a callee or an array's header.
void recheckAssumptions(Emitter &emitter);
/// At the start of an instruction: exits if the last one's Python code wrote to the variables.
void checkFrames(Emitter &emitter);

} // namespace pvjit::frontend
