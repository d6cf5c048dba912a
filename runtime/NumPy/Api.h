// NumPy's C API. Loading.cpp owns its table.
#pragma once

#include "pvjit/Runtime/NumPy/NumPy.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL pvjitNumPyApi
#ifndef PVJIT_OWNS_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <array>

namespace pvjit::numpy {

constexpr std::array typeNumbers = {
    NPY_BOOL,   NPY_INT8,   NPY_INT16,   NPY_INT32,   NPY_INT64,     NPY_UINT8,     NPY_UINT16,
    NPY_UINT32, NPY_UINT64, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};

/// Not for a record, whose descriptor comes from its array.
PyArray_Descr *newDescriptor(DType dtype);
inline PyArrayObject *asArray(PyObject *object) {
  return reinterpret_cast<PyArrayObject *>(object);
}

/// Whether the object could be NumPy's, loading the API if it has not been.
bool mayBeNumPys(PyObject *object);
std::optional<DType> dtypeOf(PyArray_Descr *descriptor);
std::optional<DType> dtypeOfTime(bool isDate, PyArray_DatetimeMetaData unit);
/// The descriptor that a view of this dtype has, of an array with that one.
PyArray_Descr *newDescriptorOfView(DType dtype, PyArray_Descr *parent);
/// Keeps an array that has died for `newArray` to use again, if it is worth keeping.
bool keepAsSpare(PyObject *array);
/// Null unless it has been imported. Borrowed.
PyObject *importedModule(const char *name);
PyTypeObject *scalarClass(DType dtype);
/// The C function that names the promotion rules in force. Null from NumPy 2.2, which has one set.
Ref promotionStateReader();

} // namespace pvjit::numpy
