#include "StartingState.h"

#include "pvjit/Runtime/NumPy.h"

namespace pvjit::oracle {
namespace {

llvm::ArrayRef<PyObject *> itemsOf(PyObject *tuple) {
  return tuple ? llvm::ArrayRef(PySequence_Fast_ITEMS(tuple), PyTuple_GET_SIZE(tuple))
               : llvm::ArrayRef<PyObject *>();
}

void restoreContents(const Ref &object, const Ref &copy) {
  if (PyDict_Check(object.get()) || PySet_Check(object.get())) {
    // Rebuilding an unchanged set could change its order.
    if (PyObject_Length(object.get()) == PyObject_Length(copy.get()) && PySet_Check(object.get()) &&
        PyObject_RichCompareBool(object.get(), copy.get(), Py_EQ) == 1)
      return;
    object.attribute("clear")();
    object.attribute("update")(copy);
  } else {
    Ref everything = numpy::isArray(object.get())
                         ? Ref::borrow(Py_Ellipsis)
                         : Ref::steal(PySlice_New(nullptr, nullptr, nullptr));
    PyObject_SetItem(object.get(), everything.get(), copy.get());
  }
}

} // namespace

SavedGlobals::SavedGlobals(Program &program) : program(program) { saveContents(program.function); }

void SavedGlobals::saveFunction(PyObject *function) {
  saveNames(PyFunction_GET_CODE(function), PyFunction_GET_GLOBALS(function));
  for (PyObject *cell : itemsOf(PyFunction_GET_CLOSURE(function))) {
    variables.push_back({Ref::borrow(cell), {}, Ref::borrow(PyCell_GET(cell))});
    saveContents(PyCell_GET(cell));
  }
  for (PyObject *value : itemsOf(PyFunction_GET_DEFAULTS(function)))
    saveContents(value);
}

void SavedGlobals::saveNames(PyObject *code, PyObject *globals) {
  auto *source = reinterpret_cast<PyCodeObject *>(code);
  for (PyObject *name : itemsOf(source->co_names)) {
    variables.push_back(
        {Ref::borrow(globals), Ref::borrow(name), Ref::borrow(PyDict_GetItem(globals, name))});
    saveContents(variables.back().value.get());
  }
  for (PyObject *constant : itemsOf(source->co_consts))
    if (PyCode_Check(constant))
      saveNames(constant, globals);
}

void SavedGlobals::saveContents(PyObject *object) {
  if (!object || !visited.insert(object).second)
    return;
  if (PyObject *callee = object == program.function ? object : program.ownFunction(object)) {
    saveFunction(callee);
  } else if (PyList_CheckExact(object) || PyDict_CheckExact(object) || PySet_CheckExact(object) ||
             PyByteArray_CheckExact(object) || numpy::isPlainDataArray(object)) {
    if (Ref copy = Ref::borrow(object).attribute("copy")())
      contents.emplace_back(Ref::borrow(object), copy);
    PyErr_Clear();
  }
}

void SavedGlobals::restore() const {
  for (const auto &[holder, name, value] : variables) {
    if (!name)
      PyCell_Set(holder.get(), value.get());
    else if (PyDict_GetItem(holder.get(), name.get()) != value.get())
      value ? PyDict_SetItem(holder.get(), name.get(), value.get())
            : PyDict_DelItem(holder.get(), name.get());
  }
  for (const auto &[object, copy] : contents) {
    restoreContents(object, copy);
    // A read-only array refuses, and has not changed.
    PyErr_Clear();
  }
}

} // namespace pvjit::oracle
