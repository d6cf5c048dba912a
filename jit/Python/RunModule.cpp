#include "RunModule.h"

#include "Baseline/Baseline.h"
#include "Conversions.h"
#include "Reports/RunReport.h"
#include "Tiering/Run/Profile.h"
#include "Tiering/Run/Sampler.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit {
namespace {

template <auto Function, auto... Arguments>
PyObject *action(PyObject * /*module*/, PyObject * /*unused*/) {
  Function(Arguments...);
  Py_RETURN_NONE;
}

PyObject *start(PyObject * /*module*/, PyObject * /*unused*/) {
  // Probed now, because the sampler must run no Python code.
  if (!cpython::probeGeneratorClosing())
    return nullptr;
  baseline::start();
  Py_RETURN_NONE;
}

PyObject *hotRecords(PyObject * /*module*/, PyObject * /*unused*/) {
  return toList(hot::allHotFunctions(),
                [](const auto &hotFunction) { return hot::reportOn(*hotFunction); });
}

PyMethodDef functions[] = {
    {"start_profiling", start, METH_NOARGS, nullptr},
    {"stop_profiling", action<baseline::stop>, METH_NOARGS, nullptr},
    {"hot_records", hotRecords, METH_NOARGS, nullptr},
    {"release_hot_code", action<hot::releaseHotFunctions>, METH_NOARGS, nullptr},
    {"before_fork", action<hot::sampler::beforeFork>, METH_NOARGS, nullptr},
    {"after_fork_in_parent", action<hot::sampler::afterFork, false>, METH_NOARGS, nullptr},
    {"after_fork_in_child", action<hot::sampler::afterFork, true>, METH_NOARGS, nullptr},
    {}};

} // namespace

bool addHotFunctions(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

} // namespace pvjit
