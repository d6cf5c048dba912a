#include "Kinds.h"

#include "ArrayHeader.h"

#include "pvjit/Jit/Dispatch/Program.h"
#include "llvm/ADT/StringSwitch.h"

namespace pvjit::oracle {
namespace {

bool hasAncestorNamed(PyTypeObject *type, llvm::StringRef name) {
  PyObject *order = type->tp_mro;
  for (Py_ssize_t index = 0; order && index < PyTuple_GET_SIZE(order); ++index)
    if (reinterpret_cast<PyTypeObject *>(PyTuple_GET_ITEM(order, index))->tp_name == name)
      return true;
  return false;
}

std::string moduleNameOf(PyObject *object) {
  Ref name = Ref::borrow(object).attribute("__module__");
  PyErr_Clear();
  return name && PyUnicode_Check(name.get()) ? textOf(name.get()) : "";
}

void forEachEntry(PyObject *dict, llvm::function_ref<void(PyObject *)> visit) {
  PyObject *key = nullptr, *value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value) != 0;)
    if (!isWarningRegistry(key)) {
      visit(key);
      visit(value);
    }
}

} // namespace

bool isWrittenInPython(PyTypeObject *type) {
  // All such classes share one traversal, and this exception is one of them.
  static const traverseproc ofClasses =
      reinterpret_cast<PyTypeObject *>(compileErrorClass())->tp_traverse;
  return type->tp_traverse == ofClasses;
}

PyTypeObject *nativeBaseOf(PyTypeObject *type) {
  while (isWrittenInPython(type))
    type = type->tp_base;
  return type;
}

Kind kindOf(PyTypeObject *type) {
  PyTypeObject *base = nativeBaseOf(type);
  if (PyType_HasFeature(base, Py_TPFLAGS_TYPE_SUBCLASS) != 0)
    return Kind::Class;
  llvm::StringRef name = base->tp_name;
  if (name.starts_with("numpy.") && name != "numpy.ndarray" &&
      hasAncestorNamed(base, "numpy.generic"))
    return Kind::NumPyScalar;
  return llvm::StringSwitch<Kind>(name)
      .Case("object", Kind::Plain)
      // These only keep alive what is compared in its own right.
      .Cases({"managedbuffer", "_thread._localdummy"}, Kind::Plain)
      .Cases({"NoneType", "bool", "int", "float", "complex", "str", "bytes"}, Kind::Atom)
      .Cases({"range", "ellipsis", "NotImplementedType"}, Kind::Atom)
      .Case("tuple", Kind::Tuple)
      .Case("list", Kind::List)
      .Case("dict", Kind::Dict)
      .Cases({"set", "frozenset"}, Kind::Set)
      .Case("numpy.ndarray", Kind::Array)
      .Case("module", Kind::Module)
      .Case("function", Kind::Function)
      .Cases({"builtin_function_or_method", "builtin_method"}, Kind::BuiltinFunction)
      .Case("method", Kind::Method)
      .Case("cell", Kind::Cell)
      .Case("code", Kind::Code)
      .Cases({"generator", "coroutine", "async_generator"}, Kind::Generator)
      .Case("frame", Kind::Frame)
      .Case("traceback", Kind::Traceback)
      .StartsWith("weakref.", Kind::WeakReference)
      .Cases({"_io.FileIO", "_io.TextIOWrapper"}, Kind::File)
      .Cases({"_io.BufferedReader", "_io.BufferedWriter", "_io.BufferedRandom"}, Kind::File)
      // The wrapper that owns the links of an LRU cache shows their keys and results.
      .Cases({"_abc._abc_data", "functools._lru_list_elem"}, Kind::Internal)
      .StartsWith("pvjit.", Kind::Internal)
      .Default(Kind::Extension);
}

void traverse(PyObject *object, PyTypeObject *type, llvm::function_ref<void(PyObject *)> visit) {
  if (PyType_IS_GC(type) && PyObject_IS_GC(object) != 0)
    type->tp_traverse(
        object,
        [](PyObject *referent, void *callback) {
          (*static_cast<decltype(visit) *>(callback))(referent);
          return 0;
        },
        &visit);
}

void forEachReferent(PyObject *object, Kind kind, llvm::function_ref<void(PyObject *)> visit) {
  if (kind == Kind::Internal || kind == Kind::Code)
    return;
  // The collector skips keys that are strings.
  if (PyDict_Check(object))
    forEachEntry(object, visit);
  if (PyObject *target = kind == Kind::WeakReference ? targetOf(object) : nullptr)
    visit(target);
  if (kind == Kind::Array)
    ArrayHeader(object).forEachReferent(visit);
  if (!PyDict_CheckExact(object))
    traverse(object, Py_TYPE(object), visit);
}

PyObject *targetOf(PyObject *weakReference) {
  PyObject *target = reinterpret_cast<PyWeakReference *>(weakReference)->wr_object;
  return target != Py_None && Py_REFCNT(target) > 0 ? target : nullptr;
}

bool isWarningRegistry(PyObject *key) {
  return PyUnicode_CheckExact(key) &&
         (PyUnicode_CompareWithASCIIString(key, "__warningregistry__") == 0 ||
          PyUnicode_CompareWithASCIIString(key, "onceregistry") == 0 ||
          PyUnicode_CompareWithASCIIString(key, "_onceregistry") == 0);
}

void forEachField(PyObject *object, llvm::function_ref<void(uintptr_t)> visit) {
  PyTypeObject *base = nativeBaseOf(Py_TYPE(object));
  constexpr Py_ssize_t word = sizeof(uintptr_t);
  for (Py_ssize_t offset = sizeof(PyObject); offset < base->tp_basicsize; offset += word)
    if (offset != base->tp_weaklistoffset && offset != base->tp_dictoffset) {
      uintptr_t field = 0;
      std::memcpy(&field, reinterpret_cast<char *>(object) + offset,
                  std::min(word, base->tp_basicsize - offset));
      visit(field);
    }
}

ExportedMemory::ExportedMemory(PyObject *object) {
  // Not through the object's own class, whose `__buffer__` would be Python code.
  PyBufferProcs *exporter = nativeBaseOf(Py_TYPE(object))->tp_as_buffer;
  if (!exporter || !exporter->bf_getbuffer)
    return;
  isHeld = exporter->bf_getbuffer(object, &view, PyBUF_FULL_RO) == 0;
  PyErr_Clear();
}

ExportedMemory::~ExportedMemory() {
  if (!isHeld || !view.obj)
    return;
  if (PyBufferProcs *exporter = nativeBaseOf(Py_TYPE(view.obj))->tp_as_buffer;
      exporter && exporter->bf_releasebuffer)
    exporter->bf_releasebuffer(view.obj, &view);
  Py_DECREF(view.obj);
}

bool ExportedMemory::holdsAddresses() const {
  // The names of a structure's fields stand between colons.
  llvm::SmallVector<llvm::StringRef> pieces;
  llvm::StringRef(view.format).split(pieces, ':');
  for (size_t index = 0; index < pieces.size(); index += 2)
    if (pieces[index].find_first_of("&POXz") != llvm::StringRef::npos ||
        pieces[index].ends_with("Z"))
      return true;
  return false;
}

std::string packageOf(PyObject *object) {
  return llvm::StringRef(moduleNameOf(object)).split('.').first.str();
}

Origin originOf(PyObject *object) {
  std::string package = packageOf(object);
  PyObject *standard = PySys_GetObject("stdlib_module_names");
  if (package == "numpy" || package == "pvjit" ||
      (standard && PySet_Contains(standard, toStr(package).get()) == 1))
    return Origin::Standard;
  PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), moduleNameOf(object).c_str());
  PyObject *file = module && PyModule_Check(module)
                       ? PyDict_GetItemString(PyModule_GetDict(module), "__file__")
                       : nullptr;
  std::string path = file ? textOf(file) : "";
  return llvm::StringRef(path).contains("/site-packages/") ||
                 llvm::StringRef(path).contains("/dist-packages/")
             ? Origin::Installed
             : Origin::Program;
}

const char *picklingMethodOf(PyTypeObject *type) {
  for (const char *method : {"__reduce_ex__", "__reduce__", "__getstate__"})
    if (Ref name = toStr(method);
        _PyType_Lookup(type, name.get()) != _PyType_Lookup(&PyBaseObject_Type, name.get()))
      return method;
  return nullptr;
}

bool definesItsState(PyObject *object) {
  auto *type = reinterpret_cast<PyObject *>(Py_TYPE(object));
  Kind kind = kindOf(Py_TYPE(object));
  return (kind == Kind::Plain || kind == Kind::Extension) && picklingMethodOf(Py_TYPE(object)) &&
         (packageOf(type) == "numpy" || originOf(type) == Origin::Installed);
}

} // namespace pvjit::oracle
