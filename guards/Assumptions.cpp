#include "pvjit/Guards/Assumptions.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/NumPy.h"

namespace pvjit {

PyObject *Source::read(PyObject *rootFunction) const {
  switch (kind) {
  case Global:
  case Item: {
    PyObject *value = PyDict_GetItem(holder, key);
    return value || kind == Item ? value : PyDict_GetItem(builtins, key);
  }
  case Cell:
    return PyCell_GET(holder);
  case RootCell:
    return PyCell_GET(PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(rootFunction), index));
  case Code:
    return PyFunction_GET_CODE(holder);
  case Defaults:
    return PyFunction_GET_DEFAULTS(holder);
  case KeywordDefaults:
    return PyFunction_GET_KW_DEFAULTS(holder);
  }
  return nullptr;
}

PyObject *Assumption::current(PyObject *rootFunction) const {
  if (source.kind != Source::Global && source.kind != Source::Item)
    return source.read(rootFunction);
  std::pair versions(cpython::dictVersion(source.holder),
                     source.builtins ? cpython::dictVersion(source.builtins) : 0);
  if (versions != std::exchange(seenVersions, versions))
    seenValue = source.read(rootFunction);
  return seenValue;
}

const Assumption *Assumptions::capture(PyObject *rootFunction, Unboxer &unboxer,
                                       CapturedObjects &captured) const {
  captured.clear();
  for (const Assumption &entry : entries) {
    PyObject *value = entry.current(rootFunction);
    if (entry.isFixed ? value != entry.expected : !unboxer.unbox(entry.type, value))
      return &entry;
    if (!entry.isFixed)
      captured.push_back(Ref::borrow(value));
  }
  return nullptr;
}

const Assumption *Assumptions::recheck(PyObject *rootFunction,
                                       const CapturedObjects &captured) const {
  const Ref *next = captured.begin();
  for (const Assumption &entry : entries)
    if (entry.current(rootFunction) != (entry.isFixed ? entry.expected : (next++)->get()))
      return &entry;
  return nullptr;
}

bool Assumptions::warningsAreAsAssumed() const {
  return !omitsWarnings || omitsWarnings == numpy::mayOmitWarnings();
}

} // namespace pvjit
