// Stands for a real generator, coroutine or the like. Only resuming is native: `throw`, `close` and
// every attribute are the real one's.
#pragma once

#include "pvjit/Jit/Program.h"

namespace pvjit {

struct Proxy {
  PyObject base;
  PyObject *real;
  /// Keeps `program` alive, unless the cycle collector has cleared it. For what an asynchronous
  /// generator gives to be awaited, it is that generator's proxy.
  PyObject *owner;
  Program *program;
  Unit *unit;
  PyObject *weakReferences;
  bool isCounted;

  static Proxy *of(PyObject *object) { return reinterpret_cast<Proxy *>(object); }
  /// A class of proxies. It needs CPython's name, which appears in messages.
  static PyTypeObject define(const char *name, PyAsyncMethods *awaiting, PyMethodDef *methods,
                             getiterfunc iterate = nullptr, iternextfunc advance = nullptr);
  static PyObject *make(PyTypeObject *type, const Proxy &model);

  /// As `PyIter_Send` of the real one.
  PySendResult resume(Consumer consumer, PyObject *sent, PyObject **result);
};

/// `send`, by the class's `am_send`.
PyObject *sendInto(PyObject *self, PyObject *sent);
/// That, `throw` and `close`.
extern PyMethodDef sendingMethods[];

extern PyTypeObject asyncGeneratorClass;

} // namespace pvjit
