// What Python's operations mean for objects whose class is known.
#pragma once

#include "Frontend/Semantics.h"

namespace pvjit::frontend {

// Speculation.cpp

/// Guesses the classes of an instruction's operands from what its probe has seen.
class Speculation {
public:
  /// Emits the probe, if an operand has still to be seen. `slots` are of the current frame.
  Speculation(Emitter &emitter, ArrayRef<size_t> slots, Channel channel = Channel::Operands);
  /// For the top of the stack.
  static Speculation onTop(Emitter &emitter, unsigned count);

  /// Runs `body` for each combination of classes that these inputs have had, with their slots
  /// narrowed, and merges the frames. An input that would make more than `mostCases` stays as it
  /// is.
  void narrow(ArrayRef<unsigned> inputs, llvm::function_ref<void()> body, size_t mostCases = 16);
  /// The one native form that an input has had, if it is a number or an array.
  bool isAlwaysNumeric(unsigned input) const;

  /// After narrowing to a Sighting::Function its prototype, and to a Sighting::Method what is
  /// bound.
  std::optional<Sighting> callee;

private:
  SmallVector<size_t> candidates(unsigned input) const;
  void tryEach(unsigned input, ArrayRef<size_t> sightings, llvm::function_ref<void()> body);
  Value matches(Value object, const Sighting &sighting);
  void adopt(unsigned input, const Sighting &sighting);

  Emitter &emitter;
  SmallVector<size_t> slots;
  Channel channel;
  SmallVector<Value> values;
  Profile profile;
  std::optional<size_t> firstSighting;
};

/// The result of something that was done natively, which is null if it never ends. Nothing if it
/// has no native form.
using Attempt = std::optional<Value>;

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
/// Stores with the primitive of this name, or with one that may reuse the number that is replaced.
void storeObject(Emitter &emitter, llvm::StringRef symbol, Value container, Value place,
                 Value value);

// SpecialMethods.cpp. These inline a class's own methods, and are only for the instruction itself.

Attempt specialBinary(Emitter &emitter, BinaryKind kind, bool inPlace);
Attempt specialCompare(Emitter &emitter, Comparison kind);
/// Calls the first argument's method of this name, if it is written in Python.
Attempt callSpecial(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> arguments);
Attempt callAndWait(Emitter &emitter, ObjectId function, ArrayRef<Value> arguments);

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
Value status(Emitter &emitter, llvm::StringRef symbol, ArrayRef<Value> operands);
Value dictItem(Emitter &emitter, ArrayRef<Value> operands);
Value dictContains(Emitter &emitter, ArrayRef<Value> operands);
Value setContains(Emitter &emitter, ArrayRef<Value> operands);
/// Null unless the site's keys have been plain.
Value dictGet(Emitter &emitter, Value dict, Value key, Value otherwise);

// Variables.cpp

/// The value, or the local's, on a path where it is bound. Null if there is none.
Value ifBound(Emitter &emitter, Value value);
Value boundLocal(Emitter &emitter, unsigned local);
void storeLocal(Emitter &emitter, unsigned local, Value value);
Value loadGlobal(Emitter &emitter, ObjectId name);
void storeGlobal(Emitter &emitter, ObjectId name, Value value);

// Closures.cpp
/// Whether the variable stands for a cell that its slot may not hold.
bool isCell(const Frame &frame, unsigned local);
Value cellOf(Emitter &emitter, unsigned local);
void makeCell(Emitter &emitter, unsigned local);
/// Null if no path goes on.
Value loadDeref(Emitter &emitter, unsigned local);
/// Empties the cell if `value` is null.
void storeDeref(Emitter &emitter, unsigned local, Value value);
/// A tuple of the items, or null unless some are cells that have not been allocated.
Value buildClosure(Emitter &emitter, ArrayRef<Value> items);
/// The operands are the parts that have a bit, and then the code.
Value makeFunction(Emitter &emitter, int parts, ArrayRef<Value> operands);
Value setFunctionPart(Emitter &emitter, int part, Value value, Value function);

// Generators.cpp

/// Takes over the generator's frame, and gives a path for each instruction where it may resume.
std::vector<Edge> resumeGenerator(Emitter &emitter, Value sent);
/// Gives the frame back, and leaves only the value to yield.
void suspendGenerator(Emitter &emitter);

// Instructions.cpp

void pushCallable(Emitter &emitter, unsigned operandCount, Value value,
                  bytecode::NullSlot nullSlot);

// Operands.cpp

/// The truth of the top of the stack. Null if no path goes on.
Value truthOfTop(Emitter &emitter);
/// An instruction that may use the classes of its operands. False for any other.
bool interpretSpeculatively(Emitter &emitter, const bytecode::Instruction &instruction);

} // namespace pvjit::frontend
