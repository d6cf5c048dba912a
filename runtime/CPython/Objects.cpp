// Dicts, exceptions and big integers.
#include "Internals.h"

#include "pvjit/Runtime/CPython/CPython.h"

#include "pvjit/Runtime/Helpers/Primitives.h"
#include <internal/pycore_genobject.h>

namespace pvjit::cpython {

const uint64_t *dictVersionAddress(PyObject *dict) {
#if PY_VERSION_HEX >= 0x030E0000
  PyDict_Watch(pvjitDictWatcher, dict);
  return pvjitVersionOf(dict);
#else
  return &reinterpret_cast<PyDictObject *>(dict)->ma_version_tag;
#endif
}

PyObject *wrappedBy(PyObject *descriptor, bool isStore) {
  // Each starts with its function, and a property goes on with its setter.
  auto *const *fields = reinterpret_cast<PyObject *const *>(descriptor + 1);
  if (Py_IS_TYPE(descriptor, &PyProperty_Type))
    return fields[isStore ? 1 : 0];
  return Py_IS_TYPE(descriptor, &PyStaticMethod_Type) || Py_IS_TYPE(descriptor, &PyClassMethod_Type)
             ? fields[0]
             : nullptr;
}

bool isLazyImport(PyObject *object) { return pvjitIsLazyImport(object); }

std::optional<int64_t> smallInt(PyObject *object) {
  if (!PyLong_CheckExact(object))
    return std::nullopt;
  auto *integer = reinterpret_cast<PyLongObject *>(object);
#if PY_VERSION_HEX >= 0x030C0000
  return PyUnstable_Long_IsCompact(integer) ? std::optional(PyUnstable_Long_CompactValue(integer))
                                            : std::nullopt;
#else
  return std::abs(Py_SIZE(object)) <= 1 ? std::optional(Py_SIZE(object) * integer->ob_digit[0])
                                        : std::nullopt;
#endif
}

Ref takeException() {
#if PY_VERSION_HEX >= 0x030C0000
  return Ref::steal(PyErr_GetRaisedException());
#else
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  if (!type)
    return {};
  PyErr_NormalizeException(&type, &value, &traceback);
  PyException_SetTraceback(value, traceback ? traceback : Py_None);
  Py_DECREF(type);
  Py_XDECREF(traceback);
  return Ref::steal(value);
#endif
}

void raise(Ref exception) {
  PyObject *value = exception.release();
  PyErr_Restore(Py_NewRef(Py_TYPE(value)), value, PyException_GetTraceback(value));
}

bool isFrameLocals([[maybe_unused]] PyObject *object) {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IS_TYPE(object, &PyFrameLocalsProxy_Type);
#else
  return false;
#endif
}

void stopIterationWith(PyObject *value) { _PyGen_SetStopIterationValue(value); }

Ref toLong(const llvm::APInt &value, bool isSigned) {
  return Ref::steal(
      _PyLong_FromByteArray(reinterpret_cast<const unsigned char *>(value.getRawData()),
                            value.getBitWidth() / 8, /*little_endian=*/1, int(isSigned)));
}

std::optional<llvm::APInt> fromLong(PyObject *integer, unsigned bits) {
  std::vector<uint64_t> words((bits + 63) / 64);
  auto *source = reinterpret_cast<PyLongObject *>(integer);
  auto *bytes = reinterpret_cast<unsigned char *>(words.data());
#if PY_VERSION_HEX >= 0x030D0000
  int status = _PyLong_AsByteArray(source, bytes, words.size() * 8, 1, 1, /*with_exceptions=*/1);
#else
  int status = _PyLong_AsByteArray(source, bytes, words.size() * 8, 1, 1);
#endif
  if (status < 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  llvm::APInt value(words.size() * 64, words);
  return value.isSignedIntN(bits) ? std::optional(value) : std::nullopt;
}

} // namespace pvjit::cpython
