// The oracle for a running program.
#include "Referee.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::oracle {
namespace {

bool fitsSignature(Program &program, CallArguments arguments) {
  return BoundArguments().bind(program.function, program.source.get(), arguments.values,
                               arguments.count, arguments.names);
}

/// `model.step.verify(dt)` reaches the plain function, which may then take `dt` for `self`.
bool lacksInstance(Program &program, CallArguments arguments) {
  auto *code = reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(program.function));
  std::string name = textOf(code->co_qualname);
  auto [owner, method] = llvm::StringRef(name).rsplit('.');
  if (method.empty() || owner.ends_with("<locals>") || code->co_argcount == 0 ||
      arguments.count == 0 ||
      !llvm::is_contained({"self", "cls"},
                          cpython::localNames(reinterpret_cast<PyObject *>(code)).front()))
    return false;
  PyObject *first = arguments.values[0];
  PyObject *bases =
      (PyType_Check(first) ? reinterpret_cast<PyTypeObject *>(first) : Py_TYPE(first))->tp_mro;
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(bases); ++index)
    if (textOf(Ref::borrow(PyTuple_GET_ITEM(bases, index)).attribute("__qualname__").get()) ==
        owner)
      return false;
  std::vector<PyObject *> values = {Py_None};
  values.insert(values.end(), arguments.values, arguments.values + arguments.total());
  return fitsSignature(program, {values.data(), arguments.count + 1, arguments.names});
}

/// The native side's calls count as the program's own. Its compilations are gone with it.
void countCalls(Stats &stats, const Stats &before, const Stats &after) {
  for (auto count : {&Stats::nativeCalls, &Stats::completedCalls, &Stats::fallbackCalls,
                     &Stats::unsupportedExits, &Stats::deoptCount, &Stats::overflowCount})
    stats.*count += after.*count - before.*count;
}

} // namespace

bool verify(Program &program, CallArguments arguments) {
  if (program.options.fallback &&
      (!fitsSignature(program, arguments) || lacksInstance(program, arguments))) {
    PyErr_Format(PyExc_TypeError,
                 "%s() cannot be verified, as the arguments do not fit it. For a method, give "
                 "the instance first: obj.method.verify(obj, ...)",
                 program.record().name.c_str());
    return false;
  }
  // Compiled before the fork, so that the program has the very code that is verified.
  if (!program.compileFor(arguments))
    return false;
  if (isInSide() || program.verdict.status == OracleStatus::Mismatch)
    return true;
  if (!program.record().compiled || cpython::isTracing(PyThreadState_Get())) {
    program.verdict.add(OracleStatus::NotRun, "no native code would run");
    return true;
  }
  Stats before = program.stats;
  std::optional<Finding> finding = runExperiment({program, arguments});
  if (!finding)
    return false;
  finding->addTo(program.verdict);
  if (finding->hasNativeRecord)
    countCalls(program.stats, before, finding->results.explained.record.stats);
  return true;
}

PyObject *callVerified(Program &program, CallArguments arguments) {
  if (isInSide())
    return program.call(arguments);
  Stats before = program.stats;
  std::optional<Finding> finding = runExperiment({program, arguments});
  if (!finding)
    return nullptr;
  finding->addTo(program.verdict);
  if (finding->status == OracleStatus::Passed)
    return program.call(arguments);
  if (finding->hasNativeRecord)
    countCalls(program.stats, before, finding->results.explained.record.stats);
  // The call comes first, in case warnings are errors.
  Ref result = Ref::steal(runReference(program.function, arguments));
  if (finding->status != OracleStatus::Mismatch)
    return result.release();
  Ref raised = cpython::takeException();
  if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                       "pvjit: Oracle mismatch: compiled result differs from CPython in %s(): %s",
                       program.record().name.c_str(), program.verdict.detail.c_str()) < 0)
    return nullptr;
  if (raised)
    cpython::raise(std::move(raised));
  return result.release();
}

} // namespace pvjit::oracle
