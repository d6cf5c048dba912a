// Calls of the runtime's primitives. Primitives.td says what each takes, gives and does.
#pragma once

#include "Emitter.h"

namespace pvjit::frontend {

/// Boxes the inputs that have to be objects. Null if the primitive has no result.
Value callPrimitive(Emitter &emitter, Primitive primitive, ArrayRef<Value> inputs = {});
/// The inputs of a primitive whose first is an operator, or an instruction's argument.
SmallVector<Value> withDetail(Emitter &emitter, int64_t detail, ArrayRef<Value> rest);
/// For one that may run Python code, on inputs with which it runs none and changes nothing.
Value callQuietly(Emitter &emitter, Primitive primitive, ArrayRef<Value> inputs = {});
/// Calls the first input with the others, which replace the top `operandCount` slots.
Value callTaking(Emitter &emitter, ArrayRef<Value> inputs, bool hasNames, unsigned operandCount);

} // namespace pvjit::frontend
