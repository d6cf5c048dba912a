// The oracle's functions in pvjit._native. A snapshot is bytes there, so that it can be pickled.
#include "OracleModule.h"

#include "Conversions.h"
#include "Oracle/CopiedArguments.h"
#include "Oracle/State/Photographer.h"
#include "Oracle/Wire.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit {
namespace {

using namespace oracle;

PyObject *textOrNone(const std::string &text) {
  return text.empty() ? Py_NewRef(Py_None) : toStr(text).release();
}

PyObject *toBytes(Snapshot snapshot) {
  std::string bytes = toWire(snapshot);
  return PyBytes_FromStringAndSize(bytes.data(), Py_ssize_t(bytes.size()));
}

Snapshot fromBytes(PyObject *bytes) {
  return fromWire<Snapshot>(std::string(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)));
}

CallArguments positional(PyObject *tuple) {
  return {PySequence_Fast_ITEMS(tuple), size_t(PyTuple_GET_SIZE(tuple)), nullptr};
}

PyObject *runIsolatedFunction(PyObject * /*module*/, PyObject *arguments, PyObject *keywords) {
  const char *names[] = {"", "", "", "timed", "confined", "advice", nullptr};
  PyObject *function = nullptr, *values = nullptr, *advice = nullptr;
  unsigned runs = 0;
  int isTimed = 0, isConfined = 0;
  if (PyArg_ParseTupleAndKeywords(arguments, keywords, "OO!I|$ppU", const_cast<char **>(names),
                                  &function, &PyTuple_Type, &values, &runs, &isTimed, &isConfined,
                                  &advice) == 0)
    return nullptr;
  Program *program = programOf(function);
  if (!program)
    return PyErr_Format(PyExc_TypeError, "run_isolated() needs a jitted function");
  std::optional<Results> results =
      runIsolated(*program, positional(values),
                  {runs, isTimed != 0, isConfined != 0, advice ? textOf(advice) : ""});
  if (!results)
    return nullptr;
  const auto &[record, details, annotations, listing] = results->explained;
  const GroundTruth &truth = results->truth;
  auto toFloat = [](double value) { return Ref::steal(PyFloat_FromDouble(value)); };
  return Py_BuildValue(
      "{sNsNsNsNsNsNsNsNsNsI}", "record", toDict(record).release(), "explanation",
      toExplanation(record, details, annotations).release(), "listing", toStr(listing).release(),
      "ground_truth", textOrNone(truth.repr), "ground_truth_json", textOrNone(truth.json),
      "ground_truth_error", textOrNone(truth.error), "ground_truth_failed",
      PyBool_FromLong(int(truth.hasFailed)), "cpython_ms", toList(results->cpythonMs, toFloat),
      "native_ms", toList(results->nativeMs, toFloat), "warm_up_runs", results->warmUpRuns);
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

PyObject *copyArgumentsFunction(PyObject * /*module*/, PyObject *arguments) {
  PyObject *values = nullptr;
  if (PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &values) == 0)
    return nullptr;
  return copyArguments(values).release();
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
  return Py_BuildValue("{sNsNsksNsN}", "difference", describe(agreement.difference), "doubt",
                       textOrNone(agreement.doubt), "tolerated", agreement.tolerated,
                       "one_sided_keys", toList(agreement.oneSidedKeys, toStr), "ignored_keys",
                       toList(agreement.ignoredKeys, toStr));
}

PyMethodDef functions[] = {
    {"run_isolated", asMethod(runIsolatedFunction), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"observe", asMethod(observeCall), METH_VARARGS | METH_KEYWORDS, nullptr},
    {"snapshot", takeSnapshot, METH_O, nullptr},
    {"copy_arguments", copyArgumentsFunction, METH_VARARGS, nullptr},
    {"compare", asMethod(compareSnapshots), METH_VARARGS | METH_KEYWORDS, nullptr},
    {}};

} // namespace

bool addOracleFunctions(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

} // namespace pvjit
