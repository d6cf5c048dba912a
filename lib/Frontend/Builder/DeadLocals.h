// A variable that nothing reads again is still in its frame, for a traceback or a callee to find.
// Carrying it round a loop would make each iteration depend on the last, so where paths join it is
// *remembered* in memory instead, and its slot holds a mark for that place.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

bool mayRemember(Emitter &emitter, const Frame &owner, unsigned local);
void remember(Emitter &emitter, const Frame &owner, unsigned local);
/// For a variable that is remembered on another path. If it cannot be here, the next round does
/// without.
void rememberOrCarry(Emitter &emitter, const Frame &owner, unsigned local);
/// Remembers the current frame's dead numbers, if it has many.
void rememberIfMany(Emitter &emitter);

} // namespace pvjit::frontend
