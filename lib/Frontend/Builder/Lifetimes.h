// Marks where CPython would drop its references, so that each object dies when it would there.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

/// Ends an instruction: drops so many operands, and pushes the result unless it is null.
void replaceTop(Emitter &emitter, unsigned count, Value result);
/// For a value that has left its slot.
void drop(Emitter &emitter, Value value);
/// The same, leaving any finaliser to the next call of `finalise`.
void release(Emitter &emitter, Value value);
/// Follows a change to an object that may have dropped another.
void noteReplaced(Emitter &emitter);
void finalise(Emitter &emitter);

} // namespace pvjit::frontend
