// Loads the API, and recognises NumPy's own objects.
#define PVJIT_OWNS_NUMPY_API
#include "Api.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::numpy {
namespace {

enum class Loaded : uint8_t { NotYet, Yes, Unusable };
Loaded loaded = Loaded::NotYet;
std::array<PyTypeObject *, typeNumbers.size()> scalarClasses;

PyObject *importedModule(const char *name) {
  return PyDict_GetItemString(PyImport_GetModuleDict(), name);
}

bool isSilent(PyObject *object) {
  if (!PyArray_CheckExact(object))
    return llvm::is_contained(scalarClasses, Py_TYPE(object));
  auto *array = reinterpret_cast<PyArrayObject_fields *>(object);
  return !array->weakreflist && dtypeOf(array->descr) &&
         (!array->base || Py_REFCNT(array->base) > 1 || isSilent(array->base));
}

} // namespace

bool isLoaded() {
  if (loaded == Loaded::NotYet && importedModule("numpy._core.numeric")) {
    loaded = _import_array() == 0 ? Loaded::Yes : Loaded::Unusable;
    PyErr_Clear();
    pvjitIsSilentInNumPy = loaded == Loaded::Yes ? isSilent : nullptr;
    for (unsigned index = 0; loaded == Loaded::Yes && index < typeNumbers.size(); ++index)
      scalarClasses[index] =
          reinterpret_cast<PyTypeObject *>(PyArray_TypeObjectFromType(typeNumbers[index]));
  }
  return loaded == Loaded::Yes;
}

bool mayBeNumPys(PyObject *object) {
  return loaded == Loaded::Yes ||
         (llvm::StringRef(Py_TYPE(object)->tp_name).starts_with("numpy.") && isLoaded());
}

std::string version() {
  PyObject *module = isLoaded() ? importedModule("numpy") : nullptr;
  PyObject *text = module && PyModule_Check(module)
                       ? PyDict_GetItemString(PyModule_GetDict(module), "__version__")
                       : nullptr;
  return text ? textOf(text) : "";
}

void describeLayouts(Target &target) {
  target.arrayDataOffset = offsetof(PyArrayObject_fields, data);
  target.arrayShapeOffset = offsetof(PyArrayObject_fields, dimensions);
  target.arrayStridesOffset = offsetof(PyArrayObject_fields, strides);
}

PyTypeObject *scalarClass(DType dtype) { return scalarClasses[unsigned(dtype)]; }

std::optional<DType> dtypeOf(PyArray_Descr *descriptor) {
  const auto *found = llvm::find(typeNumbers, descriptor->type_num);
  if (found == typeNumbers.end() || !PyArray_ISNBO(descriptor->byteorder) ||
      PyDataType_METADATA(descriptor) || PyDataType_HASFIELDS(descriptor))
    return std::nullopt;
  return DType(found - typeNumbers.begin());
}

std::optional<DType> dtypeNamedBy(PyObject *object) {
  // Any other object could give another dtype each time that it is asked.
  if (!isLoaded() ||
      !(PyUnicode_CheckExact(object) || PyArray_DescrCheck(object) ||
        (PyType_Check(object) &&
         !PyType_HasFeature(reinterpret_cast<PyTypeObject *>(object), Py_TPFLAGS_HEAPTYPE))))
    return std::nullopt;
  PyArray_Descr *descriptor = nullptr;
  if (PyArray_DescrConverter(object, &descriptor) != NPY_SUCCEED) {
    PyErr_Clear();
    return std::nullopt;
  }
  Ref owner = Ref::steal(descriptor);
  return dtypeOf(descriptor);
}

Ref dtypeObject(DType dtype) { return Ref::steal(newDescriptor(dtype)); }

bool isConstantObject(PyObject *object) {
  llvm::StringRef type = Py_TYPE(object)->tp_name;
  return mayBeNumPys(object) && (PyArray_DescrCheck(object) || type == "numpy.ufunc" ||
                                 type == "numpy._ArrayFunctionDispatcher");
}

std::string builtinName(PyObject *object) {
  if (!isLoaded())
    return {};
  if (auto *found = llvm::find(scalarClasses, reinterpret_cast<PyTypeObject *>(object));
      found != scalarClasses.end())
    return std::string("numpy.") + infoOf(DType(found - scalarClasses.begin())).name;
  if (!isConstantObject(object) && !PyCFunction_Check(object) && !PyFunction_Check(object))
    return {};
  Ref name = Ref::borrow(object).attribute("__name__");
  PyErr_Clear();
  // Patching `numpy.ones` leaves the original in the module that defines it.
  for (const char *home :
       {"numpy._core.numeric", "numpy._core.umath", "numpy.lib._function_base_impl"})
    if (PyObject *module = importedModule(home);
        name && module && PyModule_Check(module) &&
        PyDict_GetItem(PyModule_GetDict(module), name.get()) == object)
      return "numpy." + textOf(name.get());
  return {};
}

} // namespace pvjit::numpy
