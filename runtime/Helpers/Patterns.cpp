// The usual cases of class and mapping patterns. CPython runs the instruction for the rest.

#include "CallSite.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

llvm::ArrayRef<PyObject *> itemsOf(PyObject *tuple) {
  return {PySequence_Fast_ITEMS(tuple), size_t(PyTuple_GET_SIZE(tuple))};
}

bool areDistinctNames(llvm::ArrayRef<PyObject *> names) {
  return llvm::all_of(names, [&](PyObject *name) {
    return PyUnicode_CheckExact(name) && PyUnicode_CHECK_INTERNED(name) != 0 &&
           llvm::count(names, name) == 1;
  });
}

bool isSurelyNoInstance(PyObject *subject, PyTypeObject *wanted) {
  static PyObject *const className = PyUnicode_InternFromString("__class__");
  PyTypeObject *type = Py_TYPE(subject);
  return PyType_IsSubtype(type, wanted) == 0 && type->tp_getattro == PyObject_GenericGetAttr &&
         _PyType_Lookup(type, className) == _PyType_Lookup(&PyBaseObject_Type, className);
}

/// The attributes that the pattern reads, of which null is the subject itself. Nothing if that is
/// not plain to see, or is an error.
std::optional<llvm::SmallVector<PyObject *>>
attributesFor(PyTypeObject *type, size_t positionalCount, PyObject *keywords) {
  static PyObject *const orderName = PyUnicode_InternFromString("__match_args__");
  PyObject *order = _PyType_Lookup(type, orderName);
  llvm::SmallVector<PyObject *> names(itemsOf(keywords));
  bool matchesItself =
      positionalCount == 1 && !order && PyType_HasFeature(type, _Py_TPFLAGS_MATCH_SELF);
  if (positionalCount > 0 && !matchesItself) {
    if (!order || !PyTuple_CheckExact(order) || itemsOf(order).size() < positionalCount)
      return std::nullopt;
    names.insert(names.begin(), itemsOf(order).begin(), itemsOf(order).begin() + positionalCount);
  }
  if (!areDistinctNames(names))
    return std::nullopt;
  names.insert(names.begin(), size_t(matchesItself), nullptr);
  return names;
}

PyObject *readAttributes(PyObject *subject, llvm::ArrayRef<PyObject *> names) {
  // A property may replace `__match_args__`.
  auto values = llvm::map_to_vector(names, [](PyObject *name) { return Ref::borrow(name); });
  for (Ref &value : values) {
    value = value ? Ref::steal(PyObject_GetAttr(subject, value.get())) : Ref::borrow(subject);
    if (value)
      continue;
    if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0)
      return nullptr;
    PyErr_Clear();
    Py_RETURN_NONE;
  }
  PyObject *tuple = PyTuple_New(Py_ssize_t(values.size()));
  for (size_t index = 0; tuple && index < values.size(); ++index)
    PyTuple_SET_ITEM(tuple, index, values[index].release());
  return tuple;
}

} // namespace

PyObject *matchPlainKeys(PyObject *subject, PyObject *keys) {
  Ref values = Ref::steal(PyDict_CheckExact(subject) && areDistinctNames(itemsOf(keys))
                              ? PyTuple_New(PyTuple_GET_SIZE(keys))
                              : nullptr);
  if (!values)
    return nullptr;
  for (auto [index, key] : llvm::enumerate(itemsOf(keys))) {
    PyObject *value = pvjitLookUp(subject, key);
    if (!value || value == pvjitExhausted)
      return value ? PyTuple_Pack(3, subject, keys, Py_None) : nullptr;
    PyTuple_SET_ITEM(values.get(), index, Py_NewRef(value));
  }
  return PyTuple_Pack(3, subject, keys, values.get());
}

std::optional<PyObject *> matchPlainClass(size_t positionalCount, Operands inputs) {
  if (!PyType_CheckExact(inputs[1]))
    return std::nullopt;
  auto *type = reinterpret_cast<PyTypeObject *>(inputs[1]);
  if (isSurelyNoInstance(inputs[0], type))
    return Py_NewRef(Py_None);
  auto names = PyObject_TypeCheck(inputs[0], type) ? attributesFor(type, positionalCount, inputs[2])
                                                   : std::nullopt;
  return names ? std::optional(readAttributes(inputs[0], *names)) : std::nullopt;
}

} // namespace pvjit

using namespace pvjit;

PyObject *pvjitMatchClass(SITE, int64_t positionalCount, PyObject **operands, int64_t count) {

  if (std::optional<PyObject *> matched =
          matchPlainClass(positionalCount, Operands(operands, count)))
    return *matched;
  Ref results = Ref::steal(pvjitStep(native, site, operands, count));
  return results ? Py_NewRef(PyTuple_GET_ITEM(results.get(), 0)) : nullptr;
}
