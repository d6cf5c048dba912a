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

bool isSilent(PyObject *object) {
  if (!PyArray_CheckExact(object))
    return llvm::is_contained(scalarClasses, Py_TYPE(object)) ||
           Py_IS_TYPE(object, &PyDatetimeArrType_Type) ||
           Py_IS_TYPE(object, &PyTimedeltaArrType_Type) ||
           Py_IS_TYPE(object, &PyUnicodeArrType_Type) || Py_IS_TYPE(object, &PyStringArrType_Type);
  auto *array = reinterpret_cast<PyArrayObject_fields *>(object);
  return !array->weakreflist && !PyDataType_HASFIELDS(array->descr) && dtypeOf(array->descr) &&
         (!array->base || Py_REFCNT(array->base) > 1 || isSilent(array->base));
}

bool endSilently(PyObject *object) {
  if (!isSilent(object))
    return false;
  _Py_Dealloc(object);
  return true;
}

/// Patching `numpy.ones` leaves the original in the module that defines it. The first that has an
/// object names it.
constexpr std::pair<const char *, const char *> homes[] = {
    {"numpy._core.numeric", "numpy."},          {"numpy._core.umath", "numpy."},
    {"numpy._core.multiarray", "numpy."},       {"numpy._core.function_base", "numpy."},
    {"numpy._core.shape_base", "numpy."},       {"numpy.lib._function_base_impl", "numpy."},
    {"numpy.lib._nanfunctions_impl", "numpy."}, {"numpy.lib._shape_base_impl", "numpy."},
    {"numpy.lib._twodim_base_impl", "numpy."},  {"numpy.linalg._linalg", "numpy.linalg."},
    {"scipy.special._ufuncs", "scipy.special."}};

PyObject *findIn(const char *home, PyObject *name) {
  PyObject *module = importedModule(home);
  return module && PyModule_Check(module) ? PyDict_GetItem(PyModule_GetDict(module), name)
                                          : nullptr;
}

} // namespace

PyObject *importedModule(const char *name) {
  return PyDict_GetItemString(PyImport_GetModuleDict(), name);
}

bool isLoaded() {
  if (loaded == Loaded::NotYet && importedModule("numpy._core.numeric")) {
    loaded = _import_array() == 0 ? Loaded::Yes : Loaded::Unusable;
    PyErr_Clear();
    if (loaded == Loaded::Yes)
      pvjitInNumPy = {&PyArray_Type, keepAsSpare, endSilently};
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

PyObject *indexIteratorClass() {
  static PyObject *found = nullptr;
  PyObject *home = found ? nullptr : importedModule("numpy.lib._index_tricks_impl");
  if (home && PyModule_Check(home))
    found = Py_XNewRef(PyDict_GetItemString(PyModule_GetDict(home), "ndindex"));
  return found;
}

bool isVectorizer(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
         llvm::StringRef(type->tp_name) == "vectorize" && isLoaded() &&
         findIn("numpy.lib._function_base_impl", toStr("vectorize").get()) ==
             reinterpret_cast<PyObject *>(type);
}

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
  if (object == indexIteratorClass())
    return "numpy.ndindex";
  if (auto *type = reinterpret_cast<PyTypeObject *>(object); PyType_Check(object))
    return !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
                   llvm::is_contained({"numpy.ndarray", "numpy.ufunc", "numpy.timedelta64"},
                                      llvm::StringRef(type->tp_name))
               ? type->tp_name
               : "";
  if (!isConstantObject(object) && !PyCFunction_Check(object) && !PyFunction_Check(object))
    return {};
  Ref name = Ref::borrow(object).attribute("__name__");
  PyErr_Clear();
  for (auto [home, prefix] : homes)
    if (name && findIn(home, name.get()) == object)
      return prefix + textOf(name.get());
  return {};
}

} // namespace pvjit::numpy
