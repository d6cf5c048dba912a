// Sorts objects by where their state is kept.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace pvjit::oracle {

enum class Kind : uint8_t {
  /// An instance with nothing but attributes.
  Plain,
  /// A number, string or the like, which has no parts.
  Atom,
  Tuple,
  List,
  Dict,
  Set,
  Array,
  NumPyScalar,
  Class,
  Module,
  Function,
  BuiltinFunction,
  Method,
  Cell,
  Code,
  Generator,
  Frame,
  Traceback,
  WeakReference,
  File,
  /// It is pvjit's own or a cache of CPython's, and no part of the program's state.
  Internal,
  /// Of any other type that is written in C.
  Extension
};

/// Whether a `class` statement, or a call of `type`, made it.
bool isWrittenInPython(PyTypeObject *type);
/// The nearest base that is written in C.
PyTypeObject *nativeBaseOf(PyTypeObject *type);
Kind kindOf(PyTypeObject *type);

/// Calls `visit` on each object that this one refers to. It runs no Python code.
void forEachReferent(PyObject *object, Kind kind, llvm::function_ref<void(PyObject *)> visit);
/// Those that the collector knows of. `type` is the object's own or a base of it.
void traverse(PyObject *object, PyTypeObject *type, llvm::function_ref<void(PyObject *)> visit);
/// Null once it has died.
PyObject *targetOf(PyObject *weakReference);
/// Whether a dict's entry only notes the warnings that were shown, of which native code may skip
/// some.
bool isWarningRegistry(PyObject *key);

/// Calls `visit` on each word of the C structure after its header, but for its `__dict__` and its
/// list of weak references.
void forEachField(PyObject *object, llvm::function_ref<void(uintptr_t)> visit);

/// The memory that an object of a C type exports, if any.
class ExportedMemory {
public:
  explicit ExportedMemory(PyObject *object);
  ExportedMemory(const ExportedMemory &) = delete;
  ExportedMemory &operator=(const ExportedMemory &) = delete;
  ~ExportedMemory();

  explicit operator bool() const { return isHeld; }
  /// As the pointers of ctypes do.
  bool holdsAddresses() const;

  Py_buffer view{};

private:
  bool isHeld = false;
};

enum class Origin : uint8_t {
  /// The standard library, NumPy or pvjit. Their hidden state is known.
  Standard,
  Installed,
  Program
};
/// The top package of a class's or function's `__module__`.
std::string packageOf(PyObject *object);
Origin originOf(PyObject *object);

/// The class's own way to be pickled, if it has one: `__reduce_ex__`, `__reduce__` or
/// `__getstate__`.
const char *picklingMethodOf(PyTypeObject *type);
/// Whether it is of a third party's class that says for itself what its state is. What else such an
/// object holds, such as a DataFrame's hash tables, is taken for a cache.
bool definesItsState(PyObject *object);

} // namespace pvjit::oracle
