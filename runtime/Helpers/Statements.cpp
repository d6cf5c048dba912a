// `raise`, `except`, `with`, `super` and `yield from`.
#include "CallSite.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/Resume.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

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

int64_t raiseAgain(const CallSite &from, Ref exception) {
  from.activation.isReraising = true;
  cpython::raise(std::move(exception));
  return -1;
}

Ref boundSpecial(PyObject *object, PyObject *method) {
  descrgetfunc bind = Py_TYPE(method)->tp_descr_get;
  return bind ? Ref::steal(bind(Ref::borrow(method).get(), object,
                                reinterpret_cast<PyObject *>(Py_TYPE(object))))
              : Ref::borrow(method);
}

PyObject *alone(const Ref &result) { return result ? PyTuple_Pack(1, result.get()) : nullptr; }

} // namespace

void raiseNew(Operands given) {
  PyObject *cause = given.size() > 1 ? given[1] : nullptr;
  if (!canBeRaised(given[0]) || (cause && cause != Py_None && !canBeRaised(cause)))
    return;
  Ref exception = instanceOf(given[0]),
      itsCause = exception && cause && cause != Py_None ? instanceOf(cause) : Ref();
  if (PyErr_Occurred())
    return;
  if (cause)
    PyException_SetCause(exception.get(), itsCause.release());
  PyErr_SetObject(reinterpret_cast<PyObject *>(Py_TYPE(exception.get())), exception.get());
}

PyObject *findSpecial(PyTypeObject *type, SpecialName name) {
  static PyObject *const names[] = {
      PyUnicode_InternFromString("__enter__"), PyUnicode_InternFromString("__exit__"),
      PyUnicode_InternFromString("__aenter__"), PyUnicode_InternFromString("__aexit__"),
      PyUnicode_InternFromString("__init__")};
  return _PyType_Lookup(type, names[size_t(name)]);
}

bool isOwnDelegate(bytecode::Shortcut shortcut, PyObject *object) {
  if (shortcut == bytecode::Shortcut::Delegate)
    return PyGen_CheckExact(object);
  // One that has begun may be being awaited already.
  return shortcut == bytecode::Shortcut::Awaitable &&
         ((PyCoro_CheckExact(object) && !pvjitHasBegun(object)) ||
          cpython::generatorOfRequest(object));
}

PyObject *takeShortcut(bytecode::Shortcut shortcut, Operands inputs) {
  using enum bytecode::Shortcut;
  switch (shortcut) {
  case None:
    return nullptr;
  case MatchKeys:
    return matchPlainKeys(inputs[0], inputs[1]);
  case Delegate:
  case Awaitable:
    return isOwnDelegate(shortcut, inputs[0]) ? PyTuple_Pack(1, inputs[0]) : nullptr;
  case AsyncNext: {
    // The first request calls the event loop's hook.
    Ref request = Ref::steal(PyAsyncGen_CheckExact(inputs[0]) && pvjitHasBegun(inputs[0])
                                 ? PyAsyncGen_Type.tp_as_async->am_anext(inputs[0])
                                 : nullptr);
    return request ? PyTuple_Pack(2, inputs[0], request.get()) : nullptr;
  }
  case AsyncItem:
    return alone(cpython::markAsItem(inputs[0]));
  }
  llvm_unreachable("unknown shortcut");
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

using namespace pvjit;

int64_t pvjitRaise(SITE, PyObject **operands, int64_t count) {
  CallSite from(native, site);
  Operands given(operands, count);
  if (given.empty()) {
    Ref handled = Ref::steal(PyErr_GetHandledException());
    return handled ? raiseAgain(from, std::move(handled)) : -1;
  }
  raiseNew(given);
  return -1;
}

int64_t pvjitReraise(SITE, PyObject *exception) {
  CallSite from(native, site);
  return raiseAgain(from, Ref::borrow(exception));
}

int64_t pvjitMatchException(SITE, PyObject *exception, PyObject *wanted) {
  Operands classes =
      PyTuple_Check(wanted)
          ? llvm::ArrayRef<PyObject *>(PySequence_Fast_ITEMS(wanted), PyTuple_GET_SIZE(wanted))
          : Operands(wanted);
  bool isValid = llvm::all_of(classes, [](PyObject *each) { return PyExceptionClass_Check(each); });
  return isValid ? PyErr_GivenExceptionMatches(exception, wanted) : -1;
}

PyObject *pvjitEnterWith(SITE, PyObject *manager) {
  CallSite from(native, site);
  Ref enter = Ref::borrow(findSpecial(Py_TYPE(manager), SpecialName::Enter)),
      exit = Ref::borrow(findSpecial(Py_TYPE(manager), SpecialName::Exit));
  if (!enter || !exit)
    return nullptr;
  enter = boundSpecial(manager, enter.get());
  exit = enter ? boundSpecial(manager, exit.get()) : Ref();
  Ref entered = Ref::steal(exit ? call(from, enter.get(), {}) : nullptr);
  return entered ? PyTuple_Pack(2, exit.get(), entered.get()) : nullptr;
}

PyObject *pvjitGetSpecial(SITE, int64_t which, PyObject *manager) {
  PyObject *method = findSpecial(Py_TYPE(manager), SpecialName(which));
  return method ? boundSpecial(manager, method).release() : nullptr;
}

PyObject *pvjitDelegate(SITE, PyObject *iterable) {
  CallSite from(native, site);
  if (!PyCoro_CheckExact(iterable))
    return PyObject_GetIter(iterable);
  return from.code().info.isCoroutine ? Py_NewRef(iterable) : nullptr;
}

PyObject *pvjitSuperAttr(SITE, PyObject *callee, PyObject *after, PyObject *instance,
                         PyObject *name) {
  // With its arguments left out, anything else would be called with none.
  if (callee != reinterpret_cast<PyObject *>(&PySuper_Type))
    return nullptr;
  Ref proxy = Ref::borrow(callee)(Ref::borrow(after), Ref::borrow(instance));
  return proxy ? PyObject_GetAttr(proxy.get(), name) : nullptr;
}

PyObject *pvjitSend(SITE, PyObject *receiver, PyObject *sent) {
  CallSite from(native, site);
  PyObject *result = nullptr;
  Consumer consumer{from.native, site};
  PySendResult outcome = PYGEN_ERROR;
  if (PyGen_CheckExact(receiver) || PyCoro_CheckExact(receiver)) {
    outcome = from.activation.resume(receiver, sent, &result, consumer);
  } else {
    consumer.show();
    PyObject *generator = cpython::generatorOfRequest(receiver);
    outcome = !generator
                  ? PyIter_Send(receiver, sent, &result)
                  : cpython::serveRequest(receiver, sent, &result, [&](PyObject *value) {
                      return from.activation.resume(generator, value, &result, {from.native, site});
                    });
  }
  if (outcome != PYGEN_RETURN)
    return result;
  from.activation.returned = Ref::steal(result);
  return Py_NewRef(pvjitExhausted);
}

PyObject *pvjitReturned(SITE) { return CallSite(native, site).activation.returned.release(); }

PyObject *pvjitStep(SITE, PyObject **operands, int64_t count) {
  CallSite from(native, site);
  Operands inputs(operands, count);
  bytecode::Shortcut shortcut = from.instruction().shortcut;
  if (PyObject *results = takeShortcut(shortcut, inputs); results || PyErr_Occurred())
    return results;
  pvjitEnterPython(native, site);
  Ref results = stepInCPython(reinterpret_cast<PyObject *>(from.function()), from.code(),
                              from.frame().instruction, inputs);
  // The end of an `async for` hands on its operand, whose traceback has this frame already.
  if (Ref raised = results ? Ref() : cpython::takeException()) {
    from.activation.isReraising = !inputs.empty() && raised.get() == inputs.back();
    cpython::raise(std::move(raised));
  }
  return results.release();
}
