#include "ArrayHeader.h"

#include "NumPy/Api.h"

namespace pvjit::oracle {
namespace {

using Visitor = llvm::function_ref<void(PyObject *)>;

void visitElement(const char *element, PyArray_Descr *dtype, Visitor visit) {
  if (!PyDataType_REFCHK(dtype))
    return;
  if (dtype->type_num == NPY_OBJECT) {
    PyObject *object = nullptr;
    std::memcpy(static_cast<void *>(&object), element, sizeof(void *));
    visit(object ? object : Py_None);
  } else if (PyDataType_HASSUBARRAY(dtype)) {
    PyArray_Descr *part = PyDataType_SUBARRAY(dtype)->base;
    for (npy_intp at = 0; at < PyDataType_ELSIZE(dtype); at += PyDataType_ELSIZE(part))
      visitElement(element + at, part, visit);
  } else if (PyDataType_HASFIELDS(dtype)) {
    // Each is its dtype and its offset.
    PyObject *field = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(PyDataType_FIELDS(dtype), &at, nullptr, &field) != 0;)
      visitElement(element + PyLong_AsSsize_t(PyTuple_GET_ITEM(field, 1)),
                   reinterpret_cast<PyArray_Descr *>(PyTuple_GET_ITEM(field, 0)), visit);
  }
}

void visitElements(const ArrayHeader &array, const char *start, size_t axis, Visitor visit) {
  if (axis == array.shape.size())
    return visitElement(start, reinterpret_cast<PyArray_Descr *>(array.dtype), visit);
  for (Py_ssize_t index = 0; index < array.shape[axis]; ++index)
    visitElements(array, start + (index * array.strides[axis]), axis + 1, visit);
}

} // namespace

ArrayHeader::ArrayHeader(PyObject *array) : object(array) {
  PyArrayObject *fields = numpy::asArray(array);
  data = PyArray_BYTES(fields);
  shape = {PyArray_DIMS(fields), size_t(PyArray_NDIM(fields))};
  strides = {PyArray_STRIDES(fields), shape.size()};
  base = PyArray_BASE(fields);
  dtype = reinterpret_cast<PyObject *>(PyArray_DESCR(fields));
  isWritable = PyArray_ISWRITEABLE(fields);
  holdsReferences = numpy::isLoaded() && PyDataType_REFCHK(PyArray_DESCR(fields));
}

void ArrayHeader::forEachReferent(Visitor visit) const {
  if (base)
    visit(base);
  visit(dtype);
  if (holdsReferences)
    visitElements(*this, data, 0, visit);
}

llvm::ArrayRef<uint8_t> ArrayHeader::memory() const {
  numpy::Extent extent = numpy::extentOf(object);
  return {reinterpret_cast<uint8_t *>(extent.begin), size_t(extent.end - extent.begin)};
}

bool ArrayHeader::isViewOfArray() const { return base && numpy::isArray(base); }

} // namespace pvjit::oracle
