#include "pvjit/Runtime/Random/Random.h"

#include "NumPy/Api.h"

namespace pvjit::random {
namespace {

struct Home {
  const char *module;
  /// The instance whose methods are the module's functions.
  const char *hidden;
};
constexpr Home homes[] = {
    {"numpy.random._generator", ""}, {"numpy.random.mtrand", "_rand"}, {"random", "_inst"}};

PyObject *globalsOf(RandomSource source) {
  PyObject *module = numpy::importedModule(homes[unsigned(source)].module);
  return module && PyModule_Check(module) ? PyModule_GetDict(module) : nullptr;
}

PyObject *globalOf(RandomSource source, const char *name) {
  PyObject *globals = globalsOf(source);
  return globals ? PyDict_GetItemString(globals, name) : nullptr;
}

/// A program may have a `random` of its own.
bool isOriginal(RandomSource source, PyTypeObject *type) {
  if (source != RandomSource::Random)
    return PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) &&
           llvm::StringRef(type->tp_name).starts_with("numpy.random.");
  PyObject *library = PySys_GetObject("_stdlib_dir"), *file = globalOf(source, "__file__");
  return library && file && textOf(file) == textOf(library) + "/random.py" &&
         llvm::StringRef(type->tp_base->tp_name) == "_random.Random";
}

std::optional<RandomSource> sourceOfClass(PyTypeObject *type) {
  llvm::StringRef name = llvm::StringRef(type->tp_name).rsplit('.').second;
  for (auto [index, own] : llvm::enumerate(randomSourceNames))
    if ((name == own || std::strcmp(type->tp_name, own) == 0) &&
        type == classOf(RandomSource(index)))
      return RandomSource(index);
  return std::nullopt;
}

PyObject *receiverOf(PyObject *object) {
  return PyMethod_Check(object)      ? PyMethod_GET_SELF(object)
         : PyCFunction_Check(object) ? reinterpret_cast<PyCFunctionObject *>(object)->m_self
                                     : nullptr;
}

std::string nameOf(RandomSource source, llvm::StringRef method) {
  return (llvm::Twine(randomSourceNames[unsigned(source)]) + "." + method).str();
}

std::string nameOfMethod(PyObject *object) {
  using enum RandomSource;
  if (PyFunction_Check(object)) {
    std::string name =
        textOf(reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(object))->co_qualname);
    return llvm::StringRef(name).starts_with("Random.") && classOf(Random) &&
                   PyFunction_GET_GLOBALS(object) == globalsOf(Random)
               ? name
               : "";
  }
  if (Py_IS_TYPE(object, &PyMethodDescr_Type)) {
    std::optional<RandomSource> source = sourceOfClass(PyDescr_TYPE(object));
    if (llvm::StringRef(PyDescr_TYPE(object)->tp_name) == "_random.Random")
      source = Random;
    return source ? nameOf(*source, textOf(PyDescr_NAME(object))) : "";
  }
  if (!llvm::StringRef(Py_TYPE(object)->tp_name).ends_with("cython_function_or_method"))
    return "";
  Ref name = Ref::borrow(object).attribute("__name__");
  for (RandomSource source : {Generator, RandomState})
    if (PyTypeObject *type = classOf(source); type && _PyType_Lookup(type, name.get()) == object)
      return nameOf(source, textOf(name.get()));
  return "";
}

} // namespace

PyTypeObject *classOf(RandomSource source) {
  static std::array<PyTypeObject *, std::size(homes)> classes;
  PyTypeObject *&known = classes[unsigned(source)];
  PyObject *found = known ? nullptr : globalOf(source, randomSourceNames[unsigned(source)]);
  if (found && PyType_Check(found) && isOriginal(source, reinterpret_cast<PyTypeObject *>(found)))
    known = reinterpret_cast<PyTypeObject *>(Py_NewRef(found));
  return known;
}

bool isNumPySource(PyObject *object) {
  return llvm::StringRef(Py_TYPE(object)->tp_name).starts_with("numpy.random.") &&
         sourceOfClass(Py_TYPE(object));
}

bool isModuleFunction(PyObject *object) {
  PyObject *receiver = receiverOf(object);
  std::optional<RandomSource> source = receiver ? sourceOfClass(Py_TYPE(receiver)) : std::nullopt;
  return source && receiver == globalOf(*source, homes[unsigned(*source)].hidden);
}

std::string builtinName(PyObject *object) {
  if (PyType_Check(object)) {
    std::optional<RandomSource> source = sourceOfClass(reinterpret_cast<PyTypeObject *>(object));
    return source ? randomSourceNames[unsigned(*source)] : "";
  }
  if (!isModuleFunction(object))
    return nameOfMethod(object);
  if (PyMethod_Check(object))
    return nameOfMethod(PyMethod_GET_FUNCTION(object));
  return nameOf(*sourceOfClass(Py_TYPE(receiverOf(object))),
                reinterpret_cast<PyCFunctionObject *>(object)->m_ml->ml_name);
}

} // namespace pvjit::random
