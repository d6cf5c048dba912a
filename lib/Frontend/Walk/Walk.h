// Interprets frames and their instructions. An operator falls back to the C API where it has no
// native form.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

// Interpreter.cpp

/// Interprets the innermost frame to its end and pops it. Returns null if no path returns.
Value interpretFrame(Emitter &emitter, bool isEntry);

// Instructions.cpp

/// Interprets an instruction that neither jumps nor returns.
void interpretSimple(Emitter &emitter, const bytecode::Instruction &instruction);

void pushCallable(Emitter &emitter, unsigned operandCount, Value value,
                  bytecode::NullSlot nullSlot);

// Operands.cpp

/// The truth of the top of the stack. Null if no path goes on.
Value truthOfTop(Emitter &emitter);
/// An instruction that may use the classes of its operands. False for any other.
bool interpretSpeculatively(Emitter &emitter, const bytecode::Instruction &instruction);

// Operators.cpp

Value binary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, bool inPlace = false);
Value unary(Emitter &emitter, UnaryKind kind, Value input);
Value compare(Emitter &emitter, Comparison kind, Value lhs, Value rhs);
Value truth(Emitter &emitter, Value value);
/// The same with no exit, for the result of something that cannot be done again.
Value truthAfterEffect(Emitter &emitter, Value value);
Value identical(Emitter &emitter, Value lhs, Value rhs);
Value contains(Emitter &emitter, Value container, Value item);

// Variables.cpp

/// The value, or the local's, on a path where it is bound. Null if there is none.
Value ifBound(Emitter &emitter, Value value);
Value boundLocal(Emitter &emitter, unsigned local);
void storeLocal(Emitter &emitter, unsigned local, Value value);
Value loadGlobal(Emitter &emitter, ObjectId name);
void storeGlobal(Emitter &emitter, ObjectId name, Value value);

} // namespace pvjit::frontend
