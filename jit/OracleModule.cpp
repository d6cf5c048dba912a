// The oracle's functions in pvjit._native. A snapshot is bytes there, so that it can be pickled.
#include "OracleModule.h"

#include "Conversions.h"
#include "Oracle/StartingState.h"
#include "Oracle/Wire.h"

#include "pvjit/Jit/JitFunction.h"
#include "pvjit/Runtime/CPython.h"

namespace pvjit {
namespace {

using namespace oracle;

PyObject *textOrNone(const std::string &text) {
  return text.empty() ? Py_NewRef(Py_None) : toStr(text).release();
}

PyObject *toBytes(Snapshot snapshot) {
  Wire wire;
  wire(snapshot);
  return PyBytes_FromStringAndSize(wire.bytes.data(), Py_ssize_t(wire.bytes.size()));
}

Snapshot fromBytes(PyObject *bytes) {
  Snapshot snapshot;
  Wire(std::string(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)))(snapshot);
  return snapshot;
}

CallArguments positional(PyObject *tuple) {
  return {PySequence_Fast_ITEMS(tuple), size_t(PyTuple_GET_SIZE(tuple)), nullptr};
}

PyObject *runIsolatedFunction(PyObject * /*module*/, PyObject *arguments) {
  PyObject *function = nullptr, *values = nullptr;
  unsigned runs = 0;
  if (PyArg_ParseTuple(arguments, "O!O!I", jitFunctionClass(), &function, &PyTuple_Type, &values,
                       &runs) == 0)
    return nullptr;
  std::optional<Trial> trial = runIsolated(*programOf(function), positional(values), runs);
  if (!trial)
    return nullptr;
  auto toFloat = [](double value) { return Ref::steal(PyFloat_FromDouble(value)); };
  return Py_BuildValue(
      "{sNsNsNsNsNsNsNsN}", "record", toDict(trial->record).release(), "explanation",
      toExplanation(trial->record, trial->details, trial->annotations).release(), "listing",
      toStr(trial->listing).release(), "ground_truth", textOrNone(trial->groundTruth),
      "ground_truth_error", textOrNone(trial->groundTruthError), "ground_truth_ended",
      PyBool_FromLong(int(trial->groundTruthEnded)), "cpython_ms",
      toList(trial->cpythonMs, toFloat), "native_ms", toList(trial->nativeMs, toFloat));
}

PyObject *observeCall(PyObject * /*module*/, PyObject *arguments, PyObject *keywords) {
  const char *names[] = {"", "", "interpreted", nullptr};
  PyObject *function = nullptr, *values = nullptr;
  int interpreted = 0;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "OO!|$p", const_cast<char **>(names),
                                  &function, &PyTuple_Type, &values, &interpreted) == 0)
    return nullptr;
  CallArguments call = positional(values);
  Observation seen = observe(
      [&] { return interpreted != 0 ? runReference(function, call) : call.passTo(function); },
      call);
  if (seen.exception &&
      PyErr_GivenExceptionMatches(seen.exception.get(), PyExc_KeyboardInterrupt) != 0) {
    cpython::raise(std::move(seen.exception));
    return nullptr;
  }
  return Py_BuildValue("{sNsOsOsd}", "snapshot", toBytes(std::move(seen.snapshot)), "result",
                       seen.result ? seen.result.get() : Py_None, "exception",
                       seen.exception ? seen.exception.get() : Py_None, "milliseconds",
                       seen.milliseconds);
}

PyObject *takeSnapshot(PyObject * /*module*/, PyObject *object) {
  return toBytes(Photographer().take("", object));
}

PyObject *copyArguments(PyObject * /*module*/, PyObject *arguments) {
  PyObject *values = nullptr;
  if (PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &values) == 0)
    return nullptr;
  std::optional<CopiedArguments> copied = CopiedArguments::of(positional(values));
  return copied ? PyList_AsTuple(copied->list()) : nullptr;
}

PyObject *describe(const std::optional<Difference> &difference) {
  if (!difference)
    return Py_NewRef(Py_None);
  return Py_BuildValue("{sNsNsNsksN}", "path", toStr(difference->path).release(), "expected",
                       toStr(difference->expected).release(), "actual",
                       toStr(difference->actual).release(), "count", difference->count, "text",
                       toStr(difference->str()).release());
}

PyObject *compareSnapshots(PyObject * /*module*/, PyObject *arguments, PyObject *keywords) {
  const char *names[] = {"", "", "rtol", "atol", "none_is_nan", "by_key", "ignore_keys", nullptr};
  PyObject *expected = nullptr, *actual = nullptr, *patterns = nullptr;
  Leniency leniency;
  int noneIsNan = 0, byKey = 0;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "SS|$ddppO!", const_cast<char **>(names),
                                  &expected, &actual, &leniency.relative, &leniency.absolute,
                                  &noneIsNan, &byKey, &PyTuple_Type, &patterns) == 0)
    return nullptr;
  leniency.noneIsNan = noneIsNan != 0;
  leniency.byKey = byKey != 0;
  for (Py_ssize_t index = 0; patterns && index < PyTuple_GET_SIZE(patterns); ++index)
    leniency.ignoredKeys.push_back(textOf(PyTuple_GET_ITEM(patterns, index)));
  Agreement agreement = compare(fromBytes(expected), fromBytes(actual), leniency);
  return Py_BuildValue("{sNsksNsN}", "difference", describe(agreement.difference), "tolerated",
                       agreement.tolerated, "one_sided_keys", toList(agreement.oneSidedKeys, toStr),
                       "ignored_keys", toList(agreement.ignoredKeys, toStr));
}

PyMethodDef functions[] = {
    {"run_isolated", runIsolatedFunction, METH_VARARGS, nullptr},
    {"observe", asMethod(observeCall), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"snapshot", takeSnapshot, METH_O, nullptr},
    {"copy_arguments", copyArguments, METH_VARARGS, nullptr},
    {"compare", asMethod(compareSnapshots), METH_VARARGS | METH_KEYWORDS, nullptr},
    {}};

} // namespace

bool addOracleFunctions(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

} // namespace pvjit
