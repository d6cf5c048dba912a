// The table of builtins that have a native form.
#pragma once

#include "Frontend/Calls/Calls.h"

namespace pvjit::frontend {

struct Builtin;

/// One call of a builtin, with no union among its arguments.
struct BuiltinCall {
  Emitter &emitter;
  const Builtin &row;
  Value callee;
  const Arguments &given;
  /// By the row's parameters. Null for one that was left out.
  ArrayRef<Value> arguments;

  Value operator[](size_t index) const {
    return index < arguments.size() ? arguments[index] : nullptr;
  }
  /// Makes the call through the C API, for a result that is sure to be of this type.
  Value throughApi(Type result, bool pure) const;
  /// The same for a builtin that runs no Python code when it is given numbers and strings.
  Value inert() const;
  /// Has a primitive do it. The marker stands for an argument that was left out.
  Value through(Primitive primitive) const;
};

struct Builtin {
  /// "module.name", or "type.name" for a method.
  llvm::StringRef name;
  /// Returns null if these arguments have no native form, and the C API makes the call.
  Value (*emit)(const BuiltinCall &call);
  unsigned required = 1;
  unsigned allowed = required;
  /// The names by which its parameters may be given, separated by spaces. "/" for one with none.
  llvm::StringRef keywords;
  /// For `emit`: a symbol, and one number.
  llvm::StringRef symbol;
  int detail = 0;
  /// The classes of its arguments make no difference to it.
  bool takesAnyObject = false;
};

constexpr unsigned anyNumber = 64;

ArrayRef<Builtin> coreBuiltins();
ArrayRef<Builtin> containerBuiltins();
ArrayRef<Builtin> operatorBuiltins();
ArrayRef<Builtin> mathBuiltins();
ArrayRef<Builtin> numpyBuiltins();
ArrayRef<Builtin> ufuncBuiltins();
ArrayRef<Builtin> reductionBuiltins();
ArrayRef<Builtin> linalgBuiltins();
ArrayRef<Builtin> searchingBuiltins();
ArrayRef<Builtin> shapeBuiltins();
ArrayRef<Builtin> randomBuiltins();
/// For a ufunc that has no row of its own, or whose row has no form for the arguments.
const Builtin &anyUfunc();

/// `test` is "isnan", "isinf" or "isfinite".
Value classifyFloat(Emitter &emitter, llvm::StringRef test, Value real);

const Builtin *findMethod(Type receiver, llvm::StringRef name);
/// Whether the callee's row should come before inlining it, although it is written in Python.
bool prefersRow(Emitter &emitter, Value callee, const Arguments &arguments);
/// Whether a list display is likely to be an argument of a builtin that only reads its items.
bool isInCallOfBuiltin(Emitter &emitter);
/// Null if the callee has no row, or the row no form for these arguments.
Value callBuiltin(Emitter &emitter, Value callee, const Arguments &arguments);

} // namespace pvjit::frontend
