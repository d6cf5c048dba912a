#include "Quiet.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline::quiet {
namespace {

bool isAlwaysTrue(PyTypeObject *type) {
  return !(type->tp_as_number && type->tp_as_number->nb_bool) &&
         !(type->tp_as_mapping && type->tp_as_mapping->mp_length) &&
         !(type->tp_as_sequence && type->tp_as_sequence->sq_length);
}

bool comparesIdentity(PyObject *object) {
  return Py_TYPE(object)->tp_richcompare == PyBaseObject_Type.tp_richcompare || object == Py_None;
}

[[gnu::always_inline]] inline int64_t compare(PyObject *lhs, PyObject *rhs) {
  bool isText = PyUnicode_CheckExact(lhs);
  if (isText && PyUnicode_CheckExact(rhs))
    return int64_t(pvjitStrEquals(lhs, rhs));
  if (int64_t left = 0, right = 0; PyLong_CheckExact(lhs) && PyLong_CheckExact(rhs))
    return cpython::readInt<2>(lhs, left) && cpython::readInt<2>(rhs, right)
               ? int64_t(left == right)
               : -1;
  return (isText || comparesIdentity(lhs)) && (PyUnicode_CheckExact(rhs) || comparesIdentity(rhs))
             ? int64_t(lhs == rhs)
             : -1;
}

} // namespace

bool isPlain(PyTypeObject *type) {
  return type->tp_hash == PyBaseObject_Type.tp_hash &&
         type->tp_richcompare == PyBaseObject_Type.tp_richcompare && isAlwaysTrue(type);
}

int64_t truth(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  if (object == Py_None || type == &PyBool_Type)
    return int64_t(object == Py_True);
  if (int64_t size = length(object); size >= 0)
    return int64_t(size > 0);
  return type == &PyLong_Type || type == &PyFloat_Type ? type->tp_as_number->nb_bool(object)
         : isAlwaysTrue(type)                          ? 1
                                                       : -1;
}

int64_t length(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  return type == &PyList_Type || type == &PyTuple_Type || type == &PyBytes_Type ? Py_SIZE(object)
         : type == &PyUnicode_Type     ? pvjitStrLength(object)
         : type == &PyDict_Type        ? PyDict_GET_SIZE(object)
         : PyAnySet_CheckExact(object) ? PySet_GET_SIZE(object)
                                       : -1;
}

int64_t areEqual(PyObject *lhs, PyObject *rhs) { return compare(lhs, rhs); }

int64_t contains(PyObject *container, PyObject *item) {
  if (PyDict_CheckExact(container)) {
    PyObject *found = pvjitLookUp(container, item);
    return found ? int64_t(found != pvjitExhausted) : -1;
  }
  if (PyAnySet_CheckExact(container))
    return pvjitFindInSet(container, item);
  if (PyUnicode_CheckExact(container))
    return PyUnicode_CheckExact(item) ? int64_t(pvjitStrContains(container, item)) : -1;
  if (!PyTuple_CheckExact(container) && !PyList_CheckExact(container))
    return -1;
  for (PyObject *each : llvm::ArrayRef(PySequence_Fast_ITEMS(container), Py_SIZE(container)))
    if (int64_t answer = each == item ? 1 : compare(each, item); answer != 0)
      return answer;
  return 0;
}

PyObject *dictItem(PyObject *dict, PyObject *key) {
  return PyDict_CheckExact(dict) ? pvjitFindItem(dict, key) : nullptr;
}

bool growAndAppend(PyObject *list, PyObject *item) {
  if (PyList_Append(list, item) < 0) {
    PyErr_Clear();
    return false;
  }
  release(item);
  return true;
}

PyObject *storeInt(PyObject **place, int64_t value) {
  return cpython::overwriteInt(*place, value) ? nullptr
                                              : std::exchange(*place, pvjitAllocateInt(value));
}

PyObject *storeFloat(PyObject **place, double value) {
  if (PyObject *old = *place; !old || !PyFloat_CheckExact(old) || Py_REFCNT(old) != 1)
    return std::exchange(*place, pvjitAllocateFloat(value));
  as<PyFloatObject>(*place)->ob_fval = value;
  return nullptr;
}

} // namespace pvjit::baseline::quiet
