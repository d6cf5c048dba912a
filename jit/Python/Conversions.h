// The API's plain structures as Python objects.
#pragma once

#include "pvjit/Record.h"
#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

template <typename Items, typename Convert>
PyObject *toList(const Items &items, Convert convert) {
  Ref list = Ref::steal(PyList_New(0));
  for (const auto &item : items)
    if (Ref value = convert(item); !list || !value || PyList_Append(list.get(), value.get()) < 0)
      return nullptr;
  return list.release();
}

/// PyMethodDef has one type for functions of every calling convention.
template <typename Function>
PyCFunction asMethod(Function *function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(function));
}

Ref toDict(const Record &record);
Ref toDict(const Stats &stats);
Ref toDict(const Options &options);
/// From keyword arguments. Nothing if an exception is set.
std::optional<Options> parseOptions(PyObject *keywords);
/// False, with an exception set, if one has a value that means nothing.
bool checkOptions(const Options &options);
std::string explanation(const Record &record, const std::string &details);

/// What `explain` gives: a string that can also render itself. `annotations` may be empty.
Ref toExplanation(const Record &record, const std::string &details, const std::string &annotations);

} // namespace pvjit
