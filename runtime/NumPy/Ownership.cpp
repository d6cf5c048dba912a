#include "Api.h"

#include "pvjit/Runtime/NumPy/Ownership.h"
#include "pvjit/Runtime/Values/Values.h"

namespace pvjit::numpy {

bool isOnForeignMemory(PyObject *array) {
  for (PyObject *owner = array; owner;) {
    if (owner == array || PyArray_Check(owner)) {
      if (PyArray_CHKFLAGS(asArray(owner), NPY_ARRAY_OWNDATA))
        return false;
      owner = PyArray_BASE(asArray(owner));
    } else if (PyMemoryView_Check(owner)) {
      // One that has been released may have outlived its object.
      if ((reinterpret_cast<PyMemoryViewObject *>(owner)->flags & _Py_MEMORYVIEW_RELEASED) != 0)
        return true;
      owner = PyMemoryView_GET_BASE(owner);
    } else {
      return !PyBytes_CheckExact(owner) && !PyByteArray_CheckExact(owner);
    }
  }
  return true;
}

bool isPrivate(const ValueType &type, PyObject *array) {
  // The only reference to an older array may be a container's, which native code has borrowed.
  return isFresh(type.origins) && Py_REFCNT(array) == 1 &&
         !reinterpret_cast<PyArrayObject_fields *>(array)->weakreflist;
}

bool freshArraysArePrivate(llvm::ArrayRef<ValueType> types, const Word *words) {
  return llvm::all_of(types, [&](const ValueType &type) {
    // A union's unused alternative is null.
    PyObject *array = objectIn(*std::exchange(words, words + type.wordCount()));
    return !array || !isFresh(type.origins) || isPrivate(type, array);
  });
}

} // namespace pvjit::numpy
