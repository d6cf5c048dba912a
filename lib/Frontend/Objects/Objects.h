// What Python's operations mean for objects whose class is known.
#pragma once

#include "Frontend/Calls/Calls.h"

namespace pvjit::frontend {

// Attributes.cpp

Value getAttribute(Emitter &emitter, Value object, ObjectId name);
/// The value of a binding, or null if it has to be looked up.
Value boundValue(Emitter &emitter, const Binding &binding);

// Instances.cpp

/// These two finish the instruction, unless they return false.
bool getKnownAttribute(Emitter &emitter, ObjectId name, bytecode::NullSlot nullSlot);
bool setKnownAttribute(Emitter &emitter, ObjectId name);
void getSuperAttribute(Emitter &emitter, ObjectId name, bytecode::NullSlot nullSlot);
/// If the call is `super()` and only leads to a method, does both instructions. Before 3.12 they
/// are two.
bool callSuperMethod(Emitter &emitter);
/// Like `call`, for a class.
bool construct(Emitter &emitter, ObjectId type, const Arguments &arguments, unsigned operandCount);
Value allocateInstance(Emitter &emitter, Value instance);
/// Stores with SetAttribute or SetListItem, or with a form that may reuse the number that is
/// replaced.
void storeObject(Emitter &emitter, Primitive primitive, Value container, Value place, Value value);

// Containers.cpp

/// Does what the first argument's builtin method of this name would. Null if it has no native form.
Value applySlot(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> arguments);
/// The kind of sequence that iterating the value reads in place.
std::optional<Container> containerOf(Emitter &emitter, Value value);
Value containerLength(Emitter &emitter, Container container, Value object);
/// The index is in range.
Value containerItem(Emitter &emitter, Container container, Value object, Value index);
Value buildList(Emitter &emitter, ArrayRef<Value> items);
Value isPositive(Emitter &emitter, Value status);

// Lookups.cpp. The operands are a table and a key.
/// Whether a primitive that may raise gives a positive number.
Value status(Emitter &emitter, Primitive primitive, ArrayRef<Value> operands);
Value dictItem(Emitter &emitter, ArrayRef<Value> operands);
Value dictContains(Emitter &emitter, ArrayRef<Value> operands);
Value setContains(Emitter &emitter, ArrayRef<Value> operands);
/// Null unless the site's keys have been plain.
Value dictGet(Emitter &emitter, Value dict, Value key, Value otherwise);

// Sequences.cpp. Everything that is iterated natively has a length and random access, so every such
// `for` is a counted loop.

/// Null if the value is not iterated natively.
Value asSequence(Emitter &emitter, Value value);
/// What `len` gives, for any value.
Value lengthOf(Emitter &emitter, Value value);
Value sequenceLength(Emitter &emitter, Value sequence);
Value sequenceItem(Emitter &emitter, Value sequence, Value position);

} // namespace pvjit::frontend
