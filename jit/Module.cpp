// The module pvjit._native.
#include "Conversions.h"

#include "pvjit/Jit/JitFunction.h"
#include "pvjit/Jit/NativeModule.h"
#include "pvjit/Oracle/Oracle.h"
#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Transforms/Faults.h"

namespace pvjit {
namespace {

template <typename Items, typename Convert>
PyObject *toList(const Items &items, Convert convert) {
  Ref list = Ref::steal(PyList_New(0));
  for (const auto &item : items)
    if (Ref value = convert(item); !list || !value || PyList_Append(list.get(), value.get()) < 0)
      return nullptr;
  return list.release();
}

PyObject *textOrNone(const std::string &text) {
  return text.empty() ? Py_NewRef(Py_None) : toStr(text).release();
}

PyObject *wrap(PyObject * /*module*/, PyObject *arguments, PyObject *keywords) {
  PyObject *function = nullptr;
  std::optional<Options> options =
      PyArg_ParseTuple(arguments, "O:jit", &function) != 0 ? parseOptions(keywords) : std::nullopt;
  return options ? newJitFunction(function, *options).release() : nullptr;
}

PyObject *runIsolated(PyObject * /*module*/, PyObject *arguments) {
  PyObject *function = nullptr, *values = nullptr;
  unsigned runs = 0;
  if (PyArg_ParseTuple(arguments, "O!O!I", jitFunctionClass(), &function, &PyTuple_Type, &values,
                       &runs) == 0)
    return nullptr;
  std::optional<oracle::Trial> trial = oracle::runIsolated(
      *programOf(function),
      {PySequence_Fast_ITEMS(values), size_t(PyTuple_GET_SIZE(values)), nullptr}, runs);
  if (!trial)
    return nullptr;
  auto toFloat = [](double value) { return Ref::steal(PyFloat_FromDouble(value)); };
  return Py_BuildValue(
      "{sNsNsNsNsNsNsNsN}", "record", toDict(trial->record).release(), "explanation",
      toStr(explanation(trial->record, trial->details)).release(), "listing",
      toStr(trial->listing).release(), "ground_truth", textOrNone(trial->groundTruth),
      "ground_truth_error", textOrNone(trial->groundTruthError), "ground_truth_ended",
      PyBool_FromLong(int(trial->groundTruthEnded)), "cpython_ms",
      toList(trial->cpythonMs, toFloat), "native_ms", toList(trial->nativeMs, toFloat));
}

PyObject *buildInfo(PyObject * /*module*/, PyObject * /*unused*/) {
  return Py_BuildValue("{sssssssNsN}", "version", PVJIT_VERSION, "llvm", llvmVersion().c_str(),
                       "cpu", hostCpuName().c_str(), "faults", toList(faultNames(), toStr),
                       "passes", toList(optionalPasses(), toStr));
}

PyMethodDef functions[] = {{"wrap", reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(wrap)),
                            METH_VARARGS | METH_KEYWORDS, nullptr},
                           {"run_isolated", runIsolated, METH_VARARGS, nullptr},
                           {"build_info", buildInfo, METH_NOARGS, nullptr},
                           {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pvjit._native",
                          "pvjit's compiler, runtime and oracle.", -1, functions};

} // namespace

PyObject *createNativeModule() {
  Ref module = Ref::steal(PyModule_Create(&definition));
  bool isComplete =
      module && jitFunctionClass() && PyModule_AddType(module.get(), jitFunctionClass()) == 0 &&
      PyModule_AddObjectRef(module.get(), "GuardRuntimeError", guardErrorClass()) == 0 &&
      PyModule_AddObjectRef(module.get(), "CompileError", compileErrorClass()) == 0;
  return isComplete ? module.release() : nullptr;
}

} // namespace pvjit
