// Only resuming is native. `throw`, `close` and every attribute are those of the real generator.
#include "Generator.h"

#include "pvjit/Jit/JitFunction.h"
#include "pvjit/Runtime/Primitives.h"

namespace pvjit {
namespace {

struct Generator {
  PyObject base;
  PyObject *real;
  /// Keeps `program` alive, unless the cycle collector has cleared it.
  PyObject *owner;
  Program *program;
  Unit *unit;
  PyObject *weakReferences;
  bool isCounted;
};

Generator *asGenerator(PyObject *object) { return reinterpret_cast<Generator *>(object); }

PySendResult resumeFor(Consumer consumer, PyObject *object, PyObject *sent, PyObject **result) {
  Generator *self = asGenerator(object);
  if (self->owner && !programOf(self->owner)) {
    consumer.show();
    return PyIter_Send(self->real, sent, result);
  }
  bool exited = false;
  PySendResult outcome =
      self->program->resume(*self->unit, self->real, sent, result, exited, consumer);
  if (exited && std::exchange(self->isCounted, false))
    --self->program->stats.completedCalls;
  return outcome;
}

PySendResult resume(PyObject *self, PyObject *sent, PyObject **result) {
  return resumeFor({}, self, sent, result);
}

PyObject *send(PyObject *self, PyObject *sent) {
  PyObject *result = nullptr;
  if (resume(self, sent, &result) != PYGEN_RETURN)
    return result;
  Ref value = Ref::steal(result), stop = result == Py_None
                                             ? Ref::borrow(PyExc_StopIteration)()
                                             : Ref::borrow(PyExc_StopIteration)(value);
  if (stop)
    PyErr_SetObject(PyExc_StopIteration, stop.get());
  return nullptr;
}

PyObject *nextFrom(void *context, uint32_t site, PyObject *self) {
  PyObject *result = nullptr;
  if (resumeFor({static_cast<Activation *>(static_cast<NativeContext *>(context)), site}, self,
                Py_None, &result) != PYGEN_RETURN)
    return result;
  Ref value = Ref::steal(result);
  if (Ref stop = result == Py_None ? Ref() : Ref::borrow(PyExc_StopIteration)(value))
    PyErr_SetObject(PyExc_StopIteration, stop.get());
  return nullptr;
}

PyObject *next(PyObject *self) { return nextFrom(nullptr, 0, self); }

PyObject *throwInto(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  Ref method = Ref::borrow(asGenerator(self)->real).attribute("throw");
  return method ? PyObject_Vectorcall(method.get(), arguments, count, nullptr) : nullptr;
}

PyObject *close(PyObject *self, PyObject * /*unused*/) {
  return Ref::borrow(asGenerator(self)->real).attribute("close")().release();
}

PyObject *getAttribute(PyObject *self, PyObject *name) {
  PyObject *real = asGenerator(self)->real;
  auto isNamed = [&](const char *text) {
    return PyUnicode_CompareWithASCIIString(name, text) == 0;
  };
  if (_PyType_Lookup(Py_TYPE(self), name) && !isNamed("__class__") && !isNamed("__doc__"))
    return PyObject_GenericGetAttr(self, name);
  // CPython takes a frame for gone only once it has cleared it itself.
  if (pvjitHasFinished(real) && isNamed(PyCoro_CheckExact(real) ? "cr_frame" : "gi_frame"))
    Py_RETURN_NONE;
  return PyObject_GetAttr(real, name);
}

int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(asGenerator(self)->real);
  Py_VISIT(asGenerator(self)->owner);
  return 0;
}

void deallocate(PyObject *self) {
  PyObject_GC_UnTrack(self);
  if (asGenerator(self)->weakReferences)
    PyObject_ClearWeakRefs(self);
  Py_DECREF(asGenerator(self)->real);
  Py_XDECREF(asGenerator(self)->owner);
  PyObject_GC_Del(self);
}

PyObject *wrap(PyTypeObject *type, const Generator &model) {
  Generator *self = PyType_HasFeature(type, Py_TPFLAGS_READY) || PyType_Ready(type) == 0
                        ? PyObject_GC_New(Generator, type)
                        : nullptr;
  if (!self)
    return nullptr;
  *self = {self->base, Py_NewRef(model.real), Py_XNewRef(model.owner), model.program, model.unit,
           nullptr,    model.isCounted};
  PyObject_GC_Track(self);
  return &self->base;
}

PyMethodDef methods[] = {{"send", send, METH_O, nullptr},
                         {"throw",
                          reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(throwInto)),
                          METH_FASTCALL, nullptr},
                         {"close", close, METH_NOARGS, nullptr},
                         {}};

/// They have CPython's names, which appear in its messages.
PyTypeObject define(const char *name, PyAsyncMethods *awaiting, getiterfunc iterate,
                    iternextfunc advance) {
  return {.ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = name,
          .tp_basicsize = sizeof(Generator),
          .tp_dealloc = deallocate,
          .tp_as_async = awaiting,
          .tp_repr = [](PyObject *self) { return PyObject_Repr(asGenerator(self)->real); },
          .tp_getattro = getAttribute,
          .tp_setattro =
              [](PyObject *self, PyObject *key, PyObject *value) {
                return PyObject_SetAttr(asGenerator(self)->real, key, value);
              },
          .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
          .tp_traverse = traverse,
          .tp_weaklistoffset = offsetof(Generator, weakReferences),
          .tp_iter = iterate,
          .tp_iternext = advance,
          .tp_methods = methods};
}

PyAsyncMethods sending = {.am_send = resume};
PyTypeObject generatorClass = define("generator", &sending, PyObject_SelfIter, next);

PyObject *await(PyObject *self) {
  PyObject *iterator = wrap(&generatorClass, *asGenerator(self));
  asGenerator(self)->isCounted = false;
  return iterator;
}

PyAsyncMethods awaiting = {.am_await = await, .am_send = resume};
// `yield from` takes only a real coroutine without iterating it.
PyTypeObject coroutineClass = define("coroutine", &awaiting, await, nullptr);

} // namespace

PyObject *wrapGenerator(Ref generator, Program &program, Unit &unit, bool isCounted) {
  // `await` takes such a generator only if it is a real one.
  if (!generator || (unit.codeObject()->co_flags & CO_ITERABLE_COROUTINE) != 0)
    return generator.release();
  pvjitGeneratorClass = &generatorClass;
  pvjitNextFrom = nextFrom;
  return wrap(PyCoro_CheckExact(generator.get()) ? &coroutineClass : &generatorClass,
              {.real = generator.get(),
               .owner = program.owner,
               .program = &program,
               .unit = &unit,
               .isCounted = isCounted});
}

} // namespace pvjit
