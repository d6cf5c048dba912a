#include "Proxy.h"

#include "pvjit/Jit/JitFunction.h"
#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/Primitives.h"

namespace pvjit {
namespace {

PyObject *throwInto(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  Ref method = Ref::borrow(Proxy::of(self)->real).attribute("throw");
  return method ? PyObject_Vectorcall(method.get(), arguments, count, nullptr) : nullptr;
}

PyObject *close(PyObject *self, PyObject * /*unused*/) {
  return Ref::borrow(Proxy::of(self)->real).attribute("close")().release();
}

PyObject *getAttribute(PyObject *self, PyObject *name) {
  PyObject *real = Proxy::of(self)->real;
  auto isNamed = [&](const char *text) {
    return text && PyUnicode_CompareWithASCIIString(name, text) == 0;
  };
  if (_PyType_Lookup(Py_TYPE(self), name) && !isNamed("__class__") && !isNamed("__doc__"))
    return PyObject_GenericGetAttr(self, name);
  // CPython takes a frame for gone only once it has cleared it itself.
  if (isNamed(cpython::frameAttributeOf(real)) && pvjitHasFinished(real))
    Py_RETURN_NONE;
  return PyObject_GetAttr(real, name);
}

int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Proxy::of(self)->real);
  Py_VISIT(Proxy::of(self)->owner);
  return 0;
}

void deallocate(PyObject *self) {
  PyObject_GC_UnTrack(self);
  if (Proxy::of(self)->weakReferences)
    PyObject_ClearWeakRefs(self);
  Py_DECREF(Proxy::of(self)->real);
  Py_XDECREF(Proxy::of(self)->owner);
  PyObject_GC_Del(self);
}

} // namespace

PyTypeObject Proxy::define(const char *name, PyAsyncMethods *awaiting, PyMethodDef *methods,
                           getiterfunc iterate, iternextfunc advance) {
  return {
      .ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = name,
      .tp_basicsize = sizeof(Proxy),
      .tp_dealloc = deallocate,
      .tp_as_async = awaiting,
      .tp_repr = [](PyObject *self) { return PyObject_Repr(of(self)->real); },
      .tp_getattro = getAttribute,
      .tp_setattro = [](PyObject *self, PyObject *key,
                        PyObject *value) { return PyObject_SetAttr(of(self)->real, key, value); },
      .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
      .tp_traverse = traverse,
      .tp_weaklistoffset = offsetof(Proxy, weakReferences),
      .tp_iter = iterate,
      .tp_iternext = advance,
      .tp_methods = methods};
}

PyObject *Proxy::make(PyTypeObject *type, const Proxy &model) {
  Proxy *self = PyType_HasFeature(type, Py_TPFLAGS_READY) || PyType_Ready(type) == 0
                    ? PyObject_GC_New(Proxy, type)
                    : nullptr;
  if (!self)
    return nullptr;
  *self = {self->base, Py_NewRef(model.real), Py_XNewRef(model.owner), model.program, model.unit,
           nullptr,    model.isCounted};
  PyObject_GC_Track(self);
  return &self->base;
}

PySendResult Proxy::resume(Consumer consumer, PyObject *sent, PyObject **result) {
  if (owner && !programOf(owner)) {
    consumer.show();
    return PyIter_Send(real, sent, result);
  }
  bool exited = false;
  PySendResult outcome = program->resume(*unit, real, sent, result, exited, consumer);
  if (exited && std::exchange(isCounted, false))
    --program->stats.completedCalls;
  return outcome;
}

PyObject *sendInto(PyObject *self, PyObject *sent) {
  PyObject *result = nullptr;
  if (Py_TYPE(self)->tp_as_async->am_send(self, sent, &result) != PYGEN_RETURN)
    return result;
  Ref value = Ref::steal(result);
  // An asynchronous generator's None is an item like any other.
  if (result == Py_None && cpython::frameAttributeOf(Proxy::of(self)->real))
    PyErr_SetNone(PyExc_StopIteration);
  else
    cpython::stopIterationWith(result);
  return nullptr;
}

PyMethodDef sendingMethods[] = {{"send", sendInto, METH_O, nullptr},
                                {"throw",
                                 reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(throwInto)),
                                 METH_FASTCALL, nullptr},
                                {"close", close, METH_NOARGS, nullptr},
                                {}};

} // namespace pvjit
