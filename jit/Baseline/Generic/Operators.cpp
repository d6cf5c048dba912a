// Operators and subscripts.
#include "Handlers.h"

#include "Baseline/Frames.h"
#include "Helpers/Operations.h"

#include "pvjit/ABI/Enums.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

namespace pvjit::baseline::handlers {
namespace {

PyObject *dropBoth(PyObject **top, PyObject *result) {
  drop<cpython::operatorsDropInReverse>(top, 2);
  return result;
}

PyObject *boolForStatus(int status, bool isNegated) {
  return status < 0 ? nullptr : boolFor((status != 0) != isNegated);
}

/// As CPython, it lets a string grow in place if its only other reference is about to be replaced.
PyObject *concatenate(PyObject **top, const Step &next, Frame *frame) {
  if (next.op == Op::StoreLocal && objectIn(slotsOf(frame)[next.argument]) == top[-2])
    release(takeSlot(frame, next.argument));
  PyObject *text = top[-2];
  PyUnicode_Append(&text, top[-1]);
  release(top[-1]);
  return text;
}

/// Masks of 64 bits are just too wide for native code.
PyObject *onInts(BinaryKind kind, PyObject *lhs, PyObject *rhs) {
  using enum BinaryKind;
  __int128 left = 0, right = 0;
  if ((kind == And || kind == Or || kind == Xor) && cpython::readWideInt(lhs, left) &&
      cpython::readWideInt(rhs, right)) {
    __int128 result = kind == And ? left & right : kind == Or ? left | right : left ^ right;
    if (result == int64_t(result))
      return pvjitAllocateInt(int64_t(result));
    if (result == uint64_t(result))
      return PyLong_FromUnsignedLongLong(uint64_t(result));
  }
  return binaryOperators[size_t(kind)](lhs, rhs);
}

/// As its slot would call it, with the arguments borrowed.
template <typename... Objects>
PyObject *callSpecial(PyThreadState *thread, PyObject *function, Objects... objects) {
  PyObject *arguments[] = {retain(objects)...};
  return callFunction(arguments, std::size(arguments), retain(function), thread, nullptr);
}

/// Whether it is a dict whose class has a dict's own method of that name.
bool actsAsDict(PyObject *object, PyObject *name) {
  if (!PyDict_Check(object))
    return false;
  PyObject *method = accessOf(Py_TYPE(object), name).object;
  return method &&
         (Py_IS_TYPE(method, &PyMethodDescr_Type) || Py_IS_TYPE(method, &PyWrapperDescr_Type)) &&
         PyDescr_TYPE(method) == &PyDict_Type && PyDescr_NAME(method) == name;
}

/// Null with no exception unless it is a list or a string between small ints or None.
PyObject *plainSlice(PyObject *sequence, PyObject *start, PyObject *stop) {
  auto read = [](PyObject *bound, int64_t &value) {
    return bound == Py_None || (PyLong_CheckExact(bound) && cpython::readInt<2>(bound, value));
  };
  int64_t from = 0, to = PY_SSIZE_T_MAX;
  bool isList = PyList_CheckExact(sequence);
  return (isList || PyUnicode_CheckExact(sequence)) && read(start, from) && read(stop, to)
             ? (isList ? pvjitListSlice : pvjitStrSlice)(sequence, from, to, 1)
             : nullptr;
}

/// Takes the references of the bounds.
Ref sliceOf(PyObject **bounds) {
  Ref slice = Ref::steal(PySlice_New(bounds[0], bounds[1], nullptr));
  drop<false>(bounds + 2, 2);
  return slice;
}

} // namespace

PyObject *unary(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, unaryOperators[step.argument](top[-1]));
}

PyObject *logicalNot(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, boolForStatus(PyObject_IsTrue(top[-1]), /*isNegated=*/true));
}

PyObject *toBool(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, boolForStatus(PyObject_IsTrue(top[-1]), /*isNegated=*/false));
}

PyObject *binary(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *lhs = top[-2], *rhs = top[-1];
  if (PyLong_CheckExact(lhs) && PyLong_CheckExact(rhs))
    return dropBoth(top, onInts(BinaryKind(step.argument), lhs, rhs));
  if (BinaryKind(step.argument) == BinaryKind::Add && PyUnicode_CheckExact(lhs) &&
      PyUnicode_CheckExact(rhs))
    return concatenate(top, (&step)[1], cpython::currentFrame(thread));
  // NumPy reuses a temporary only if the interpreter itself is its caller.
  if ((Py_REFCNT(lhs) == 1 && numpy::isWorthReusing(lhs)) ||
      (Py_REFCNT(rhs) == 1 && numpy::isWorthReusing(rhs)))
    return runAlone(top, step, thread);
  return dropBoth(
      top, (step.op == Op::InPlace ? inPlaceOperators : binaryOperators)[step.argument](lhs, rhs));
}

PyObject *compare(PyObject **top, Step &step, PyThreadState *) {
  PyObject *result = PyObject_RichCompare(top[-2], top[-1], step.argument);
  drop(top, 2);
  if (!result || !step.isVariant || PyBool_Check(result))
    return result;
  int truth = PyObject_IsTrue(result);
  release(result);
  return boolForStatus(truth, /*isNegated=*/false);
}

PyObject *is(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, boolFor((top[-2] == top[-1]) != (step.argument != 0)));
}

PyObject *contains(PyObject **top, Step &step, PyThreadState *thread) {
  static PyObject *const name = PyUnicode_InternFromString("__contains__");
  int truth = -1;
  if (PyObject *method = specialMethod(top[-1], name)) {
    if (Ref answer = Ref::steal(callSpecial(thread, method, top[-1], top[-2])))
      truth = PyObject_IsTrue(answer.get());
  } else {
    truth = actsAsDict(top[-1], name) ? PyDict_Contains(top[-1], top[-2])
                                      : PySequence_Contains(top[-1], top[-2]);
  }
  return consume(top, step, boolForStatus(truth, step.argument != 0));
}

PyObject *getItem(PyObject **top, Step &, PyThreadState *thread) {
  static PyObject *const name = PyUnicode_InternFromString("__getitem__");
  PyObject *container = top[-2], *key = top[-1];
  if (PyObject *method = specialMethod(container, name))
    return dropBoth(top, callSpecial(thread, method, container, key));
  if (PyDict_CheckExact(container) || !actsAsDict(container, name))
    return dropBoth(top, PyObject_GetItem(container, key));
  PyObject *found = pvjitFindItem(container, key);
  return dropBoth(top,
                  found ? retain(found) : PyDict_Type.tp_as_mapping->mp_subscript(container, key));
}

PyObject *setItem(PyObject **top, Step &step, PyThreadState *thread) {
  static PyObject *const name = PyUnicode_InternFromString("__setitem__");
  PyObject *value = top[-3], *container = top[-2], *key = top[-1];
  int status = 0;
  if (PyDict_CheckExact(container) || actsAsDict(container, name))
    status = PyDict_SetItem(container, key, value);
  else if (PyObject *method = specialMethod(container, name))
    status = Ref::steal(callSpecial(thread, method, container, key, value)) ? 0 : -1;
  else
    status = PyObject_SetItem(container, key, value);
  return consume(top, step, outcomeOf(status));
}

PyObject *deleteItem(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, outcomeOf(PyObject_DelItem(top[-2], top[-1])));
}

PyObject *getSlice(PyObject **top, Step &step, PyThreadState *) {
  if (PyObject *part = plainSlice(top[-3], top[-2], top[-1]))
    return consume(top, step, part);
  Ref container = Ref::steal(top[-3]), slice = sliceOf(top - 2);
  return slice ? PyObject_GetItem(container.get(), slice.get()) : nullptr;
}

PyObject *setSlice(PyObject **top, Step &, PyThreadState *) {
  Ref slice = sliceOf(top - 2);
  PyObject *outcome = slice ? outcomeOf(PyObject_SetItem(top[-3], slice.get(), top[-4])) : nullptr;
  slice = {};
  drop(top - 2, 2);
  return outcome;
}

} // namespace pvjit::baseline::handlers
