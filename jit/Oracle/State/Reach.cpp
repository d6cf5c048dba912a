#include "Reach.h"

#include "ArrayHeader.h"

#include "llvm/ADT/SetVector.h"

namespace pvjit::oracle {
namespace {

llvm::ArrayRef<PyObject *> itemsOf(PyObject *tuple) {
  return {PySequence_Fast_ITEMS(tuple), size_t(PyTuple_GET_SIZE(tuple))};
}

bool isSpecialName(PyObject *name) {
  std::string text = textOf(name);
  return llvm::StringRef(text).starts_with("__") && llvm::StringRef(text).ends_with("__");
}

class Search {
public:
  explicit Search(PyObject *function) : package(packageOf(function)) {
    // For an `import` in a function.
    namespaces.insert(PyImport_GetModuleDict());
  }

  Reach from(llvm::ArrayRef<PyObject *> starts) {
    llvm::for_each(starts, [&](PyObject *start) { add(start); });
    for (size_t next = 0; next < reached.size();) {
      for (; next < reached.size(); ++next)
        visit(reached[next]);
      lookUpNames();
    }
    found.readsFrames = llvm::any_of(names, [](PyObject *name) {
      return llvm::is_contained({"_getframe", "currentframe", "stack", "f_back"}, textOf(name));
    });
    return std::move(found);
  }

private:
  struct Facts {
    Kind kind;
    bool definesItsState;
  };

  void add(PyObject *object) {
    if (object && !PyFloat_CheckExact(object) && !PyLong_CheckExact(object) &&
        !PyUnicode_CheckExact(object))
      reached.insert(object);
  }

  /// Any name may be looked up in any namespace, which saves following the code.
  void lookUpNames() {
    for (PyObject *space : namespaces) {
      size_t &done = namesLookedUp[space];
      for (PyObject *name : names.getArrayRef().drop_front(std::exchange(done, names.size())))
        add(PyDict_GetItem(space, name));
    }
  }

  bool isProgramsOwn(PyObject *object) const {
    return packageOf(object) == package || originOf(object) == Origin::Program;
  }

  void addNames(PyCodeObject *code) {
    names.insert_range(itemsOf(code->co_names));
    for (PyObject *constant : itemsOf(code->co_consts))
      if (PyCode_Check(constant))
        addNames(reinterpret_cast<PyCodeObject *>(constant));
      else if (PyUnicode_CheckExact(constant))
        names.insert(constant);
  }

  void visitFunction(PyObject *function) {
    auto *fields = reinterpret_cast<PyFunctionObject *>(function);
    // A library's decorator keeps the program's function in one of these.
    add(fields->func_closure);
    add(fields->func_dict);
    if (!isProgramsOwn(function))
      return;
    add(fields->func_defaults);
    add(fields->func_kwdefaults);
    addNames(reinterpret_cast<PyCodeObject *>(fields->func_code));
    namespaces.insert(fields->func_globals);
  }

  void visitClass(PyTypeObject *type) {
    if (!isWrittenInPython(type))
      return;
    add(type->tp_bases);
    if (!isProgramsOwn(reinterpret_cast<PyObject *>(type)))
      return;
    namespaces.insert(type->tp_dict);
    PyObject *name = nullptr, *value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(type->tp_dict, &at, &name, &value) != 0;)
      if (PyFunction_Check(value) && isSpecialName(name))
        add(value);
  }

  void noteIfForeign(PyObject *function) {
    if (!packageOf(function).empty() && originOf(function) != Origin::Standard)
      found.foreignFunction =
          packageOf(function) + "'s " + textOf(Ref::borrow(function).attribute("__name__").get());
  }

  static bool isSecretive(PyObject *object) {
    ExportedMemory memory(object);
    return !memory || memory.holdsAddresses();
  }

  Facts factsOf(PyObject *object) {
    auto [known, isNew] = facts.try_emplace(Py_TYPE(object));
    if (isNew)
      known->second = {kindOf(Py_TYPE(object)), definesItsState(object)};
    return known->second;
  }

  void visit(PyObject *object) {
    auto [kind, hasOwnState] = factsOf(object);
    if (kind == Kind::Function)
      return visitFunction(object);
    if (kind == Kind::Class)
      return visitClass(reinterpret_cast<PyTypeObject *>(object));
    if (kind == Kind::Module) {
      namespaces.insert(PyModule_GetDict(object));
      return;
    }
    if (kind == Kind::BuiltinFunction ||
        llvm::StringRef(Py_TYPE(object)->tp_name).ends_with("cython_function_or_method")) {
      noteIfForeign(object);
      return add(kind == Kind::BuiltinFunction ? PyCFunction_GET_SELF(object) : nullptr);
    }
    // An array of strings of any length keeps them elsewhere.
    if ((kind == Kind::Extension && isSecretive(object)) ||
        (kind == Kind::Array && ArrayHeader(object).holdsReferences))
      found.secretive.push_back(object);
    if (kind == Kind::Array && !ArrayHeader(object).holdsReferences)
      return;
    if (kind != Kind::File && kind != Kind::Frame && !hasOwnState)
      forEachReferent(object, kind, [&](PyObject *referent) {
        if (!namespaces.contains(referent))
          add(referent);
      });
  }

  std::string package;
  llvm::SetVector<PyObject *> reached;
  llvm::SetVector<PyObject *> names;
  llvm::SetVector<PyObject *> namespaces;
  llvm::DenseMap<PyObject *, size_t> namesLookedUp;
  llvm::DenseMap<PyTypeObject *, Facts> facts;
  Reach found;
};

} // namespace

Reach findReach(PyObject *function, llvm::ArrayRef<PyObject *> arguments) {
  std::vector<PyObject *> starts = {function};
  llvm::append_range(starts, arguments);
  Reach reach = Search(function).from(starts);
  PyErr_Clear();
  return reach;
}

} // namespace pvjit::oracle
