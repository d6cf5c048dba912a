#include "Constants.h"

#include "Baseline.h"
#include "Routine.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

#include "llvm/ADT/DenseSet.h"

namespace pvjit::baseline::constants {
namespace {

struct Variable {
  llvm::SmallVector<Routine *, 2> users;
  unsigned changes = 0;
};

/// A variable may be given its value after the code that reads it has been compiled.
constexpr unsigned mostChanges = 2;

/// By the hash of the name, since equal strings need not be one object. Two names that share a hash
/// only retire more code.
using Variables = llvm::DenseMap<uint64_t, Variable>;

struct Registry {
  llvm::DenseMap<PyObject *, Variables> byDict;
  /// Routines that have died stay among the users, so this says which are alive.
  llvm::DenseSet<Routine *> users;
};

Registry &registry() {
  static auto *const only = new Registry;
  return *only;
}

/// The largest keys are the map's own.
uint64_t keyOf(PyObject *name) { return uint64_t(PyObject_Hash(name)) >> 1; }

void retireUsers(Variable &variable) {
  for (Routine *user : std::exchange(variable.users, {}))
    if (registry().users.contains(user))
      user->retire();
}

void noteChange(PyObject *dict, PyObject *key) {
  auto variables = registry().byDict.find(dict);
  if (variables == registry().byDict.end())
    return;
  if (!key || !PyUnicode_CheckExact(key)) {
    for (auto &each : variables->second)
      retireUsers(each.second);
    if (Py_REFCNT(dict) <= 1)
      registry().byDict.erase(variables);
  } else if (auto found = variables->second.find(keyOf(key));
             found != variables->second.end() && !found->second.users.empty()) {
    ++found->second.changes;
    retireUsers(found->second);
  }
}

Variable &variableOf(PyObject *dict, PyObject *name) {
  // Watching it also tells when it dies.
  cpython::watchDict(dict);
  return registry().byDict[dict][keyOf(name)];
}

bool use(Routine &routine, PyObject *dict, PyObject *name) {
  // The values of a split dict can change without the dict being told.
  if (!hasOnlyStrings(dict) || as<PyDictObject>(dict)->ma_values)
    return false;
  if (!cpython::hasDictWatchers)
    return true;
  Variable &variable = variableOf(dict, name);
  if (variable.changes >= mostChanges)
    return false;
  if (!llvm::is_contained(variable.users, &routine))
    variable.users.push_back(&routine);
  registry().users.insert(&routine);
  return true;
}

} // namespace

bool start() {
  static const bool hasStarted = cpython::startWatchingDicts(noteChange);
  return hasStarted;
}

PyObject *assume(Routine &routine, PyObject *name, PyObject *dict, PyObject *fallback) {
  if (!use(routine, dict, name))
    return nullptr;
  PyObject *value = PyDict_GetItem(dict, name);
  if (!value && fallback && use(routine, fallback, name))
    value = PyDict_GetItem(fallback, name);
  return value && !pvjitIsLazyImport(value) ? value : nullptr;
}

void forget(Routine &routine) { registry().users.erase(&routine); }

} // namespace pvjit::baseline::constants

void pvjit::baseline::forgetConstant(PyObject *globals, PyObject *name) {
  if (!cpython::hasDictWatchers || !constants::start())
    return;
  constants::Variable &variable = constants::variableOf(globals, name);
  variable.changes = constants::mostChanges;
  retireUsers(variable);
}
