// What it takes to run a function twice in one process from the same state.
#pragma once

#include "pvjit/Jit/Program.h"

namespace pvjit::oracle {

/// A deep copy of a call's arguments, in which arrays keep their layout and overlap as they did.
class CopiedArguments {
public:
  /// Nothing, with an exception set, if something cannot be copied.
  static std::optional<CopiedArguments> of(CallArguments original);

  PyObject *list() const { return copies.get(); }
  CallArguments get() const { return {PySequence_Fast_ITEMS(copies.get()), count, names}; }

private:
  Ref copies;
  size_t count = 0;
  PyObject *names = nullptr;
};

/// The globals, closure variables and defaults that a function and its callees name, and the
/// contents of those that are arrays or builtin containers.
class SavedGlobals {
public:
  SavedGlobals(Program &program);
  void restore() const;

private:
  void saveFunction(PyObject *function);
  void saveNames(PyObject *code, PyObject *globals);
  void saveContents(PyObject *object);

  struct Variable {
    Ref holder;
    /// Null for a cell.
    Ref name;
    Ref value;
  };

  Program &program;
  llvm::DenseSet<PyObject *> visited;
  std::vector<Variable> variables;
  /// Each object and a shallow copy of it.
  std::vector<std::pair<Ref, Ref>> contents;
};

} // namespace pvjit::oracle
