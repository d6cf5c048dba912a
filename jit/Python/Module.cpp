// The module pvjit._native.
#include "CallersModule.h"
#include "Compile/Environment.h"
#include "Conversions.h"
#include "OracleModule.h"
#include "RunModule.h"

#include "Dispatch/Trampoline.h"
#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Jit/Python/NativeModule.h"
#include "pvjit/Pipeline/CodeCache.h"
#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Pipeline/Cpu.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Transforms/Testing/Faults.h"

namespace pvjit {
namespace {

PyObject *wrap(PyObject * /*module*/, PyObject *arguments, PyObject *keywords) {
  PyObject *function = nullptr;
  std::optional<Options> options =
      PyArg_ParseTuple(arguments, "O:jit", &function) != 0 ? parseOptions(keywords) : std::nullopt;
  if (const std::string &refusal = Cpu::target().refusal; options && !refusal.empty())
    return PyErr_Format(PyExc_ValueError, "%s", refusal.c_str());
  static bool hasWarned = false;
  if (const char *failure = options ? cpython::selfTestFailure() : nullptr;
      failure && !std::exchange(hasWarned, true) &&
      PyErr_WarnFormat(PyExc_RuntimeWarning, 2, "%s, so functions run in the interpreter",
                       failure) < 0)
    return nullptr;
  return options ? newJitFunction(function, *options).release() : nullptr;
}

PyObject *isJitted(PyObject * /*module*/, PyObject *object) {
  return PyBool_FromLong(int(programOf(object) != nullptr));
}

PyObject *rebuildHook(PyObject * /*module*/, PyObject *arguments) {
  PyObject *source = nullptr, *keywords = nullptr;
  std::optional<Options> options =
      PyArg_ParseTuple(arguments, "O!O!", &PyCode_Type, &source, &PyDict_Type, &keywords) != 0
          ? parseOptions(keywords)
          : std::nullopt;
  return options ? newHook(source, *options).release() : nullptr;
}

PyObject *rebuildMembers(PyObject * /*module*/, PyObject *arguments) {
  PyObject *trampoline = nullptr, *original = nullptr;
  return PyArg_ParseTuple(arguments, "OO", &trampoline, &original) != 0
             ? newMembers(trampoline, original).release()
             : nullptr;
}

PyObject *buildInfo(PyObject * /*module*/, PyObject * /*unused*/) {
  return Py_BuildValue("{sssssssNsNsNsNsK}", "version", PVJIT_VERSION, "llvm",
                       llvmVersion().c_str(), "cpu", Cpu::target().name.c_str(), "cpu_refusal",
                       PyUnicode_DecodeFSDefault(Cpu::target().refusal.c_str()), "faults",
                       toList(faultNames(), toStr), "passes", toList(optionalPasses(), toStr),
                       "builtins", toList(builtinNames(), toStr), "cache_limit",
                       static_cast<unsigned long long>(CodeCache::defaultLimit));
}

PyObject *cacheFolder(PyObject * /*module*/, PyObject * /*unused*/) {
  return PyUnicode_DecodeFSDefault(CodeCache::defaultFolder().c_str());
}

PyMethodDef functions[] = {{"cache_folder", cacheFolder, METH_NOARGS, nullptr},
                           {"wrap", asMethod(wrap), METH_VARARGS | METH_KEYWORDS, nullptr},
                           {"is_jitted", isJitted, METH_O, nullptr},
                           {"rebuild_hook", rebuildHook, METH_VARARGS, nullptr},
                           {"rebuild_members", rebuildMembers, METH_VARARGS, nullptr},
                           {"build_info", buildInfo, METH_NOARGS, nullptr},
                           {}};

/// Shares no object with another interpreter.
bool addStandIns(PyObject *module, const char *reason) {
  Ref names = importModule("pvjit._stand_ins").attribute("stand_ins")(toStr(reason));
  return names && PyDict_Update(PyModule_GetDict(module), names.get()) == 0;
}

/// It is filled here, and not in a second phase, since `pvjit run` loads it without importlib.
PyObject *create(PyObject *specification, PyModuleDef * /*definition*/) {
  Ref name = Ref::borrow(specification).attribute("name");
  Ref module = Ref::steal(name ? PyModule_NewObject(name.get()) : nullptr);
  if (const char *reason = module ? whyNotThisInterpreter() : nullptr)
    return addStandIns(module.get(), reason) ? module.release() : nullptr;
  bool isComplete =
      module && PyModule_AddFunctions(module.get(), functions) == 0 &&
      addOracleFunctions(module.get()) && addHotFunctions(module.get()) &&
      addCallerFunctions(module.get()) &&
      PyModule_AddObjectRef(module.get(), "GuardRuntimeError", guardErrorClass()) == 0 &&
      PyModule_AddObjectRef(module.get(), "CompileError", compileErrorClass()) == 0;
  return isComplete ? module.release() : nullptr;
}

PyModuleDef_Slot slots[] = {{Py_mod_create, reinterpret_cast<void *>(create)},
#ifdef Py_mod_multiple_interpreters
                            {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
                            {}};

PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                          .m_name = "pvjit._native",
                          .m_doc = "pvjit's compiler, runtime and oracle.",
                          .m_slots = slots};

} // namespace

PyObject *createNativeModule() { return PyModuleDef_Init(&definition); }

} // namespace pvjit
