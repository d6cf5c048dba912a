// `raise`, `except`, `with`, `super` and `yield from`.
#include "CallSite.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Frames/Resume.h"

namespace pvjit {
namespace {

bool canBeRaised(PyObject *object) {
  return PyExceptionClass_Check(object) || PyExceptionInstance_Check(object);
}

Ref instanceOf(PyObject *object) {
  Ref instance = PyExceptionClass_Check(object) ? Ref::borrow(object)() : Ref::borrow(object);
  if (!instance || PyExceptionInstance_Check(instance.get()))
    return instance;
  return Ref::steal(PyErr_Format(
      PyExc_TypeError, "calling %R should have returned an instance of BaseException, not %R",
      object, Py_TYPE(instance.get())));
}

PyObject *raiseAgain(const Invocation &in, Ref exception) {
  in.activation.isReraising = true;
  cpython::raise(std::move(exception));
  return nullptr;
}

Ref boundSpecial(PyObject *object, PyObject *method) {
  descrgetfunc bind = Py_TYPE(method)->tp_descr_get;
  return bind ? Ref::steal(bind(Ref::borrow(method).get(), object,
                                reinterpret_cast<PyObject *>(Py_TYPE(object))))
              : Ref::borrow(method);
}

PyObject *alone(const Ref &result) { return result ? PyTuple_Pack(1, result.get()) : nullptr; }

/// What the instruction leaves, or null if this is not its usual case.
PyObject *takeShortcut(bytecode::Shortcut shortcut, const Invocation &in) {
  using enum bytecode::Shortcut;
  switch (shortcut) {
  case None:
    return nullptr;
  case MatchKeys:
    return matchPlainKeys(in[0], in[1]);
  case Delegate:
    return PyGen_CheckExact(in[0]) ? PyTuple_Pack(1, in[0]) : nullptr;
  case Awaitable:
    // One that has begun may be being awaited already.
    return (PyCoro_CheckExact(in[0]) && !pvjitHasBegun(in[0])) || cpython::generatorOfRequest(in[0])
               ? PyTuple_Pack(1, in[0])
               : nullptr;
  case AsyncNext: {
    // The first request calls the event loop's hook.
    Ref request = Ref::steal(PyAsyncGen_CheckExact(in[0]) && pvjitHasBegun(in[0])
                                 ? PyAsyncGen_Type.tp_as_async->am_anext(in[0])
                                 : nullptr);
    return request ? PyTuple_Pack(2, in[0], request.get()) : nullptr;
  }
  case AsyncItem:
    return alone(cpython::markAsItem(in[0]));
  }
  llvm_unreachable("unknown shortcut");
}

} // namespace

PyObject *raiseException(const Invocation &in) {
  if (in.inputs.empty()) {
    Ref handled = Ref::steal(PyErr_GetHandledException());
    return handled ? raiseAgain(in, std::move(handled)) : nullptr;
  }
  PyObject *cause = in.inputs.size() > 1 ? in[1] : nullptr;
  if (!canBeRaised(in[0]) || (cause && cause != Py_None && !canBeRaised(cause)))
    return nullptr;
  Ref exception = instanceOf(in[0]),
      itsCause = exception && cause && cause != Py_None ? instanceOf(cause) : Ref();
  if (PyErr_Occurred())
    return nullptr;
  if (cause)
    PyException_SetCause(exception.get(), itsCause.release());
  PyErr_SetObject(reinterpret_cast<PyObject *>(Py_TYPE(exception.get())), exception.get());
  return nullptr;
}

PyObject *reraise(const Invocation &in) { return raiseAgain(in, Ref::borrow(in[0])); }

PyObject *matchException(const Invocation &in) {
  llvm::ArrayRef<PyObject *> classes =
      PyTuple_Check(in[1])
          ? llvm::ArrayRef<PyObject *>(PySequence_Fast_ITEMS(in[1]), PyTuple_GET_SIZE(in[1]))
          : in.inputs.drop_front();
  bool isValid = llvm::all_of(classes, [](PyObject *each) { return PyExceptionClass_Check(each); });
  return isValid ? PyBool_FromLong(PyErr_GivenExceptionMatches(in[0], in[1])) : nullptr;
}

PyObject *enterWith(const Invocation &in) {
  static PyObject *const enterName = PyUnicode_InternFromString("__enter__"),
                         *const exitName = PyUnicode_InternFromString("__exit__");
  Ref enter = Ref::borrow(_PyType_Lookup(Py_TYPE(in[0]), enterName)),
      exit = Ref::borrow(_PyType_Lookup(Py_TYPE(in[0]), exitName));
  if (!enter || !exit)
    return nullptr;
  enter = boundSpecial(in[0], enter.get());
  exit = enter ? boundSpecial(in[0], exit.get()) : Ref();
  Ref entered = Ref::steal(exit ? call(in, enter.get(), {}) : nullptr);
  return entered ? PyTuple_Pack(2, exit.get(), entered.get()) : nullptr;
}

PyObject *getSpecial(const Invocation &in) {
  static PyObject *const names[] = {
      PyUnicode_InternFromString("__enter__"), PyUnicode_InternFromString("__exit__"),
      PyUnicode_InternFromString("__aenter__"), PyUnicode_InternFromString("__aexit__")};
  PyObject *method = _PyType_Lookup(Py_TYPE(in[0]), names[in.detail]);
  return method ? boundSpecial(in[0], method).release() : nullptr;
}

PyObject *delegate(const Invocation &in) {
  if (!PyCoro_CheckExact(in[0]))
    return PyObject_GetIter(in[0]);
  return in.code().info.isCoroutine ? Py_NewRef(in[0]) : nullptr;
}

PyObject *superAttribute(const Invocation &in) {
  // With its arguments left out, anything else would be called with none.
  if (in[0] != reinterpret_cast<PyObject *>(&PySuper_Type))
    return nullptr;
  Ref proxy = Ref::borrow(in[0])(Ref::borrow(in[1]), Ref::borrow(in[2]));
  return proxy ? PyObject_GetAttr(proxy.get(), in[3]) : nullptr;
}

PyObject *send(const Invocation &in) {
  PyObject *result = nullptr;
  Consumer consumer{in.native, in.site};
  PySendResult outcome = PYGEN_ERROR;
  if (PyGen_CheckExact(in[0]) || PyCoro_CheckExact(in[0])) {
    outcome = in.activation.resume(in[0], in[1], &result, consumer);
  } else {
    consumer.show();
    PyObject *generator = cpython::generatorOfRequest(in[0]);
    outcome = !generator
                  ? PyIter_Send(in[0], in[1], &result)
                  : cpython::serveRequest(in[0], in[1], &result, [&](PyObject *sent) {
                      return in.activation.resume(generator, sent, &result, {in.native, in.site});
                    });
  }
  if (outcome != PYGEN_RETURN)
    return result;
  in.activation.returned = Ref::steal(result);
  return Py_NewRef(pvjitExhausted);
}

PyObject *step(const Invocation &in) {
  bytecode::Shortcut shortcut = in.code().code.instructions[in.frame().instruction].shortcut;
  if (PyObject *results = takeShortcut(shortcut, in); results || PyErr_Occurred())
    return results;
  pvjitEnterPython(in.native, in.site);
  Ref results = stepInCPython(reinterpret_cast<PyObject *>(in.function()), in.code(),
                              in.frame().instruction, in.inputs);
  // The end of an `async for` hands on its operand, whose traceback has this frame already.
  if (Ref raised = results ? Ref() : cpython::takeException()) {
    in.activation.isReraising = !in.inputs.empty() && raised.get() == in.inputs.back();
    cpython::raise(std::move(raised));
  }
  return results.release();
}

} // namespace pvjit

PyObject *pvjitNextFrom(void *frame, uint32_t site, PyObject *generator) {
  auto *native = static_cast<pvjit::NativeFrame *>(frame);
  PyObject *result = nullptr;
  if (pvjit::Activation::of(native->context).resume(generator, Py_None, &result, {native, site}) !=
      PYGEN_RETURN)
    return result;
  if (result != Py_None)
    pvjit::cpython::stopIterationWith(result);
  pvjitReleaseOptional(result);
  return nullptr;
}
