#include "pvjit/Runtime/Frames/PythonCode.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Pipeline/MemoryBudget.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Random/Random.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

using bytecode::Op;

std::string whyRefused(PyObject *function) {
  auto *object = reinterpret_cast<PyFunctionObject *>(function);
  if (const char *failure = cpython::selfTestFailure())
    return failure;
  if (!hasMemoryToDecode(Py_SIZE(object->func_code)))
    return tooLittleMemory.str();
  if (!PyDict_CheckExact(object->func_globals) || !PyDict_CheckExact(object->func_builtins))
    return "its globals or builtins are not a plain dict";
  return {};
}

/// Notes each global that is one of the builtins that read their caller's variables.
void findFrameInspection(PythonCode &code) {
  for (const bytecode::Instruction &instruction : code.code.instructions) {
    if (instruction.op != Op::LoadGlobal)
      continue;
    PyObject *value = PyDict_GetItem(code.globals, code.name(instruction.argument));
    value = value ? value : PyDict_GetItem(code.builtins, code.name(instruction.argument));
    std::string name = value ? builtinName(value) : "";
    // With an argument `vars` and `dir` do not look at the frame, and `super` is given its own.
    if (readsCallersFrame(name, 1) || name == "locals")
      code.info.unsupported.push_back({instruction.line, name + "() runs in CPython"});
  }
}

} // namespace

PythonCode::PythonCode(PyObject *function, PyObject *original, PyObject *trampoline)
    : owner(Ref::borrow(original)), globals(PyFunction_GET_GLOBALS(function)),
      builtins(reinterpret_cast<PyFunctionObject *>(function)->func_builtins),
      refusal(whyRefused(function)) {
  PyCodeObject *source = codeObject();
  info = {
      .code = &code,
      .name = textOf(source->co_qualname),
      .file = textOf(source->co_filename),
      .localNames = cpython::localNames(object),
      .positionalCount = unsigned(source->co_argcount),
      .positionalOnlyCount = unsigned(source->co_posonlyargcount),
      .keywordOnlyCount = unsigned(source->co_kwonlyargcount),
      .takesVarArgs = (source->co_flags & CO_VARARGS) != 0,
      .takesVarKeywords = (source->co_flags & CO_VARKEYWORDS) != 0,
      .firstFreeVariable = unsigned(source->co_nlocalsplus - source->co_nfreevars),
      .isGenerator = (source->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0,
      .isCoroutine = (reinterpret_cast<PyCodeObject *>(trampoline ? trampoline : object)->co_flags &
                      (CO_COROUTINE | CO_ITERABLE_COROUTINE | CO_ASYNC_GENERATOR)) != 0,
      .isModule = (source->co_flags & CO_OPTIMIZED) == 0};
  if (refusal.empty() && Py_SIZE(object) > Py_ssize_t(limits::functionSize))
    refusal = fmt::format("it has more than {} units of bytecode", limits::functionSize);
  if (!refusal.empty()) {
    info.unsupported.push_back({source->co_firstlineno, refusal});
    return;
  }
  bytecode::RawCode raw = cpython::readCode(trampoline ? trampoline : object);
  if (trampoline)
    raw.shim = PyTuple_GET_SIZE(source->co_consts);
  llvm::Expected<bytecode::Code> decoded = bytecode::decode(std::move(raw));
  if (!decoded) {
    refusal = llvm::toString(decoded.takeError());
    return;
  }
  code = std::move(*decoded);
  code.behaviour.unwindsOnClose = cpython::unwindsOnClose();
  info.unsupported = bytecode::unsupportedFeatures(code);
  for (unsigned local = info.firstFreeVariable; local < code.raw.localCount; ++local)
    if (info.localNames[local] == "__class__")
      info.classCell = local;
  findFrameInspection(*this);
}

PyObject *PythonCode::constant(int index) const {
  if (index >= bytecode::firstCommonConstant)
    return cpython::commonConstant(index - bytecode::firstCommonConstant);
  // A small int is never freed.
  return index >= bytecode::firstSmallInt
             ? Ref::steal(PyLong_FromLong(index - bytecode::firstSmallInt)).get()
             : PyTuple_GET_ITEM(codeObject()->co_consts, index);
}

bool isInstalled(PyObject *code) {
  std::string file = textOf(reinterpret_cast<PyCodeObject *>(code)->co_filename);
  PyObject *standardLibrary = PySys_GetObject("_stdlib_dir");
  llvm::StringRef path = file;
  return path.starts_with("<frozen ") || path.contains("/site-packages/") ||
         path.contains("/dist-packages/") ||
         (standardLibrary && path.starts_with(textOf(standardLibrary) + "/"));
}

unsigned parameterCountOf(PyObject *code) {
  auto *own = reinterpret_cast<PyCodeObject *>(code);
  return own->co_argcount + own->co_kwonlyargcount +
         std::popcount(unsigned(own->co_flags & (CO_VARARGS | CO_VARKEYWORDS)));
}

PyTypeObject *ownerOf(PyObject *method) {
  return Py_IS_TYPE(method, &PyMethodDescr_Type) || Py_IS_TYPE(method, &PyWrapperDescr_Type)
             ? PyDescr_TYPE(method)
             : nullptr;
}

std::string builtinName(PyObject *object) {
  if (std::string name = random::builtinName(object); !name.empty())
    return name;
  if (PyTypeObject *owner = ownerOf(object)) {
    llvm::StringRef name = owner->tp_name;
    bool isCore = (!name.contains('.') && !PyType_HasFeature(owner, Py_TPFLAGS_HEAPTYPE)) ||
                  name.consume_front("collections.");
    return isCore && name != "complex" ? name.str() + "." + textOf(PyDescr_NAME(object)) : "";
  }
  if (object == Py_Ellipsis)
    return "Ellipsis";
  if (PyType_Check(object)) {
    auto *type = reinterpret_cast<PyTypeObject *>(object);
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
        !llvm::StringRef(type->tp_name).contains('.'))
      return type->tp_name;
    // Outside Numba's own code, calling it gives a range.
    if (llvm::StringRef(type->tp_name) == "prange" && type->tp_dict &&
        textOf(PyDict_GetItemString(type->tp_dict, "__module__")) == "numba.misc.special")
      return "range";
  } else if (PyCFunction_Check(object)) {
    auto *function = reinterpret_cast<PyCFunctionObject *>(object);
    PyModuleDef *module = function->m_self && PyModule_Check(function->m_self)
                              ? PyModule_GetDef(function->m_self)
                              : nullptr;
    llvm::StringRef home = module ? module->m_name : "";
    // From 3.15 some of `math`'s functions are defined in its submodule `integer`.
    home = home.ends_with("integer") && home.contains("math") ? "math" : home;
    if (home == "builtins" || home == "math" || home == "cmath" || home == "_heapq" ||
        home == "_operator")
      return (home == "builtins" ? "" : home.ltrim('_').str() + ".") +
             std::string(function->m_ml->ml_name);
  }
  return numpy::builtinName(object);
}

} // namespace pvjit
