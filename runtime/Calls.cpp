// Calls objects, and makes functions.
#include "Invocation.h"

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

bool needsRealFrame(PyObject *callee, size_t count) {
  if (callee == reinterpret_cast<PyObject *>(&PySuper_Type))
    return count == 0;
  if (!PyCFunction_CheckExact(callee) || !PyCFunction_GET_SELF(callee) ||
      !PyModule_CheckExact(PyCFunction_GET_SELF(callee)))
    return false;
  // The name alone rules out nearly every callee, and costs less.
  return readsCallersFrame(reinterpret_cast<PyCFunctionObject *>(callee)->m_ml->ml_name, count) &&
         readsCallersFrame(builtinName(callee), count);
}

PyObject *call(const Invocation &in, llvm::ArrayRef<PyObject *> arguments, PyObject *names) {
  size_t count = arguments.size() - (names ? PyTuple_GET_SIZE(names) : 0);
  if (needsRealFrame(in[0], count)) {
    in.activation.reason = ExitReason::Unsupported;
    return nullptr;
  }
  bool isBuiltin = PyCFunction_CheckExact(in[0]) || Py_IS_TYPE(in[0], &PyMethodDescr_Type) ||
                   PyType_Check(in[0]);
  return isBuiltin ? PyObject_Vectorcall(in[0], arguments.data(), count, names)
                   : in.activation.call(in[0], arguments.data(), count, names);
}

void setAnnotate(PyFunctionObject *function, PyObject *annotate) {
  PyObject_SetAttrString(reinterpret_cast<PyObject *>(function), "__annotate__", annotate);
  // From 3.14.5 the instruction also names it. In 3.15 the compiler has done so.
  if (Py_Version < 0x030E0500 || Py_Version >= 0x030F0000)
    return;
  if (Ref name = Ref::steal(PyUnicode_FromFormat("%U.__annotate__", function->func_qualname)))
    PyObject_SetAttrString(annotate, "__qualname__", name.get());
}

void setPart(PyObject *object, int part, PyObject *value) {
  auto *function = reinterpret_cast<PyFunctionObject *>(object);
  if (part == Annotate) {
    setAnnotate(function, value);
    return;
  }
  PyObject **field = part == Defaults          ? &function->func_defaults
                     : part == KeywordDefaults ? &function->func_kwdefaults
                     : part == Annotations     ? &function->func_annotations
                                               : &function->func_closure;
  *field = Py_NewRef(value);
}

} // namespace

PyObject *callPositional(const Invocation &in) { return call(in, in.inputs.drop_front(), nullptr); }

PyObject *callWithKeywords(const Invocation &in) {
  return call(in, in.inputs.drop_front().drop_back(), in.inputs.back());
}

PyObject *callUnpacked(const Invocation &in) {
  PyObject *keywords = in.inputs.size() > 2 ? in[2] : nullptr;
  if (!isIterable(in[1]) || needsRealFrame(in[0], 0) ||
      (keywords &&
       (!PyDict_CheckExact(keywords) || PyArg_ValidateKeywordArguments(keywords) == 0))) {
    PyErr_Clear();
    return nullptr;
  }
  Ref positional = Ref::steal(PySequence_Tuple(in[1]));
  if (!positional)
    return nullptr;
  llvm::SmallVector<PyObject *> arguments(
      llvm::ArrayRef(PySequence_Fast_ITEMS(positional.get()), PyTuple_GET_SIZE(positional.get())));
  if (!keywords || PyDict_GET_SIZE(keywords) == 0)
    return call(in, arguments, nullptr);
  Ref names = Ref::steal(PySequence_Tuple(keywords));
  Ref values = Ref::steal(PyDict_Values(keywords));
  if (!names || !values)
    return nullptr;
  arguments.append(PySequence_Fast_ITEMS(values.get()),
                   PySequence_Fast_ITEMS(values.get()) + PyList_GET_SIZE(values.get()));
  return call(in, arguments, names.get());
}

PyObject *makeFunction(const Invocation &in) {
  PyObject *function = PyFunction_New(in.inputs.back(), in.function()->func_globals);
  size_t next = 0;
  for (int part : {Defaults, KeywordDefaults, Annotations, Closure})
    if (function && (in.detail & part) != 0)
      setPart(function, part, in[next++]);
  return function;
}

PyObject *setFunctionAttribute(const Invocation &in) {
  setPart(in[1], in.detail, in[0]);
  return Py_NewRef(in[1]);
}

} // namespace pvjit
