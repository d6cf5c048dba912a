// Reads an ndarray of any dtype or subclass, without running Python code.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace pvjit::oracle {

struct ArrayHeader {
  explicit ArrayHeader(PyObject *array);

  /// Its base and dtype, and the objects among its elements.
  void forEachReferent(llvm::function_ref<void(PyObject *)> visit) const;
  /// From its lowest element to the end of its highest.
  llvm::ArrayRef<uint8_t> memory() const;
  bool isViewOfArray() const;

  PyObject *object;
  char *data;
  llvm::ArrayRef<Py_ssize_t> shape;
  llvm::ArrayRef<Py_ssize_t> strides;
  PyObject *base;
  PyObject *dtype;
  bool isWritable;
  /// Whether its elements point to other memory.
  bool holdsReferences;
};

} // namespace pvjit::oracle
