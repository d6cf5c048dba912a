#include "Calls.h"

#include "Baseline/Access.h"
#include "Baseline/Emit/Stubs.h"
#include "Baseline/Frames.h"
#include "Baseline/Intrinsics.h"
#include "Baseline/Substitutes.h"
#include "Baseline/Tools.h"
#include "Handlers.h"
#include "Helpers/Operations.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline {
namespace {

bool isBuiltin(PyObject *callee) {
  return PyCFunction_CheckExact(callee) || PyCMethod_CheckExact(callee);
}

size_t positionalCount(size_t count, PyObject *names) {
  return count - (names ? PyTuple_GET_SIZE(names) : 0);
}

/// Lets go of the operands of a call into C, and attends to what it may have set off.
[[gnu::always_inline]] inline PyObject *finish(PyObject **arguments, size_t count, PyObject *callee,
                                               PyThreadState *thread, PyObject *result) {
  if (!cpython::dropsInReverse)
    release(callee);
  drop(arguments + count, int(count));
  if (cpython::dropsInReverse)
    release(callee);
  if (!isInterrupted(thread) || !result || cpython::attendToInterrupts(thread))
    return result;
  release(result);
  return nullptr;
}

/// Calls the function with `first` before the arguments, all of which it borrows.
PyObject *callWithFirst(PyObject *function, PyObject *first, PyObject **arguments, size_t count,
                        PyThreadState *thread, PyObject *names) {
  arguments[-1] = first;
#pragma clang loop unroll(disable)
  for (PyObject *argument : llvm::ArrayRef(arguments - 1, count + 1))
    retain(argument);
  return callFunction(arguments - 1, count + 1, retain(function), thread, names);
}

PyObject *callOther(PyObject **arguments, size_t count, PyObject *callee, PyThreadState *thread,
                    PyObject *names) {
  static PyObject *const name = PyUnicode_InternFromString("__call__");
  if (PyObject *method = names || PyType_HasFeature(Py_TYPE(callee), Py_TPFLAGS_HAVE_VECTORCALL)
                             ? nullptr
                             : specialMethod(callee, name)) {
    // CPython would also have them in a tuple.
    std::for_each_n(arguments, count, retain);
    PyObject *result = callWithFirst(method, callee, arguments, count, thread, names);
    std::for_each_n(arguments, count, release);
    return finish(arguments, count, callee, thread, result);
  }
  PyObject *result = PyObject_Vectorcall(
      callee, arguments, positionalCount(count, names) | PY_VECTORCALL_ARGUMENTS_OFFSET, names);
  noticeTools(thread);
  return finish(arguments, count, callee, thread, result);
}

PyObject *callPython(PyObject **arguments, size_t count, PyObject *callee, PyThreadState *thread,
                     PyObject *names) {
  return (PyFunction_Check(callee) ? callFunction : callObject)(arguments, count, callee, thread,
                                                                names);
}

PyObject *callBound(PyObject **arguments, size_t count, PyObject *callee, PyThreadState *thread,
                    PyObject *names) {
  if (!PyMethod_Check(callee))
    return callObject(arguments, count, callee, thread, names);
  if (!PyFunction_Check(PyMethod_GET_FUNCTION(callee))) {
    if (!PyType_Check(PyMethod_GET_FUNCTION(callee)))
      return callOther(arguments, count, callee, thread, names);
    // A class needs one more free slot.
    llvm::SmallVector<PyObject *, 8> all = {nullptr, retain(PyMethod_GET_SELF(callee))};
    all.append(arguments, arguments + count);
    Ref bound = Ref::steal(callee);
    return callObject(all.data() + 1, count + 1, retain(PyMethod_GET_FUNCTION(callee)), thread,
                      names);
  }
  arguments[-1] = retain(PyMethod_GET_SELF(callee));
  PyObject *function = retain(PyMethod_GET_FUNCTION(callee));
  release(callee);
  return callFunction(arguments - 1, count + 1, function, thread, names);
}

/// Borrowed. Null unless it is a Python function.
PyObject *initialiserOf(PyTypeObject *type) {
  static PyObject *const name = PyUnicode_InternFromString("__init__");
  const Access &access = accessOf(type, name);
  return access.isPythonFunction ? access.object : nullptr;
}

PyObject *allocatorOf(PyTypeObject *type) {
  static PyObject *const name = PyUnicode_InternFromString("__new__");
  Peeked found = peek(asObject(type), name);
  return found.found == Plain && PyFunction_Check(found.object) ? found.object : nullptr;
}

/// As `type.__call__` does with what `__new__` has given, whose reference it takes.
PyObject *initialiseNew(PyObject *instance, PyObject **arguments, size_t count,
                        PyThreadState *thread, PyObject *names) {
  PyTypeObject *type = Py_TYPE(instance);
  // That does nothing, in a class that has a `__new__` of its own.
  if (type->tp_init == PyBaseObject_Type.tp_init && type->tp_new != PyBaseObject_Type.tp_new)
    return instance;
  PyObject *returned = nullptr;
  if (PyObject *initialiser = initialiserOf(type))
    returned = callWithFirst(initialiser, instance, arguments, count, thread, names);
  else if (Ref method = Ref::steal(pvjitGetSpecial(nullptr, 0, int(SpecialName::Init), instance)))
    returned = PyObject_Vectorcall(method.get(), arguments, positionalCount(count, names), names);
  if (returned && returned != Py_None)
    PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'",
                 Py_TYPE(returned)->tp_name);
  releaseOptional(returned);
  if (returned != Py_None)
    release(std::exchange(instance, nullptr));
  return instance;
}

PyObject *construct(PyObject **arguments, size_t count, PyObject *callee, PyThreadState *thread,
                    PyObject *names) {
  static PyObject *const noArguments = PyTuple_New(0);
  if (!PyType_Check(callee))
    return callObject(arguments, count, callee, thread, names);
  auto *type = as<PyTypeObject>(callee);
  bool isPlain = type->tp_new == PyBaseObject_Type.tp_new;
  if (Py_TYPE(type)->tp_call != PyType_Type.tp_call || type->tp_vectorcall ||
      PyType_HasFeature(type, Py_TPFLAGS_IS_ABSTRACT | Py_TPFLAGS_IMMUTABLETYPE))
    return callOther(arguments, count, callee, thread, names);
  PyObject *function = isPlain ? initialiserOf(type) : allocatorOf(type);
  if (!function)
    return callOther(arguments, count, callee, thread, names);
  PyObject *instance = isPlain ? pvjitSpareInstance(type) : nullptr;
  if (!instance)
    instance = isPlain ? type->tp_new(type, noArguments, nullptr)
                       : callWithFirst(function, callee, arguments, count, thread, names);
  if (instance && PyObject_TypeCheck(instance, type))
    instance = initialiseNew(instance, arguments, count, thread, names);
  return finish(arguments, count, callee, thread, instance);
}

/// Nothing if its way of taking arguments does not fit, or is a rare one.
[[gnu::always_inline]] inline std::optional<PyObject *> callInC(const PyMethodDef &method,
                                                                PyTypeObject *owner, PyObject *self,
                                                                PyObject **arguments, size_t count,
                                                                PyObject *names) {
  auto *function = reinterpret_cast<void *>(method.ml_meth);
  int flags = method.ml_flags & ~(METH_COEXIST | METH_CLASS);
  if (flags == (METH_FASTCALL | METH_KEYWORDS))
    return reinterpret_cast<_PyCFunctionFastWithKeywords>(function)(
        self, arguments, Py_ssize_t(positionalCount(count, names)), names);
  if (flags == (METH_METHOD | METH_FASTCALL | METH_KEYWORDS))
    return reinterpret_cast<PyCMethod>(function)(self, owner, arguments,
                                                 positionalCount(count, names), names);
  if (names)
    return std::nullopt;
  if (flags == METH_FASTCALL)
    return reinterpret_cast<_PyCFunctionFast>(function)(self, arguments, Py_ssize_t(count));
  if (flags == (count == 0 ? METH_NOARGS : METH_O) && count <= 1)
    return method.ml_meth(self, count == 0 ? nullptr : arguments[0]);
  return std::nullopt;
}

PyObject *callBuiltin(PyObject **arguments, size_t count, PyObject *callee, PyThreadState *thread,
                      PyObject *names) {
  if (!isBuiltin(callee))
    return callObject(arguments, count, callee, thread, names);
  const PyCFunctionObject &builtin = *as<PyCFunctionObject>(callee);
  std::optional<PyObject *> result = callInC(*builtin.m_ml, PyCFunction_GET_CLASS(callee),
                                             builtin.m_self, arguments, count, names);
  if (!result)
    return callOther(arguments, count, callee, thread, names);
  if (builtin.m_self != builtinsModule)
    noticeTools(thread);
  return finish(arguments, count, callee, thread, *result);
}

PyObject *callBuiltinMethod(PyObject **arguments, size_t count, PyObject *callee,
                            PyThreadState *thread, PyObject *names) {
  if (!Py_IS_TYPE(callee, &PyMethodDescr_Type))
    return callObject(arguments, count, callee, thread, names);
  PyTypeObject *owner = PyDescr_TYPE(callee);
  std::optional<PyObject *> result =
      positionalCount(count, names) > 0 && PyObject_TypeCheck(arguments[0], owner)
          ? callInC(*as<PyMethodDescrObject>(callee)->d_method, owner, arguments[0], arguments + 1,
                    count - 1, names)
          : std::nullopt;
  if (!result)
    return callOther(arguments, count, callee, thread, names);
  // No method of a list, a string or the like starts a tool.
  if (PyType_HasFeature(owner, Py_TPFLAGS_HEAPTYPE))
    noticeTools(thread);
  return finish(arguments, count, callee, thread, *result);
}

/// Takes the references of the callee, the tuple and the dict, whose keys are strings.
PyObject *callFunctionWith(PyObject *function, Ref positional, Ref keywords,
                           PyThreadState *thread) {
  llvm::SmallVector<PyObject *, 8> arguments(
      llvm::ArrayRef(as<PyTupleObject>(positional.get())->ob_item, Py_SIZE(positional.get())));
  Py_ssize_t count = keywords ? PyDict_GET_SIZE(keywords.get()) : 0;
  Ref names = Ref::steal(count > 0 ? PyTuple_New(count) : nullptr);
  if (count > 0 && !names) {
    release(function);
    return nullptr;
  }
  PyObject *name = nullptr, *value = nullptr;
  for (Py_ssize_t at = 0, index = 0;
       count > 0 && PyDict_Next(keywords.get(), &at, &name, &value) != 0;) {
    PyTuple_SET_ITEM(names.get(), index++, retain(name));
    arguments.push_back(value);
  }
  llvm::for_each(arguments, retain);
  if (cpython::dropsUnpackedEarly)
    positional = keywords = {};
  PyObject *result =
      callFunction(arguments.data(), arguments.size(), function, thread, names.get());
  positional = {};
  return result;
}

} // namespace

CalleeKind kindOfCallee(PyObject *callee) {
  return PyFunction_Check(callee)                  ? CalleeKind::Function
         : isBuiltin(callee)                       ? CalleeKind::Builtin
         : Py_IS_TYPE(callee, &PyMethodDescr_Type) ? CalleeKind::BuiltinMethod
         : PyMethod_Check(callee)                  ? CalleeKind::Bound
         : PyType_Check(callee)                    ? CalleeKind::Class
                                                   : CalleeKind::Other;
}

Caller callerFor(CalleeKind kind) {
  constexpr Caller callers[] = {callPython,  callBound,         construct,
                                callBuiltin, callBuiltinMethod, callOther};
  return callers[size_t(kind)];
}

PyObject *callObject(PyObject **arguments, size_t count, PyObject *callee, PyThreadState *thread,
                     PyObject *names) {
  return callerFor(kindOfCallee(callee))(arguments, count, callee, thread, names);
}

PyObject *callSubstitute(PyObject **arguments, size_t count, PyObject *callee,
                         PyThreadState *thread, Substitute::Function function) {
  PyObject *result = function(callee, arguments, count, thread);
  pvjitRunFinalisers();
  return finish(arguments, count, callee, thread, result);
}

PyObject *handlers::call(PyObject **top, Step &step, PyThreadState *thread) {
  auto [arguments, count, callee] = callAt(top, step);
  return callObject(arguments, count, callee, thread, step.object);
}

PyObject *handlers::callUnpacked(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject **first = top - step.inputs;
  PyObject *callee = first[cpython::selfFollowsCallee ? 0 : 1],
           *keywords = step.inputs > 3 ? first[3] : nullptr;
  if (!isIterable(first[2]) || (keywords && !PyDict_CheckExact(keywords)))
    return nullptr;
  if (!PyTuple_CheckExact(first[2])) {
    PyObject *tuple = PySequence_Tuple(first[2]);
    if (!tuple)
      return consume(top, step, nullptr);
    release(std::exchange(first[2], tuple));
  }
  if (PyFunction_Check(callee) && (!keywords || hasOnlyStrings(keywords)))
    return callFunctionWith(callee, Ref::steal(first[2]), Ref::steal(keywords), thread);
  PyObject *result = PyObject_Call(callee, first[2], keywords);
  noticeTools(thread);
  return finish(first + 2, step.inputs - 2, callee, thread, result);
}

PyObject *handlers::makeFunction(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *function = PyFunction_New(top[-1], cpython::currentFrame(thread)->f_globals);
  if (!function)
    return consume(top, step, nullptr);
  as<PyFunctionObject>(function)->vectorcall = vectorcall;
  PyObject **next = top - step.inputs;
  for (unsigned parts = step.argument; parts != 0; parts &= parts - 1)
    setFunctionPart(function, 1 << std::countr_zero(parts), *next++);
  return consume(top, step, function);
}

PyObject *handlers::setFunctionAttribute(PyObject **top, Step &step, PyThreadState *) {
  setFunctionPart(top[-1], step.argument, top[-2]);
  release(top[-2]);
  return top[-1];
}

} // namespace pvjit::baseline
