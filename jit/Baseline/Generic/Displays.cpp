// Builds containers and strings, and takes sequences apart.
#include "Handlers.h"

#include "Helpers/Operations.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::baseline::handlers {
namespace {

/// Takes the inputs' references.
PyObject *fill(PyObject *sequence, PyObject **top, const Step &step) {
  PyObject **items = PySequence_Fast_ITEMS(sequence);
#pragma clang loop unroll(disable) vectorize(disable)
  for (PyObject **next = top - step.inputs; next != top; ++next)
    *items++ = *next;
  return sequence;
}

PyObject *dictOf(PyObject *const *keys, PyObject *const *values, int count, int stride) {
  Ref dict = Ref::steal(PyDict_New());
  for (int at = 0; dict && at < count * stride; at += stride)
    if (PyDict_SetItem(dict.get(), keys[at], values[at]) < 0)
      return nullptr;
  return dict.release();
}

/// Takes the reference of a list or tuple, and leaves its first item on top.
PyObject *spread(PyObject **top, PyObject *items) {
  if (!items)
    return nullptr;
  PyObject **next = top - 1, *last = Py_None;
  for (PyObject *item : llvm::reverse(llvm::ArrayRef(PySequence_Fast_ITEMS(items), Py_SIZE(items))))
    last = *next++ = retain(item);
  release(items);
  return last;
}

/// -1 with no exception if CPython has to word an error.
int64_t add(Op op, PyObject *display, PyObject **top) {
  switch (op) {
  case Op::ListAppend:
    return PyList_Append(display, top[-1]);
  case Op::ListExtend:
    return pvjitListExtend(nullptr, 0, display, top[-1]);
  case Op::SetAdd:
    return PySet_Add(display, top[-1]);
  case Op::SetUpdate:
    return pvjitSetUpdate(nullptr, 0, display, top[-1]);
  case Op::DictAdd:
    return PyDict_SetItem(display, top[-2], top[-1]);
  case Op::DictMerge:
    if (PyDict_GET_SIZE(display) != 0 || !PyDict_CheckExact(top[-1]))
      return pvjitDictMerge(nullptr, 0, display, top[-1]);
    [[fallthrough]];
  default:
    return pvjitDictUpdate(nullptr, 0, display, top[-1]);
  }
}

} // namespace

PyObject *buildTuple(PyObject **top, Step &step, PyThreadState *) {
  PyObject *tuple = fill(pvjitNewTuple(step.inputs), top, step);
  if (step.inputs > 0)
    pvjitTrack(tuple);
  return tuple;
}

PyObject *buildList(PyObject **top, Step &step, PyThreadState *) {
  return fill(pvjitNewList(step.inputs), top, step);
}

PyObject *buildSet(PyObject **top, Step &step, PyThreadState *) {
  Ref set = Ref::steal(PySet_New(nullptr));
  bool hasFailed = !set;
  for (PyObject *item : llvm::ArrayRef(top - step.inputs, top)) {
    hasFailed = hasFailed || PySet_Add(set.get(), item) < 0;
    release(item);
  }
  return hasFailed ? nullptr : set.release();
}

PyObject *buildDict(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, dictOf(top - step.inputs, top - step.inputs + 1, step.argument, 2));
}

PyObject *buildKeyedDict(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step,
                 dictOf(as<PyTupleObject>(top[-1])->ob_item, top - step.inputs, step.argument, 1));
}

PyObject *buildSlice(PyObject **top, Step &step, PyThreadState *) {
  PyObject **bounds = top - step.inputs;
  return consume(top, step,
                 PySlice_New(bounds[0], bounds[1], step.inputs > 2 ? bounds[2] : nullptr));
}

PyObject *buildString(PyObject **top, Step &step, PyThreadState *thread) {
  if (PyObject *joined = pvjitJoinAscii(nullptr, top - step.inputs, step.inputs))
    return consume(top, step, joined);
  Ref pieces = Ref::steal(buildTuple(top, step, thread));
  return pieces ? PyUnicode_Join(Ref::steal(PyUnicode_New(0, 0)).get(), pieces.get()) : nullptr;
}

PyObject *addToDisplay(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, outcomeOf(add(step.op, top[-step.inputs - step.argument], top)));
}

PyObject *listToTuple(PyObject **top, Step &step, PyThreadState *) {
  return consume(top, step, PyList_AsTuple(top[-1]));
}

PyObject *format(PyObject **top, Step &step, PyThreadState *) {
  Ref spec = Ref::steal(step.inputs == 2 ? top[-1] : nullptr),
      value = Ref::steal(top[-step.inputs]);
  if (int conversion = step.argument & bytecode::formatConversionMask; conversion != 0)
    value = Ref::steal(conversions[conversion](value.get()));
  return !value || step.op == Op::Convert || (!spec && PyUnicode_CheckExact(value.get()))
             ? value.release()
             : PyObject_Format(value.get(), spec.get());
}

PyObject *unpack(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *iterable = top[-1];
  bool isSequence = PyTuple_CheckExact(iterable) || PyList_CheckExact(iterable);
  if (isSequence && Py_SIZE(iterable) == step.argument)
    return spread(top, iterable);
  if (isSequence || PyDict_CheckExact(iterable) || !isIterable(iterable))
    return runAlone(top, step, thread);
  return spread(top, consume(top, step, pvjitUnpack(nullptr, 0, step.argument, iterable)));
}

PyObject *unpackStar(PyObject **top, Step &step, PyThreadState *thread) {
  return isIterable(top[-1])
             ? spread(top, consume(top, step, pvjitUnpackStar(nullptr, 0, step.argument, top[-1])))
             : runAlone(top, step, thread);
}

} // namespace pvjit::baseline::handlers
