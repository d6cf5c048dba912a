// Operators, subscripts, attributes and globals, on objects of any class.
#include "CallSite.h"

#include "RuntimeTuning.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/SpecialMethods.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

using namespace pvjit;

namespace {

PyObject *power(PyObject *base, PyObject *exponent) {
  return PyNumber_Power(base, exponent, Py_None);
}
PyObject *powerInPlace(PyObject *base, PyObject *exponent) {
  return PyNumber_InPlacePower(base, exponent, Py_None);
}

} // namespace

const binaryfunc pvjit::binaryOperators[] = {PyNumber_Add,
                                             PyNumber_And,
                                             PyNumber_FloorDivide,
                                             PyNumber_Lshift,
                                             PyNumber_MatrixMultiply,
                                             PyNumber_Multiply,
                                             PyNumber_Remainder,
                                             PyNumber_Or,
                                             power,
                                             PyNumber_Rshift,
                                             PyNumber_Subtract,
                                             PyNumber_TrueDivide,
                                             PyNumber_Xor};
const binaryfunc pvjit::inPlaceOperators[] = {PyNumber_InPlaceAdd,
                                              PyNumber_InPlaceAnd,
                                              PyNumber_InPlaceFloorDivide,
                                              PyNumber_InPlaceLshift,
                                              PyNumber_InPlaceMatrixMultiply,
                                              PyNumber_InPlaceMultiply,
                                              PyNumber_InPlaceRemainder,
                                              PyNumber_InPlaceOr,
                                              powerInPlace,
                                              PyNumber_InPlaceRshift,
                                              PyNumber_InPlaceSubtract,
                                              PyNumber_InPlaceTrueDivide,
                                              PyNumber_InPlaceXor};
const unaryfunc pvjit::unaryOperators[] = {PyNumber_Negative, PyNumber_Positive, PyNumber_Invert,
                                           PyNumber_Absolute};

bool pvjit::isInertOrRowOfThem(PyObject *object) {
  return isInert(object) ||
         ((PyList_CheckExact(object) || PyTuple_CheckExact(object)) &&
          Py_SIZE(object) <= tuning::inertRowLength &&
          llvm::all_of(Operands(PySequence_Fast_ITEMS(object), Py_SIZE(object)), isInert));
}

PyObject *pvjitUnary(SITE, int64_t kind, PyObject *operand) {
  return unaryOperators[kind](operand);
}

PyObject *pvjitBinary(SITE, int64_t kind, PyObject *lhs, PyObject *rhs) {
  enterPythonUnless(native, site, {lhs, rhs}, isInertOrRowOfThem);
  return numpy::layoutDependsOnCaller(lhs, rhs) ? nullptr : binaryOperators[kind](lhs, rhs);
}

PyObject *pvjitInPlace(SITE, int64_t kind, PyObject *lhs, PyObject *rhs) {
  // Native code would not notice the write, so CPython makes it.
  if (cpython::isFrameLocals(lhs))
    return nullptr;
  enterPythonUnless(native, site, {lhs, rhs}, isInert);
  return inPlaceOperators[kind](lhs, rhs);
}

PyObject *pvjitCompare(SITE, int64_t kind, PyObject *lhs, PyObject *rhs) {
  if (PyObject *result = pvjitComparePlainly(lhs, rhs, int(kind)))
    return result;
  enterPythonUnless(native, site, {lhs, rhs}, isInertOrRowOfThem);
  return PyObject_RichCompare(lhs, rhs, int(kind));
}

int64_t pvjitContains(SITE, PyObject *container, PyObject *item) {
  enterPythonUnless(native, site, {container, item}, isInertOrRowOfThem);
  return PySequence_Contains(container, item);
}

PyObject *pvjitLength(SITE, PyObject *object) {
  enterPythonUnless(native, site, object, isInert);
  Py_ssize_t size = PyObject_Length(object);
  return size < 0 ? nullptr : PyLong_FromSsize_t(size);
}

PyObject *pvjitFinish(SITE, PyObject *result, PyObject **operands, int64_t count) {
  return finishSpecial(CallSite(native, site).instruction(), Ref::borrow(result),
                       Operands(operands, count))
      .release();
}

PyObject *pvjitGetItem(SITE, PyObject *container, PyObject *key) {
  return PyObject_GetItem(container, key);
}

int64_t pvjitSetItem(SITE, PyObject *container, PyObject *key, PyObject *value) {
  // Native code would not notice the write, so CPython makes it.
  if (cpython::isFrameLocals(container))
    return -1;
  pvjitEnterPython(native, site);
  return PyObject_SetItem(container, key, value);
}

int64_t pvjitDelItem(SITE, PyObject *container, PyObject *key) {
  return PyObject_DelItem(container, key);
}

PyObject *pvjitGetAttr(SITE, PyObject *name, PyObject *object) {
  return PyObject_GetAttr(object, name);
}

int64_t pvjitSetAttr(SITE, PyObject *name, PyObject *value, PyObject *object) {
  return PyObject_SetAttr(object, name, value);
}

int64_t pvjitDelAttr(SITE, PyObject *name, PyObject *object) {
  return PyObject_SetAttr(object, name, nullptr);
}

PyObject *pvjitGetGlobal(SITE, PyObject *name) {
  PyFunctionObject *function = CallSite(native, site).function();
  PyObject *value = PyDict_GetItem(function->func_globals, name);
  value = value ? value : PyDict_GetItem(function->func_builtins, name);
  return value && !cpython::isLazyImport(value) ? Py_NewRef(value) : nullptr;
}

int64_t pvjitSetGlobal(SITE, PyObject *name, PyObject *value) {
  return PyDict_SetItem(CallSite(native, site).function()->func_globals, name, value);
}

int64_t pvjitDelGlobal(SITE, PyObject *name) {
  PyObject *globals = CallSite(native, site).function()->func_globals;
  return PyDict_GetItem(globals, name) ? PyDict_DelItem(globals, name) : -1;
}
