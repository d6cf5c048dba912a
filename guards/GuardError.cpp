#include "pvjit/Guards/EntryGuard.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

constexpr std::pair<const char *, std::string GuardRecord::*> fields[] = {
    {"guard", &GuardRecord::guard},
    {"function", &GuardRecord::function},
    {"argument", &GuardRecord::argument},
    {"expected", &GuardRecord::expected},
    {"actual", &GuardRecord::actual}};

} // namespace

PyObject *guardErrorClass() {
  static PyObject *type = PyErr_NewExceptionWithDoc(
      "pvjit.GuardRuntimeError",
      "No compiled version accepts the call. `record` says which guard failed.", PyExc_RuntimeError,
      nullptr);
  return type;
}

std::string describe(const GuardRecord &record) {
  return fmt::format("{} guard failed in {}(){}: expected {}, got {}", record.guard,
                     record.function, record.argument.empty() ? "" : " for " + record.argument,
                     record.expected, record.actual);
}

PyObject *raiseGuardError(const GuardRecord &record) {
  Ref dict = Ref::steal(PyDict_New());
  for (auto [name, member] : fields) {
    Ref value = (record.*member).empty() ? Ref::borrow(Py_None) : toStr(record.*member);
    if (!dict || !value || PyDict_SetItemString(dict.get(), name, value.get()) < 0)
      return nullptr;
  }
  Ref error = Ref::borrow(guardErrorClass())(toStr(describe(record)));
  if (error && PyObject_SetAttrString(error.get(), "record", dict.get()) == 0)
    PyErr_SetObject(guardErrorClass(), error.get());
  return nullptr;
}

GuardRecord guardRecordOf(PyObject *exception) {
  GuardRecord record;
  Ref dict = Ref::borrow(exception).attribute("record");
  PyErr_Clear();
  for (auto [name, member] : fields)
    if (PyObject *value = dict ? PyDict_GetItemString(dict.get(), name) : nullptr;
        value && value != Py_None)
      record.*member = textOf(value);
  return record;
}

} // namespace pvjit
