#include "pvjit/Oracle/Snapshot.h"

#include "pvjit/Runtime/NumPy.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <fmt/format.h>

namespace pvjit::oracle {
namespace {

/// A longer chain, such as a linked list, is compared only this far.
constexpr unsigned deepest = 2000;

bool isAtom(PyObject *object) {
  return object == Py_None || object == Py_Ellipsis || object == Py_NotImplemented ||
         PyBool_Check(object) || PyUnicode_CheckExact(object) || PyBytes_CheckExact(object) ||
         PyRange_Check(object);
}

bool isKnownByName(PyObject *object) {
  return PyType_Check(object) || PyFunction_Check(object) || PyCFunction_Check(object) ||
         PyModule_Check(object);
}

std::string integerText(PyObject *integer) {
  // Decimal has a length limit, and a subclass may have a repr of its own.
  Ref text = Ref::steal(PyNumber_ToBase(integer, 10));
  PyErr_Clear();
  return textOf((text ? text : Ref::steal(PyNumber_ToBase(integer, 16))).get());
}

void setDoubles(Snapshot &snapshot, const char *element, llvm::ArrayRef<double> parts) {
  snapshot.element = element;
  snapshot.bytes.assign(reinterpret_cast<const char *>(parts.data()),
                        parts.size() * sizeof(double));
}

bool isNumPyScalar(PyObject *object) {
  return numpy::isLoaded() &&
         PyObject_IsInstance(object, importModule("numpy").attribute("generic").get()) == 1;
}

} // namespace

Snapshot Photographer::take(std::string label, PyObject *object) {
  PyErr_Clear();
  Snapshot snapshot{std::move(label), object ? Py_TYPE(object)->tp_name : "unreadable"};
  if (!object || depth == deepest)
    return snapshot;
  if (PyFloat_CheckExact(object)) {
    setDoubles(snapshot, "f8", PyFloat_AS_DOUBLE(object));
  } else if (PyComplex_CheckExact(object)) {
    setDoubles(snapshot, "c16", {PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)});
  } else if (PyLong_CheckExact(object)) {
    snapshot.text = integerText(object);
  } else if (isAtom(object)) {
    snapshot.text = reprOf(object);
  } else if (isKnownByName(object)) {
    Ref name = Ref::borrow(object).attribute(PyModule_Check(object) ? "__name__" : "__qualname__");
    snapshot.text = name ? textOf(name.get()) : "";
  } else {
    size_t parentLength = path.size();
    path += snapshot.label;
    llvm::SaveAndRestore deeper(depth, depth + 1);
    addParts(snapshot, object);
    path.resize(parentLength);
  }
  PyErr_Clear();
  return snapshot;
}

void Photographer::addParts(Snapshot &snapshot, PyObject *object) {
  if (PyTuple_CheckExact(object))
    return addItems(snapshot, object);
  if (isNumPyScalar(object))
    return addArray(snapshot, object);
  if (auto [earlier, isNew] = seen.try_emplace(object, path, Ref::borrow(object)); !isNew) {
    snapshot.text = "the same object as " + earlier->second.first;
    return;
  }
  if (PyList_CheckExact(object) || PyAnySet_CheckExact(object))
    addItems(snapshot, object);
  else if (PyDict_CheckExact(object))
    addEntries(snapshot, object);
  else if (numpy::isArray(object))
    addArray(snapshot, object);
  else
    addReduced(snapshot, object);
}

void Photographer::addArray(Snapshot &snapshot, PyObject *object) {
  Ref array = importModule("numpy").attribute("asarray")(Ref::borrow(object));
  Ref dtype = array.attribute("dtype");
  if (!dtype)
    return;
  auto flag = [&](const char *name) {
    return array.attribute("flags").attribute(name).get() == Py_True;
  };
  Ref shape = array.attribute("shape");
  if (numpy::isArray(object))
    snapshot.type += fmt::format(" {} {} {}", textOf(dtype.get()), reprOf(shape.get()),
                                 flag("c_contiguous")   ? "C"
                                 : flag("f_contiguous") ? "F"
                                                        : "strided");
  for (Py_ssize_t axis = 0; axis < PyTuple_GET_SIZE(shape.get()); ++axis)
    snapshot.shape.push_back(PyLong_AsLongLong(PyTuple_GET_ITEM(shape.get(), axis)));

  std::string code = textOf(dtype.attribute("str").get()).substr(1);
  // Any half is a float, and a long double has padding that means nothing.
  code = code == "f2" ? "f4" : code;
  if (llvm::is_contained(
          {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"}, code)) {
    Ref bytes = array.attribute("astype")(toStr(code)).attribute("tobytes")();
    snapshot.element = code;
    if (bytes)
      snapshot.bytes.assign(PyBytes_AS_STRING(bytes.get()), PyBytes_GET_SIZE(bytes.get()));
  } else {
    Ref plain = code == "f16" || code == "c32" ? array.attribute("astype")(toStr("U64")) : array;
    snapshot.children.push_back(take(".tolist()", plain.attribute("tolist")().get()));
  }
  // Such as a masked array's mask.
  if (Ref attributes = Ref::borrow(object).attribute("__dict__"))
    snapshot.children.push_back(take(".__dict__", attributes.get()));
}

void Photographer::addItems(Snapshot &snapshot, PyObject *iterable) {
  Ref items = Ref::steal(PySequence_Tuple(iterable));
  for (Py_ssize_t index = 0; items && index < PyTuple_GET_SIZE(items.get()); ++index)
    snapshot.children.push_back(
        take(fmt::format("[{}]", index), PyTuple_GET_ITEM(items.get(), index)));
}

void Photographer::addEntries(Snapshot &snapshot, PyObject *dict) {
  Ref copy = Ref::steal(PyDict_Copy(dict));
  PyObject *key = nullptr, *value = nullptr;
  for (Py_ssize_t at = 0; copy && PyDict_Next(copy.get(), &at, &key, &value) != 0;) {
    if (isAtom(key) || PyLong_CheckExact(key) || PyFloat_CheckExact(key)) {
      snapshot.children.push_back(take("[" + reprOf(key) + "]", value));
      snapshot.children.back().key = textOf(key);
      continue;
    }
    // Its repr may hold an address.
    std::string position = std::to_string(snapshot.children.size() / 2);
    snapshot.children.push_back(take("<key " + position + ">", key));
    snapshot.children.push_back(take("<value " + position + ">", value));
  }
}

/// What pickle would save is the state of any other object. One that refuses is compared by its
/// type, and by its attributes if it has any.
void Photographer::addReduced(Snapshot &snapshot, PyObject *object) {
  if (PyExceptionInstance_Check(object))
    snapshot.text = textOf(object);
  Ref reduced = Ref::borrow(object).attribute("__reduce_ex__")(Ref::steal(PyLong_FromLong(4)));
  PyErr_Clear();
  if (!reduced || !PyTuple_Check(reduced.get())) {
    Ref state = reduced ? reduced : Ref::borrow(object).attribute("__dict__");
    if (state)
      snapshot.children.push_back(take(".__dict__", state.get()));
    return;
  }
  const char *labels[] = {"", "<arguments>", "<state>", "<items>", "<entries>"};
  for (Py_ssize_t index = 1;
       index < std::min<Py_ssize_t>(PyTuple_GET_SIZE(reduced.get()), std::size(labels)); ++index) {
    Ref part = Ref::borrow(PyTuple_GET_ITEM(reduced.get(), index));
    if (index >= 3 && part.get() != Py_None)
      part = Ref::steal(PySequence_Tuple(part.get()));
    if (part.get() != Py_None)
      snapshot.children.push_back(take(labels[index], part.get()));
  }
}

} // namespace pvjit::oracle
