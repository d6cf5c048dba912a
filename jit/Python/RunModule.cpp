#include "RunModule.h"

#include "Baseline/Baseline.h"
#include "Conversions.h"
#include "Reports/RunReport.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit {
namespace {

template <void (*Function)()>
PyObject *action(PyObject * /*module*/, PyObject * /*unused*/) {
  Function();
  Py_RETURN_NONE;
}

PyObject *start(PyObject * /*module*/, PyObject *isEager) {
  // Probed now, because the optimiser must run no Python code.
  if (!cpython::probeGeneratorClosing())
    return nullptr;
  baseline::isEager = isEager == Py_True;
  baseline::start();
  Py_RETURN_NONE;
}

PyObject *hasBaselineCode(PyObject * /*module*/, PyObject *code) {
  return PyBool_FromLong(long(PyCode_Check(code) && baseline::hasCompiled(code)));
}

PyObject *hotRecords(PyObject * /*module*/, PyObject * /*unused*/) {
  return toList(tiering::allHotFunctions(),
                [](tiering::HotFunction *hot) { return tiering::reportOn(*hot); });
}

PyMethodDef functions[] = {
    {"start_tiers", start, METH_O, nullptr},
    {"stop_tiers", action<baseline::stop>, METH_NOARGS, nullptr},
    {"has_baseline_code", hasBaselineCode, METH_O, nullptr},
    {"keep_accounts", action<tiering::keepAccounts>, METH_NOARGS, nullptr},
    {"hot_records", hotRecords, METH_NOARGS, nullptr},
    {"release_hot_code", action<tiering::releaseHotFunctions>, METH_NOARGS, nullptr},
    {}};

} // namespace

bool addHotFunctions(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

} // namespace pvjit
