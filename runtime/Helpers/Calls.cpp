// Calls objects, and makes functions.
#include "CallSite.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit {
namespace {

/// The parts of a function that its bytecode may give, by their bit in the instruction's argument.
enum FunctionPart : uint8_t {
  Defaults = 1,
  KeywordDefaults = 2,
  Annotations = 4,
  Closure = 8,
  Annotate = 16
};

/// The generator or coroutine whose `send` is being called with one value, or null.
PyObject *receiverOfSend(llvm::ArrayRef<PyObject *> operands) {
  PyObject *callee = operands[0], *receiver = nullptr;
  const PyMethodDef *method = nullptr;
  if (operands.size() == 2 && PyCFunction_CheckExact(callee)) {
    receiver = PyCFunction_GET_SELF(callee);
    method = reinterpret_cast<PyCFunctionObject *>(callee)->m_ml;
  } else if (operands.size() == 3 && Py_IS_TYPE(callee, &PyMethodDescr_Type) &&
             Py_IS_TYPE(operands[1], PyDescr_TYPE(callee))) {
    receiver = operands[1];
    method = reinterpret_cast<PyMethodDescrObject *>(callee)->d_method;
  }
  return receiver && (PyGen_CheckExact(receiver) || PyCoro_CheckExact(receiver)) &&
                 llvm::StringRef(method->ml_name) == "send" &&
                 pvjitIsResumable(receiver, operands.back())
             ? receiver
             : nullptr;
}

PyObject *sendTo(const CallSite &from, PyObject *generator, PyObject *sent) {
  PyObject *result = nullptr;
  if (from.activation.resume(generator, sent, &result, {from.native, from.site}) != PYGEN_RETURN)
    return result;
  cpython::stopIterationWith(Ref::steal(result).get());
  return nullptr;
}

/// A function, or what may wrap one. As an argument, it may be called back.
bool mayRunPython(PyObject *object) {
  return PyFunction_Check(object) || PyMethod_Check(object) ||
         (Py_TYPE(object)->tp_call && PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE) &&
          !PyType_Check(object));
}

/// Takes the operands' references, and drops them when CPython would.
PyObject *callWith(const CallSite &from, llvm::MutableArrayRef<PyObject *> operands,
                   PyObject *names) {
  size_t count = operands.size() - 1 - (names ? PyTuple_GET_SIZE(names) : 0);
  PyObject *generator = names ? nullptr : receiverOfSend(operands);
  PyObject *result = generator ? sendTo(from, generator, operands.back())
                     : llvm::any_of(operands, mayRunPython)
                         ? from.activation.call(operands, names)
                         : PyObject_Vectorcall(operands[0], operands.data() + 1,
                                               count | PY_VECTORCALL_ARGUMENTS_OFFSET, names);
  if (from.code().code.behaviour.dropsInReverse)
    std::ranges::reverse(operands);
  for (PyObject *operand : operands)
    pvjitReleaseOptional(operand);
  return result;
}

} // namespace

void setFunctionPart(PyObject *object, int part, PyObject *value) {
  auto *function = reinterpret_cast<PyFunctionObject *>(object);
  if (part == Annotate) {
    cpython::setAnnotate(object, value);
    return;
  }
  PyObject **field = part == Defaults          ? &function->func_defaults
                     : part == KeywordDefaults ? &function->func_kwdefaults
                     : part == Annotations     ? &function->func_annotations
                                               : &function->func_closure;
  *field = Py_NewRef(value);
}

PyObject *call(const CallSite &from, PyObject *callee, llvm::ArrayRef<PyObject *> arguments,
               PyObject *names) {
  llvm::SmallVector<PyObject *, 8> operands = {callee};
  llvm::append_range(operands, arguments);
  for (PyObject *operand : operands)
    Py_INCREF(operand);
  return callWith(from, operands, names);
}

} // namespace pvjit

using namespace pvjit;

PyObject *pvjitCall(SITE, PyObject **operands, int64_t count) {
  CallSite from(native, site);
  Operands all(operands, count);
  return call(from, all[0], all.drop_front());
}

PyObject *pvjitCallKeywords(SITE, PyObject **operands, int64_t count) {
  CallSite from(native, site);
  Operands all(operands, count);
  return call(from, all[0], all.drop_front().drop_back(), all.back());
}

PyObject *pvjitCallTaking(SITE, int64_t hasNames, PyObject **operands, int64_t count) {
  CallSite from(native, site);
  Operands all(operands, count);
  Ref names = Ref::steal(hasNames != 0 ? all.back() : nullptr);
  return callWith(from, {operands, all.size() - hasNames}, names.get());
}

PyObject *pvjitCallUnpacked(SITE, PyObject **operands, int64_t count) {
  CallSite from(native, site);
  Operands all(operands, count);
  PyObject *keywords = all.size() > 2 ? all[2] : nullptr;
  if (!isIterable(all[1]) || (keywords && (!PyDict_CheckExact(keywords) ||
                                           PyArg_ValidateKeywordArguments(keywords) == 0))) {
    PyErr_Clear();
    return nullptr;
  }
  Ref positional = Ref::steal(PySequence_Tuple(all[1]));
  if (!positional)
    return nullptr;
  llvm::SmallVector<PyObject *> arguments(
      llvm::ArrayRef(PySequence_Fast_ITEMS(positional.get()), PyTuple_GET_SIZE(positional.get())));
  if (!keywords || PyDict_GET_SIZE(keywords) == 0)
    return call(from, all[0], arguments);
  Ref names = Ref::steal(PySequence_Tuple(keywords));
  Ref values = Ref::steal(PyDict_Values(keywords));
  if (!names || !values)
    return nullptr;
  arguments.append(PySequence_Fast_ITEMS(values.get()),
                   PySequence_Fast_ITEMS(values.get()) + PyList_GET_SIZE(values.get()));
  return call(from, all[0], arguments, names.get());
}

PyObject *pvjitCallInert(SITE, int64_t isMethod, PyObject **operands, int64_t count) {
  // A method's row answers for its receiver.
  enterPythonUnless(native, site, Operands(operands, count).drop_front(1 + isMethod),
                    isInertOrRowOfThem);
  return PyObject_Vectorcall(operands[0], operands + 1, count - 1, nullptr);
}

PyObject *pvjitFunction(SITE, int64_t parts, PyObject **operands, int64_t count) {
  CallSite from(native, site);
  Operands all(operands, count);
  pvjitAskForCollection();
  PyObject *function = PyFunction_New(all.back(), from.function()->func_globals);
  size_t next = 0;
  for (int part : {Defaults, KeywordDefaults, Annotations, Closure})
    if (function && (parts & part) != 0)
      setFunctionPart(function, part, all[next++]);
  return function;
}

PyObject *pvjitFunctionAttribute(SITE, int64_t part, PyObject *value, PyObject *function) {
  setFunctionPart(function, part, value);
  return Py_NewRef(function);
}
