// Moves values between their native forms and objects, keeping their identity.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

Value box(Emitter &emitter, Value value);
/// Allocates a tuple, a view or an instance, and makes every slot that held it hold the allocated
/// one.
Value materialize(Emitter &emitter, Value value);
/// Boxes an iterator, which cannot stay lazy once two places may advance it.
Value shareable(Emitter &emitter, Value value);
/// The same for a value that may outlive the frame, whose cells a function may have.
Value outliving(Emitter &emitter, Value value);
Value coerce(Emitter &emitter, Value value, Type target);
/// Unboxes an object whose type is certain.
Value unbox(Emitter &emitter, Value object, Type type);
/// Whether the dispatcher has already found that this object has no native form.
bool isSettledObject(Emitter &emitter, Value value);
Value isSame(Emitter &emitter, Value object, ObjectId other);

} // namespace pvjit::frontend
