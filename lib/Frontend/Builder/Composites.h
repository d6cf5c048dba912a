// Makes values, takes them apart and chooses between them, keeping the identity of their numbers.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

/// The native form of an object that does not change.
Value valueOf(Emitter &emitter, ObjectId object);
Value captured(Emitter &emitter, const Binding &binding);
/// Tells a value that is given at entry where its numbers begin among the context's.
void noteArgument(Emitter &emitter, Value value, unsigned firstNumber);

Value fieldOf(Emitter &emitter, Value composite, unsigned index);
SmallVector<Value> fieldsOf(Emitter &emitter, Value composite);

Value select(Emitter &emitter, Value condition, Value ifTrue, Value ifFalse);
/// The same where Python chooses between objects, so that numbers keep their identity.
Value pick(Emitter &emitter, Value condition, Value ifTrue, Value ifFalse);
Value logicalNot(Emitter &emitter, Value condition);

} // namespace pvjit::frontend
