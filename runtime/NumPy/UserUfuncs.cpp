// The ufuncs of `pvjit.vectorize`. NumPy broadcasts, casts and reduces, and hands each run of
// elements to a jitted loop.
#include "Api.h"

#include <numpy/ufuncobject.h>

namespace pvjit::numpy {
namespace {

/// What a ufunc's `obj` holds.
enum Item : uint8_t { Name, Loops, Classes };

PyObject *itemOf(PyObject *ufunc, Item item) {
  return PyTuple_GET_ITEM(reinterpret_cast<PyUFuncObject *>(ufunc)->obj, item);
}

int runLoop(PyArrayMethod_Context *context, char *const *data, const npy_intp *lengths,
            const npy_intp *strides, NpyAuxData * /*unused*/) {
  int inputCount = reinterpret_cast<PyUFuncObject *>(context->caller)->nin;
  auto isWritten = [&](const char *element) {
    const char *first = data[inputCount], *last = first + ((lengths[0] - 1) * strides[inputCount]);
    return std::min(first, last) <= element && element <= std::max(first, last);
  };
  // A ufunc promises no order among its elements, so its memory need not be treated as foreign,
  // and that of a bytes object is not.
  Ref owner = Ref::steal(PyBytes_FromStringAndSize("", 0));
  Ref operands = Ref::steal(PyTuple_New(inputCount + 1));
  uint64_t scalars = 0;
  for (int index = 0; operands && index <= inputCount; ++index) {
    PyArray_Descr *descriptor = context->descriptors[index];
    bool isScalar = index < inputCount && strides[index] == 0 && !isWritten(data[index]);
    scalars |= uint64_t(isScalar) << index;
    Ref operand = isScalar ? Ref::steal(PyArray_Scalar(data[index], descriptor, nullptr))
                           : wrapMemory(*dtypeOf(descriptor), lengths[0], &strides[index],
                                        data[index], index == inputCount, owner.get());
    if (!operand)
      return -1;
    PyTuple_SET_ITEM(operands.get(), (index + 1) % (inputCount + 1), operand.release());
  }
  Ref mask = Ref::steal(operands ? PyLong_FromUnsignedLongLong(scalars) : nullptr);
  Ref loop =
      Ref::steal(mask ? PyObject_GetItem(itemOf(context->caller, Loops), mask.get()) : nullptr);
  if (!loop)
    return -1;
  Ref result = Ref::steal(PyObject_Call(loop.get(), operands.get(), nullptr));
  // A traceback may keep the vectors for longer than NumPy keeps their memory.
  for (int index = 0; index <= inputCount; ++index)
    if (PyObject *operand = PyTuple_GET_ITEM(operands.get(), index); PyArray_Check(operand))
      PyArray_DIMS(asArray(operand))[0] = 0;
  return result ? 0 : -1;
}

/// There is one loop, to which all operands are cast.
int promote(PyObject *ufunc, PyArray_DTypeMeta *const * /*given*/,
            PyArray_DTypeMeta *const *signature, PyArray_DTypeMeta **promoted) {
  PyObject *classes = itemOf(ufunc, Classes);
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(classes); ++index)
    promoted[index] = reinterpret_cast<PyArray_DTypeMeta *>(
        Py_NewRef(signature[index] ? reinterpret_cast<PyObject *>(signature[index])
                                   : PyTuple_GET_ITEM(classes, index)));
  return 0;
}

} // namespace

Ref newUfunc(PyObject *name, llvm::ArrayRef<DType> dtypes, PyObject *loops, bool isReorderable) {
  auto count = int(dtypes.size());
  Ref classes = Ref::steal(PyTuple_New(count)), wildcards = Ref::steal(PyTuple_New(count));
  const char *text = PyUnicode_AsUTF8(name);
  if (!classes || !wildcards || !text || PyUFunc_ImportUFuncAPI() < 0)
    return {};
  for (int index = 0; index < count; ++index) {
    PyTuple_SET_ITEM(classes.get(), index, Py_NewRef(Py_TYPE(dtypeObject(dtypes[index]).get())));
    PyTuple_SET_ITEM(wildcards.get(), index, Py_NewRef(Py_None));
  }
  Ref ufunc = Ref::steal(PyUFunc_FromFuncAndData(nullptr, nullptr, nullptr, 0, count - 1, 1,
                                                 PyUFunc_None, text, nullptr, 0));
  Ref promoter = Ref::steal(
      PyCapsule_New(reinterpret_cast<void *>(promote), "numpy._ufunc_promoter", nullptr));
  Ref items = Ref::steal(PyTuple_Pack(3, name, loops, classes.get()));
  if (!ufunc || !promoter || !items)
    return {};
  reinterpret_cast<PyUFuncObject *>(ufunc.get())->obj = items.release();
  PyType_Slot slots[] = {{NPY_METH_strided_loop, reinterpret_cast<void *>(runLoop)}, {}};
  // The function's own arithmetic warns, as it does in a Python loop.
  int flags = NPY_METH_REQUIRES_PYAPI | NPY_METH_NO_FLOATINGPOINT_ERRORS |
              (isReorderable ? NPY_METH_IS_REORDERABLE : 0);
  PyArrayMethod_Spec specification{
      .name = text,
      .nin = count - 1,
      .nout = 1,
      .casting = NPY_NO_CASTING,
      .flags = NPY_ARRAYMETHOD_FLAGS(flags),
      .dtypes = reinterpret_cast<PyArray_DTypeMeta **>(PySequence_Fast_ITEMS(classes.get())),
      .slots = slots};
  return PyUFunc_AddLoopFromSpec(ufunc.get(), &specification) == 0 &&
                 PyUFunc_AddPromoter(ufunc.get(), wildcards.get(), promoter.get()) == 0
             ? ufunc
             : Ref();
}

} // namespace pvjit::numpy
