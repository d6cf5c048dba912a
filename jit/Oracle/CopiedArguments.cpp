#include "CopiedArguments.h"

#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/ADT/SetVector.h"

#include <cstring>

namespace pvjit::oracle {
namespace {

/// The arrays among the arguments, in their containers and in their attributes.
std::vector<PyObject *> findArrays(PyObject *arguments) {
  llvm::SetVector<PyObject *> reached;
  reached.insert(arguments);
  std::vector<PyObject *> arrays;
  for (size_t next = 0; next < reached.size(); ++next) {
    PyObject *object = reached[next];
    if (numpy::isPlainDataArray(object))
      arrays.push_back(object);
    else if (PyObject_IS_GC(object) != 0 && !PyType_Check(object) && !PyModule_Check(object) &&
             !PyFunction_Check(object))
      Py_TYPE(object)->tp_traverse(
          object,
          [](PyObject *referent, void *set) {
            static_cast<llvm::SetVector<PyObject *> *>(set)->insert(referent);
            return 0;
          },
          &reached);
  }
  return arrays;
}

/// Copies a stretch of memory, and enters a like array over the copy for each array in it.
bool copyGroup(llvm::ArrayRef<PyObject *> group, numpy::Extent extent, PyObject *memo) {
  constexpr size_t alignment = 64;
  Ref memory = Ref::steal(
      PyByteArray_FromStringAndSize(nullptr, Py_ssize_t(extent.end - extent.begin + alignment)));
  if (!memory)
    return false;
  char *start = PyByteArray_AS_STRING(memory.get());
  start +=
      (reinterpret_cast<uintptr_t>(extent.begin) - reinterpret_cast<uintptr_t>(start)) % alignment;
  std::memcpy(start, extent.begin, extent.end - extent.begin);
  return llvm::all_of(group, [&](PyObject *array) {
    Ref copy = numpy::relocated(array, extent.begin, start, memory.get());
    Ref key = Ref::steal(PyLong_FromVoidPtr(array));
    return copy && key && PyDict_SetItem(memo, key.get(), copy.get()) == 0;
  });
}

bool copyArrays(std::vector<PyObject *> arrays, PyObject *memo) {
  llvm::sort(arrays, [](PyObject *a, PyObject *b) {
    return numpy::extentOf(a).begin < numpy::extentOf(b).begin;
  });
  for (llvm::ArrayRef<PyObject *> rest = arrays; !rest.empty();) {
    numpy::Extent extent = numpy::extentOf(rest.front());
    size_t count = 1;
    for (; count < rest.size() && numpy::extentOf(rest[count]).begin < extent.end; ++count)
      extent.end = std::max(extent.end, numpy::extentOf(rest[count]).end);
    if (!copyGroup(rest.take_front(count), extent, memo))
      return false;
    rest = rest.drop_front(count);
  }
  return true;
}

} // namespace

Ref copyArguments(PyObject *arguments) {
  Ref memo = Ref::steal(PyDict_New());
  if (!memo || !copyArrays(findArrays(arguments), memo.get()))
    return {};
  return importModule("copy").attribute("deepcopy")(Ref::borrow(arguments), memo);
}

} // namespace pvjit::oracle
