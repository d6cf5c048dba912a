// The two helper objects of an asynchronous generator, whose layouts are in none of CPython's
// headers.
#include "Internals.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::cpython {
namespace {

struct Request {
  PyObject base;
  PyAsyncGenObject *generator;
  /// Null for `__anext__`.
  PyObject *firstSent;
  /// The low byte of CPython's field.
  enum : uint8_t { New, UnderWay, Closed } state;
};

/// Tells an item from what an `await` passes up to the event loop.
struct Item {
  PyObject base;
  PyObject *value;
};

/// Newer versions do not export it, so it is taken from the first item that CPython makes.
PyTypeObject *itemClass = nullptr;

bool isItem(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  if (!itemClass && !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
      llvm::StringRef(type->tp_name) == "async_generator_wrapped_value")
    itemClass = type;
  return type == itemClass;
}

} // namespace

Ref markAsItem(PyObject *value) {
  Item *item = itemClass ? PyObject_GC_New(Item, itemClass) : nullptr;
  if (item) {
    item->value = Py_NewRef(value);
    PyObject_GC_Track(item);
  }
  return Ref::steal(item);
}

PyObject *generatorOfRequest(PyObject *object) {
  return Py_IS_TYPE(object, &_PyAsyncGenASend_Type)
             ? reinterpret_cast<PyObject *>(reinterpret_cast<Request *>(object)->generator)
             : nullptr;
}

PySendResult serveRequest(PyObject *object, PyObject *sent, PyObject **result,
                          llvm::function_ref<PySendResult(PyObject *)> resume) {
  auto &request = *reinterpret_cast<Request *>(object);
  PyAsyncGenObject &generator = *request.generator;
  bool isNew = request.state == Request::New;
  // What CPython does about misuse differs between its releases.
  if (request.state == Request::Closed || (isNew && generator.ag_running_async != 0) ||
      generator.ag_frame_state >= FRAME_EXECUTING)
    return PyIter_Send(object, sent, result);

  request.state = Request::UnderWay;
  generator.ag_running_async = 1;
  PySendResult outcome =
      resume(isNew && sent == Py_None && request.firstSent ? request.firstSent : sent);
  if (outcome == PYGEN_NEXT && !isItem(*result))
    return outcome;
  request.state = Request::Closed;
  generator.ag_running_async = 0;
  if (outcome == PYGEN_NEXT) {
    Py_SETREF(*result, Py_NewRef(reinterpret_cast<Item *>(*result)->value));
    return PYGEN_RETURN;
  }
  if (outcome == PYGEN_RETURN) {
    Py_CLEAR(*result);
    PyErr_SetNone(PyExc_StopAsyncIteration);
  }
  if (outcome == PYGEN_RETURN || PyErr_ExceptionMatches(PyExc_GeneratorExit) != 0)
    generator.ag_closed = 1;
  return PYGEN_ERROR;
}

} // namespace pvjit::cpython
