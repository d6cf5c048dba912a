// The proxies of an asynchronous generator, and of the requests that `__anext__` and `asend` make.
#include "Proxy.h"

#include "pvjit/Runtime/CPython.h"

namespace pvjit {
namespace {

PySendResult serve(PyObject *self, PyObject *sent, PyObject **result) {
  return cpython::serveRequest(Proxy::of(self)->real, sent, result, [&](PyObject *value) {
    return Proxy::of(Proxy::of(self)->owner)->resume({}, value, result);
  });
}

PyAsyncMethods awaiting = {.am_await = PyObject_SelfIter, .am_send = serve};
PyTypeObject requestClass =
    Proxy::define("async_generator_asend", &awaiting, sendingMethods, PyObject_SelfIter,
                  [](PyObject *self) { return sendInto(self, Py_None); });

PyObject *wrapRequest(PyObject *self, const Ref &request) {
  return request ? Proxy::make(&requestClass, {.real = request.get(), .owner = self}) : nullptr;
}

PyObject *requestNext(PyObject *self) {
  return wrapRequest(self,
                     Ref::steal(PyAsyncGen_Type.tp_as_async->am_anext(Proxy::of(self)->real)));
}

PyObject *requestWith(PyObject *self, PyObject *sent) {
  return wrapRequest(self,
                     Ref::borrow(Proxy::of(self)->real).attribute("asend")(Ref::borrow(sent)));
}

PyAsyncMethods iterating = {.am_aiter = PyObject_SelfIter, .am_anext = requestNext};
PyMethodDef methods[] = {{"asend", requestWith, METH_O, nullptr}, {}};

} // namespace

PyTypeObject asyncGeneratorClass = Proxy::define("async_generator", &iterating, methods);

} // namespace pvjit
