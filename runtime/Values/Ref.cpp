#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {
namespace {

std::string encoded(const Ref &text, PyObject *source) {
  Ref bytes = Ref::steal(text ? PyUnicode_AsEncodedString(text.get(), "utf-8", "backslashreplace")
                              : nullptr);
  if (bytes)
    return {PyBytes_AS_STRING(bytes.get()), size_t(PyBytes_GET_SIZE(bytes.get()))};
  PyErr_Clear();
  return std::string("<") + Py_TYPE(source)->tp_name + ">";
}

} // namespace

std::string textOf(PyObject *object) { return encoded(Ref::steal(PyObject_Str(object)), object); }

std::string reprOf(PyObject *object) { return encoded(Ref::steal(PyObject_Repr(object)), object); }

} // namespace pvjit
