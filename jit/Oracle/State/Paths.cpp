// Names an object of a census by the way to it from a root.
#include "Census.h"
#include "Oracle/OracleTuning.h"

#include <fmt/format.h>

namespace pvjit::oracle {
namespace {

constexpr llvm::StringLiteral tokenStart = "<object #";

/// Nothing if it is not one of the values.
std::optional<Ref> keyOf(PyObject *dict, PyObject *wanted) {
  PyObject *key = nullptr, *value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value) != 0;)
    if (value == wanted)
      return Ref::borrow(key);
  return std::nullopt;
}

std::string stepTo(PyObject *parent, PyObject *child) {
  if (std::optional<Ref> key = PyDict_Check(parent) ? keyOf(parent, child) : std::nullopt)
    return kindOf(Py_TYPE(key->get())) == Kind::Atom ? "[" + reprOf(key->get()) + "]" : "[...]";
  if (PyList_Check(parent) || PyTuple_Check(parent))
    for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(parent); ++index)
      if (PySequence_Fast_GET_ITEM(parent, index) == child)
        return fmt::format("[{}]", index);
  if (PyType_Check(parent) && reinterpret_cast<PyTypeObject *>(parent)->tp_dict == child)
    return ".__dict__";
  for (const char *name : {"__dict__", "__class__", "__closure__", "cell_contents", "__defaults__",
                           "__kwdefaults__", "__globals__", "__self__", "__func__", "base"}) {
    Ref value = Ref::steal(PyObject_GenericGetAttr(parent, toStr(name).get()));
    PyErr_Clear();
    if (value.get() == child)
      return std::string(".") + name;
    if (value && llvm::StringRef(name) == "__dict__" && PyDict_Check(value.get()))
      if (std::optional<Ref> key = keyOf(value.get(), child))
        return "." + textOf(key->get());
  }
  return fmt::format(".<{}>", Py_TYPE(child)->tp_name);
}

} // namespace

std::string Census::tokenOf(uint32_t index) {
  return fmt::format("{}{}>", tokenStart.str(), index);
}

std::string Census::pathOf(uint32_t index) const {
  std::string path;
  for (; entries[index].parent != none; index = entries[index].parent)
    if (path.size() < tuning::longestPath)
      path.insert(0, stepTo(entries[entries[index].parent].object, entries[index].object));
  auto root = llvm::find_if(
      roots, [&](const Root &each) { return each.object.get() == entries[index].object; });
  return root->name + (path.size() < tuning::longestPath ? "" : "...") + path;
}

std::string Census::withNames(llvm::StringRef text) const {
  std::string named;
  for (size_t start = 0; (start = text.find(tokenStart)) != llvm::StringRef::npos;) {
    llvm::StringRef rest = text.substr(start + tokenStart.size());
    uint32_t index = 0;
    bool isToken = !rest.consumeInteger(10, index) && rest.consume_front(">") &&
                   index < entries.size() && objectAt(index);
    named += isToken ? text.take_front(start).str() + pathOf(index) : text.drop_back(rest.size());
    text = rest;
  }
  return named + text.str();
}

} // namespace pvjit::oracle
