#include "pvjit/Guards/EntryGuard.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pvjit {

bool BoundArguments::bind(PyObject *function, PyObject *source, PyObject *const *arguments,
                          size_t count, PyObject *names) {
  auto *code = reinterpret_cast<PyCodeObject *>(source);
  size_t positionalCount = code->co_argcount;
  bound = {arguments, count};
  if (count == positionalCount && !names && parameterCountOf(source) == count)
    return true;

  Slots extra = bound.drop_front(std::min(count, positionalCount));
  if (!extra.empty() && (code->co_flags & CO_VARARGS) == 0)
    return false;
  storage.assign(bound.drop_back(extra.size()));
  storage.resize(positionalCount + code->co_kwonlyargcount);
  if ((code->co_flags & CO_VARARGS) != 0) {
    PyObject *tuple = storage.emplace_back(
        owned.emplace_back(Ref::steal(PyTuple_New(Py_ssize_t(extra.size())))).get());
    for (size_t index = 0; tuple && index < extra.size(); ++index)
      PyTuple_SET_ITEM(tuple, index, Py_NewRef(extra[index]));
  }
  PyObject *rest = (code->co_flags & CO_VARKEYWORDS) != 0
                       ? storage.emplace_back(owned.emplace_back(Ref::steal(PyDict_New())).get())
                       : nullptr;
  bool fits = (!names || bindKeywords(code, arguments + count, names, rest)) &&
              bindDefaults(function, code) && !llvm::is_contained(storage, nullptr);
  PyErr_Clear();
  bound = storage;
  return fits;
}

bool BoundArguments::bindKeywords(PyCodeObject *code, PyObject *const *values, PyObject *names,
                                  PyObject *rest) {
  int end = code->co_argcount + code->co_kwonlyargcount;
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(names); ++index) {
    PyObject *name = PyTuple_GET_ITEM(names, index);
    if (!PyUnicode_CheckExact(name))
      return false;
    // Names are nearly always interned.
    PyObject **all = PySequence_Fast_ITEMS(code->co_localsplusnames);
    int parameter = std::find(all + code->co_posonlyargcount, all + end, name) - all;
    parameter = parameter < end ? parameter : code->co_posonlyargcount;
    while (parameter < end &&
           PyUnicode_Compare(name, PyTuple_GET_ITEM(code->co_localsplusnames, parameter)) != 0)
      ++parameter;
    if (parameter < end ? std::exchange(storage[parameter], values[index]) != nullptr
                        : !rest || PyDict_SetItem(rest, name, values[index]) < 0)
      return false;
  }
  return true;
}

bool BoundArguments::bindDefaults(PyObject *function, PyCodeObject *code) {
  for (int parameter = 0; parameter < code->co_argcount + code->co_kwonlyargcount; ++parameter) {
    if (storage[parameter])
      continue;
    // The call may replace the defaults while it uses them.
    storage[parameter] =
        owned
            .emplace_back(
                Ref::borrow(defaultOf(function, reinterpret_cast<PyObject *>(code), parameter)))
            .get();
    if (!storage[parameter])
      return false;
  }
  return true;
}

PyObject *defaultOf(PyObject *function, PyObject *source, unsigned parameter) {
  auto *code = reinterpret_cast<PyCodeObject *>(source);
  if (int(parameter) >= code->co_argcount) {
    PyObject *defaults = PyFunction_GET_KW_DEFAULTS(function);
    return defaults
               ? PyDict_GetItem(defaults, PyTuple_GET_ITEM(code->co_localsplusnames, parameter))
               : nullptr;
  }
  PyObject *defaults = PyFunction_GET_DEFAULTS(function);
  Py_ssize_t index =
      defaults ? Py_ssize_t(parameter) - code->co_argcount + PyTuple_GET_SIZE(defaults) : -1;
  return index >= 0 ? PyTuple_GET_ITEM(defaults, index) : nullptr;
}

GuardRecord argumentCountFailure(const FunctionInfo &info, size_t count, PyObject *names) {
  auto parameters =
      llvm::ArrayRef(info.localNames).take_front(info.positionalCount + info.keywordOnlyCount);
  return {"argument_count", info.name, "",
          fmt::format("{} ({})", parameters.size(), fmt::join(parameters, ", ")),
          names ? fmt::format("{} and the keywords {}", count, reprOf(names))
                : std::to_string(count)};
}

} // namespace pvjit
