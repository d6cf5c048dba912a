// Calls, closures, generators and special methods.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

/// The result of something that was done natively, which is null if it never ends. Nothing if it
/// has no native form.
using Attempt = std::optional<Value>;

// Calls.cpp

struct Arguments {
  SmallVector<Value> positional;
  SmallVector<std::pair<std::string, Value>> keywords;
  /// The tuple of the keywords' names.
  std::optional<ObjectId> names;

  Arguments after(Value first) const {
    Arguments all = *this;
    all.positional.insert(all.positional.begin(), first);
    return all;
  }
};

struct Callee {
  ObjectId function;
  /// If `function` is a prototype, the function itself.
  Value object;
};

/// The callee's parameters, or nothing if CPython would raise.
std::optional<SmallVector<Value>> bindParameters(Emitter &emitter, ObjectId function,
                                                 const Arguments &arguments);
/// Inlines it or calls it directly, unless it returns false. The operands are replaced with
/// `waiting`, and the result goes on top.
bool callPythonFunction(Emitter &emitter, Callee callee, const Arguments &arguments,
                        unsigned operandCount, ArrayRef<Value> waiting = {});
/// Whether it is a builtin whose form depends on the classes of its arguments.
bool narrowsArguments(Emitter &emitter, Value callee);

/// Replaces the top `operandCount` slots with the result.
void call(Emitter &emitter, Value callee, const Arguments &arguments, unsigned operandCount);
Value callThroughApi(Emitter &emitter, Value callee, const Arguments &arguments, bool pure = false);
/// Makes the carriers take these origins too. Returns whether they have changed.
bool widenCarriers(Emitter &emitter, SmallVector<Type> &carriers, ArrayRef<Value> origins);
std::string directFunctionName(Host &host, ObjectId function);

// SpecialMethods.cpp. These inline a class's own methods, and are only for the instruction itself.

Attempt specialBinary(Emitter &emitter, BinaryKind kind, bool inPlace);
Attempt specialCompare(Emitter &emitter, Comparison kind);
/// Calls the first argument's method of this name, if it is written in Python.
Attempt callSpecial(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> arguments);
Attempt callAndWait(Emitter &emitter, ObjectId function, ArrayRef<Value> arguments);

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

} // namespace pvjit::frontend
