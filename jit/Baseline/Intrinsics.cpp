#include "Intrinsics.h"

#include "Quiet.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {
namespace {

Peeked peekByName(PyObject *owner, PyObject *name) {
  return PyUnicode_CheckExact(name) && PyUnicode_CHECK_INTERNED(name) != 0 ? peek(owner, name)
                                                                           : Peeked();
}

PyObject *getAttribute(PyObject *owner, PyObject *name, PyObject *otherwise) {
  Peeked peeked = peekByName(owner, name);
  return peeked.found == Plain ? peeked.object : peeked.found == 0 ? otherwise : nullptr;
}

int64_t hasAttribute(PyObject *owner, PyObject *name) {
  unsigned found = peekByName(owner, name).found;
  return found == 0 ? 0 : found == Plain || found == Method ? 1 : -1;
}

PyObject *classOf(PyObject *object) { return asObject(Py_TYPE(object)); }

int64_t ordinal(PyObject *text) {
  return PyUnicode_CheckExact(text) && pvjitStrLength(text) == 1 ? pvjitOrdinal(text) : -1;
}

/// The second is chosen only if it is strictly beyond the first.
template <typename IsBeyond>
PyObject *extreme(PyObject *first, PyObject *second) {
  if (PyFloat_CheckExact(first) && PyFloat_CheckExact(second))
    return IsBeyond()(PyFloat_AS_DOUBLE(second), PyFloat_AS_DOUBLE(first)) ? second : first;
  int64_t left = 0, right = 0;
  if (!PyLong_CheckExact(first) || !PyLong_CheckExact(second) ||
      !cpython::readInt<2>(first, left) || !cpython::readInt<2>(second, right))
    return nullptr;
  return IsBeyond()(right, left) ? second : first;
}

PyObject *append(PyObject *list, PyObject *item) {
  if (!PyList_Check(list))
    return nullptr;
  if (Py_ssize_t size = Py_SIZE(list); size < as<PyListObject>(list)->allocated) {
    as<PyListObject>(list)->ob_item[size] = retain(item);
    Py_SET_SIZE(list, size + 1);
  } else if (!quiet::growAndAppend(list, retain(item))) {
    release(item);
    return nullptr;
  }
  return Py_None;
}

PyObject *popLast(PyObject *list) {
  return PyList_Check(list) && Py_SIZE(list) > 0 ? pvjitPop(list) : nullptr;
}

PyObject *getItem(PyObject *dict, PyObject *key, PyObject *otherwise) {
  PyObject *found = PyDict_Check(dict) ? pvjitLookUp(dict, key) : nullptr;
  return found != pvjitExhausted ? found : otherwise ? otherwise : Py_None;
}

template <int Direction>
int64_t hasAffix(PyObject *text, PyObject *affix) {
  return PyUnicode_Check(text) && PyUnicode_Check(affix)
             ? PyUnicode_Tailmatch(text, affix, 0, PY_SSIZE_T_MAX, Direction)
             : -1;
}

template <bool (*Test)(PyObject *)>
int64_t testText(PyObject *text) {
  return PyUnicode_CheckExact(text) ? int64_t(Test(text)) : -1;
}

template <typename Function>
const void *address(Function *function) {
  return reinterpret_cast<const void *>(function);
}

Intrinsic intrinsics[] = {
    {nullptr, "len", 1, 1, Operand::Int, address(quiet::length)},
    {nullptr, "isinstance", 2, 2, Operand::Bool, address(isInstance)},
    {nullptr, "type", 1, 1, Operand::Borrowed, address(classOf)},
    {nullptr, "bool", 1, 1, Operand::Bool, address(quiet::truth)},
    {nullptr, "getattr", 2, 3, Operand::Borrowed, address(getAttribute)},
    {nullptr, "hasattr", 2, 2, Operand::Bool, address(hasAttribute)},
    {nullptr, "ord", 1, 1, Operand::Int, address(ordinal)},
    {nullptr, "min", 2, 2, Operand::Borrowed, address(extreme<std::less<>>)},
    {nullptr, "max", 2, 2, Operand::Borrowed, address(extreme<std::greater<>>)},
    {&PyList_Type, "append", 2, 2, Operand::Borrowed, address(append)},
    {&PyList_Type, "pop", 1, 1, Operand::Owned, address(popLast)},
    {&PyDict_Type, "get", 2, 3, Operand::Borrowed, address(getItem)},
    {&PyUnicode_Type, "startswith", 2, 2, Operand::Bool, address(hasAffix<-1>)},
    {&PyUnicode_Type, "endswith", 2, 2, Operand::Bool, address(hasAffix<1>)},
    {&PyUnicode_Type, "isalnum", 1, 1, Operand::Bool, address(testText<pvjitStrIsAlnum>)},
    {&PyUnicode_Type, "isalpha", 1, 1, Operand::Bool, address(testText<pvjitStrIsAlpha>)},
    {&PyUnicode_Type, "isdigit", 1, 1, Operand::Bool, address(testText<pvjitStrIsDigit>)},
    {&PyUnicode_Type, "isspace", 1, 1, Operand::Bool, address(testText<pvjitStrIsSpace>)},
};

/// The module may have been given something else under the name.
bool isOriginal(PyObject *builtin, PyObject *module, llvm::StringRef name) {
  if (PyCFunction_Check(builtin))
    return PyCFunction_GET_SELF(builtin) == module &&
           as<PyCFunctionObject>(builtin)->m_ml->ml_name == name;
  return PyType_Check(builtin) && as<PyTypeObject>(builtin)->tp_name == name &&
         !PyType_HasFeature(as<PyTypeObject>(builtin), Py_TPFLAGS_HEAPTYPE);
}

} // namespace

bool findIntrinsics() {
  Ref module = Ref::borrow(PyDict_GetItemString(PyImport_GetModuleDict(), "builtins"));
  for (Intrinsic &row : intrinsics) {
    Ref found = (row.owner ? Ref::borrow(row.owner) : module).attribute(row.name);
    PyErr_Clear();
    if (found && (row.owner || isOriginal(found.get(), module.get(), row.name)))
      row.callee = found.release();
  }
  builtinsModule = module.release();
  return builtinsModule != nullptr;
}

unsigned intrinsicFor(const Call &call) {
  if (PyFunction_Check(call.callee))
    return 0;
  const Intrinsic *row = llvm::find_if(intrinsics, [&](const Intrinsic &each) {
    bool isBound = PyCFunction_CheckExact(call.callee) &&
                   as<PyCFunctionObject>(call.callee)->m_ml == each.definition();
    size_t count = call.count + (isBound ? 1 : 0);
    return (isBound || each.callee == call.callee) && each.fewest <= count && count <= each.most;
  });
  return row == std::end(intrinsics) ? 0 : row - intrinsics + 1;
}

const Intrinsic &intrinsicAt(unsigned row) { return intrinsics[row - 1]; }

} // namespace pvjit::baseline
