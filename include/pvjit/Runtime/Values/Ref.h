#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <string>
#include <utility>

namespace pvjit {

/// An owned reference, or null.
class Ref {
public:
  Ref() = default;
  Ref(const Ref &other) : object(Py_XNewRef(other.object)) {}
  Ref(Ref &&other) noexcept : object(other.release()) {}
  Ref &operator=(Ref other) noexcept {
    std::swap(object, other.object);
    return *this;
  }
  ~Ref() { Py_XDECREF(object); }

  template <typename T>
  static Ref steal(T *owned) {
    Ref ref;
    ref.object = reinterpret_cast<PyObject *>(owned);
    return ref;
  }
  template <typename T>
  static Ref borrow(T *borrowed) {
    return steal(Py_XNewRef(reinterpret_cast<PyObject *>(borrowed)));
  }

  PyObject *get() const { return object; }
  PyObject *release() { return std::exchange(object, nullptr); }
  explicit operator bool() const { return object != nullptr; }

  // A null receiver passes through these, so that a chain needs one test at its end.
  Ref attribute(const char *name) const {
    return steal(object ? PyObject_GetAttrString(object, name) : nullptr);
  }
  template <typename... Arguments>
  Ref operator()(const Arguments &...arguments) const {
    bool complete = object && (... && bool(arguments));
    return steal(complete ? PyObject_CallFunctionObjArgs(object, arguments.get()..., nullptr)
                          : nullptr);
  }

private:
  PyObject *object = nullptr;
};

inline Ref importModule(const char *name) { return Ref::steal(PyImport_ImportModule(name)); }

inline Ref toStr(const std::string &text) {
  return Ref::steal(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "replace"));
}

/// `str(object)` as UTF-8, with anything that cannot be encoded escaped. Never leaves an error set.
std::string textOf(PyObject *object);
std::string reprOf(PyObject *object);

} // namespace pvjit
