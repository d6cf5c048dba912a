// The proxies of generators and coroutines.
#include "Generator.h"

#include "Proxy.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/Primitives.h"

namespace pvjit {
namespace {

PySendResult resume(PyObject *self, PyObject *sent, PyObject **result) {
  return Proxy::of(self)->resume({}, sent, result);
}

PyObject *nextFrom(void *context, uint32_t site, PyObject *self) {
  PyObject *result = nullptr;
  if (Proxy::of(self)->resume(
          {static_cast<Activation *>(static_cast<NativeContext *>(context)), site}, Py_None,
          &result) != PYGEN_RETURN)
    return result;
  Ref value = Ref::steal(result);
  if (result != Py_None)
    cpython::stopIterationWith(result);
  return nullptr;
}

PyObject *next(PyObject *self) { return nextFrom(nullptr, 0, self); }

PyAsyncMethods sending = {.am_send = resume};
PyTypeObject generatorClass =
    Proxy::define("generator", &sending, sendingMethods, PyObject_SelfIter, next);

PyObject *iterate(PyObject *self) {
  PyObject *iterator = Proxy::make(&generatorClass, *Proxy::of(self));
  Proxy::of(self)->isCounted = false;
  return iterator;
}

PyObject *await(PyObject *self) {
  static PyObject *const name = PyUnicode_InternFromString("cr_await");
  // CPython makes this check only of a real coroutine.
  Ref awaited = Ref::steal(PyObject_GetAttr(Proxy::of(self)->real, name));
  if (awaited && awaited.get() != Py_None)
    return PyErr_Format(PyExc_RuntimeError, "coroutine is being awaited already");
  return awaited ? iterate(self) : nullptr;
}

PyTypeObject *coroutineClass() {
  static PyAsyncMethods awaiting = {.am_await = await, .am_send = resume};
  // Called by name, it makes no check.
  static PyMethodDef methods[] = {sendingMethods[0],
                                  sendingMethods[1],
                                  sendingMethods[2],
                                  {"__await__",
                                   [](PyObject *self, PyObject *) { return iterate(self); },
                                   METH_NOARGS | METH_COEXIST, nullptr},
                                  {}};
  // `yield from` takes only a real coroutine without iterating it.
  static PyTypeObject type = Proxy::define("coroutine", &awaiting, methods, iterate);
  return &type;
}

} // namespace

PyObject *wrapGenerator(Ref generator, Program &program, Unit &unit, bool isCounted) {
  // `await` takes such a generator only if it is a real one.
  if (!generator || (unit.codeObject()->co_flags & CO_ITERABLE_COROUTINE) != 0)
    return generator.release();
  pvjitGeneratorClass = &generatorClass;
  pvjitNextFrom = nextFrom;
  return Proxy::make(PyCoro_CheckExact(generator.get())       ? coroutineClass()
                     : PyAsyncGen_CheckExact(generator.get()) ? &asyncGeneratorClass
                                                              : &generatorClass,
                     {.real = generator.get(),
                      .owner = program.owner,
                      .program = &program,
                      .unit = &unit,
                      .isCounted = isCounted});
}

} // namespace pvjit
