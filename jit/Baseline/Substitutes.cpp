#include "Substitutes.h"

#include "Baseline.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/PythonCode.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {
namespace {

template <auto Primitive>
PyObject *unary(PyObject *callee, PyObject **arguments, size_t, PyThreadState *) {
  return Primitive(nullptr, 0, callee, arguments[0]);
}

template <auto Primitive>
PyObject *binary(PyObject *callee, PyObject **arguments, size_t count, PyThreadState *) {
  return Primitive(nullptr, 0, callee, arguments[0], count > 1 ? arguments[1] : pvjitExhausted);
}

PyObject *lower(PyObject *callee, PyObject **arguments, size_t count, PyThreadState *) {
  return PyUnicode_CheckExact(arguments[0])
             ? pvjitStrLower(nullptr, 0, callee, arguments[0])
             : PyObject_Vectorcall(callee, arguments, count, nullptr);
}

PyObject *next(PyObject *callee, PyObject **arguments, size_t count, PyThreadState *thread) {
  if (!PyGen_CheckExact(arguments[0]))
    return PyObject_Vectorcall(callee, arguments, count, nullptr);
  PyObject *item = nullptr;
  if (send(thread, arguments[0], Py_None, &item) != PYGEN_RETURN)
    return item;
  if (count == 1)
    item == Py_None ? PyErr_SetNone(PyExc_StopIteration) : cpython::stopIterationWith(item);
  release(item);
  return count == 1 ? nullptr : retain(arguments[1]);
}

/// This is how a named tuple is made.
PyObject *newTuple(PyObject *callee, PyObject **arguments, size_t count, PyThreadState *) {
  PyObject *type = arguments[0], *items = arguments[1];
  if (!PyType_Check(type) || type == asObject(&PyTuple_Type) || !PyTuple_CheckExact(items) ||
      pvjitBuiltinBaseOf(as<PyTypeObject>(type)) != &PyTuple_Type)
    return PyObject_Vectorcall(callee, arguments, count, nullptr);
  PyObject *made = pvjitNewTupleOf(type, Py_SIZE(items));
  for (Py_ssize_t index = 0; index < Py_SIZE(items); ++index)
    PyTuple_SET_ITEM(made, index, retain(PyTuple_GET_ITEM(items, index)));
  return made;
}

Substitute substitutes[] = {
    {"heapq.heappush", 2, 2, binary<pvjitHeapPush>},
    {"heapq.heappop", 1, 1, unary<pvjitHeapPop>},
    {"int", 1, 1, unary<pvjitParseInt>},
    {"float", 1, 1, unary<pvjitParseFloat>},
    {"next", 1, 2, next},
    {"str.join", 2, 2, binary<pvjitStrJoin>},
    {"str.lower", 1, 1, lower},
    {"str.split", 1, 2, binary<pvjitStrSplit>},
    {"tuple.__new__", 2, 2, newTuple},
};

std::string nameOf(PyObject *callee) {
  if (PyCFunction_CheckExact(callee) && PyCFunction_GET_SELF(callee) == asObject(&PyTuple_Type))
    return std::string("tuple.") + as<PyCFunctionObject>(callee)->m_ml->ml_name;
  return PyFunction_Check(callee) ? "" : builtinName(callee);
}

} // namespace

unsigned substituteFor(const Call &call) {
  cpython::NoCollection noFinalisers;
  std::string name = nameOf(call.callee);
  Substitute *row =
      llvm::find_if(substitutes, [&](const Substitute &each) { return each.name == name; });
  if (row == std::end(substitutes))
    return 0;
  if (!row->callee)
    row->callee = retain(call.callee);
  return row->fits(call.callee, call.count) ? row - substitutes + 1 : 0;
}

const Substitute &substituteAt(unsigned row) { return substitutes[row - 1]; }

} // namespace pvjit::baseline
