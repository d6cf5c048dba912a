// What earlier runs say about the current instruction, and what `explain` is told about it.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

Feedback::Generality generality(Emitter &emitter);
inline bool isGeneric(Emitter &emitter) { return generality(emitter) == Feedback::Generic; }
/// Whether a form that exits on a bad index or a missing attribute would be wrong here.
bool expectsFailure(Emitter &emitter);
bool inLoop(Emitter &emitter);
/// Whether NumPy's warnings must be given here.
bool isPrecise(Emitter &emitter);
void remark(Emitter &emitter, Remark::Kind kind, std::string text);

} // namespace pvjit::frontend
