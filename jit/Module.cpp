// The module pvjit._native.
#include "Conversions.h"
#include "Hot/HotModule.h"
#include "OracleModule.h"

#include "pvjit/Jit/JitFunction.h"
#include "pvjit/Jit/NativeModule.h"
#include "pvjit/Pipeline/CodeCache.h"
#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Runtime/CPython.h"
#include "pvjit/Transforms/Faults.h"

namespace pvjit {
namespace {

PyObject *wrap(PyObject * /*module*/, PyObject *arguments, PyObject *keywords) {
  PyObject *function = nullptr;
  std::optional<Options> options =
      PyArg_ParseTuple(arguments, "O:jit", &function) != 0 ? parseOptions(keywords) : std::nullopt;
  static bool hasWarned = false;
  if (const char *failure = options ? cpython::selfTestFailure() : nullptr;
      failure && !std::exchange(hasWarned, true) &&
      PyErr_WarnFormat(PyExc_RuntimeWarning, 2, "%s, so functions run in the interpreter",
                       failure) < 0)
    return nullptr;
  return options ? newJitFunction(function, *options).release() : nullptr;
}

PyObject *buildInfo(PyObject * /*module*/, PyObject * /*unused*/) {
  return Py_BuildValue("{sssssssNsNsNsK}", "version", PVJIT_VERSION, "llvm", llvmVersion().c_str(),
                       "cpu", hostCpuName().c_str(), "faults", toList(faultNames(), toStr),
                       "passes", toList(optionalPasses(), toStr), "builtins",
                       toList(builtinNames(), toStr), "cache_limit",
                       static_cast<unsigned long long>(CodeCache::defaultLimit));
}

PyObject *cacheFolder(PyObject * /*module*/, PyObject * /*unused*/) {
  return PyUnicode_DecodeFSDefault(CodeCache::defaultFolder().c_str());
}

PyMethodDef functions[] = {{"cache_folder", cacheFolder, METH_NOARGS, nullptr},
                           {"wrap", asMethod(wrap), METH_VARARGS | METH_KEYWORDS, nullptr},
                           {"build_info", buildInfo, METH_NOARGS, nullptr},
                           {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pvjit._native",
                          "pvjit's compiler, runtime and oracle.", -1, functions};

} // namespace

PyObject *createNativeModule() {
  Ref module = Ref::steal(PyModule_Create(&definition));
  bool isComplete =
      module && addOracleFunctions(module.get()) && addHotFunctions(module.get()) &&
      jitFunctionClass() && PyModule_AddType(module.get(), jitFunctionClass()) == 0 &&
      PyModule_AddObjectRef(module.get(), "GuardRuntimeError", guardErrorClass()) == 0 &&
      PyModule_AddObjectRef(module.get(), "CompileError", compileErrorClass()) == 0;
  return isComplete ? module.release() : nullptr;
}

} // namespace pvjit
