#include "Side.h"

#include "Capture.h"
#include "Oracle/Process/Child.h"
#include "Oracle/Process/OutsideWatch.h"
#include "Oracle/Process/Sandbox.h"
#include "Oracle/Process/SharedMemory.h"
#include "Oracle/State/Photographer.h"
#include "Oracle/State/Settings.h"

#include "pvjit/Pipeline/Job.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include <fmt/format.h>

#include <cmath>
#include <random>
#include <thread>

#include <malloc.h>
#include <unistd.h>

namespace pvjit::oracle {
namespace {

bool isSide = false;

/// The value as JSON, or "" if that cannot hold it exactly.
std::string jsonOf(Ref value) {
  // Not a long double, which stays what it is, nor a time, which may become an int.
  if (kindOf(Py_TYPE(value.get())) == Kind::NumPyScalar && !isWrittenInPython(Py_TYPE(value.get())))
    if (Ref kind = value.attribute("dtype").attribute("kind");
        kind && llvm::StringRef("biuf").contains(textOf(kind.get())))
      value = value.attribute("item")();
  PyObject *object = value.get();
  if (!object || object == Py_None || PyBool_Check(object))
    return !object ? "" : object == Py_None ? "null" : object == Py_True ? "true" : "false";
  bool isNumber = PyLong_CheckExact(object) ||
                  (PyFloat_CheckExact(object) && std::isfinite(PyFloat_AS_DOUBLE(object)));
  Ref text = Ref::steal(isNumber ? PyObject_Repr(object) : nullptr);
  return text ? textOf(text.get()) : "";
}

GroundTruth groundTruthOf(const Outcome &outcome) {
  if (outcome.result) {
    GroundTruth truth{.repr = reprOf(outcome.result.get()), .json = jsonOf(outcome.result)};
    PyErr_Clear();
    return truth;
  }
  std::string message = textOf(outcome.exception.get());
  return {.error = Py_TYPE(outcome.object())->tp_name + (message.empty() ? "" : ": " + message)};
}

std::string excuseFor(const Outcome &outcome) {
  // Where these errors are raised is not promised, and the last two are pvjit's own.
  for (PyObject *type :
       {PyExc_RecursionError, PyExc_MemoryError, guardErrorClass(), compileErrorClass()})
    if (outcome.exception && PyErr_GivenExceptionMatches(outcome.exception.get(), type) != 0)
      return fmt::format("a run ended in {}", Py_TYPE(outcome.object())->tp_name);
  return "";
}

Snapshot bytesSnapshot(std::string label, const std::string &bytes) {
  Ref object = Ref::steal(PyBytes_FromStringAndSize(bytes.data(), Py_ssize_t(bytes.size())));
  return Photographer().take(std::move(label), object.get());
}

void addState(Run &run, const Start &start, const Outcome &outcome) {
  run.changed = start.census.findChanges(outcome.object());
  llvm::copy_if(start.secretive, std::back_inserter(run.changed),
                [&](uint32_t index) { return start.census.objectAt(index); });
  llvm::sort(run.changed);
  run.changed.erase(llvm::unique(run.changed), run.changed.end());

  // Pickling may warn.
  Capture unheard;
  Photographer photographer(&start.census);
  run.call.children.push_back(photographer.take(outcome.label(), outcome.object()));
  for (uint32_t index : run.changed)
    run.contents.push_back(photographer.takeContents(index));
  run.call.children.push_back(photographer.take("settings", readSettings().get()));
  unheard.finish();
}

void addOutside(Run &run, const Start &start) {
  std::vector<Snapshot> &parts = run.call.children;
  for (auto [stream, name] : {std::pair{stdout, "stdout"}, {stderr, "stderr"}}) {
    std::fflush(stream);
    parts.push_back(bytesSnapshot(fmt::format("the process's {}", name),
                                  takeWritten(stream == stdout ? STDOUT_FILENO : STDERR_FILENO)));
  }
  parts.push_back({"open files", "positions", start.descriptors.positions()});
  Snapshot changes{"changes to files", "list"};
  for (auto [index, change] : llvm::enumerate(takeFileChanges()))
    changes.children.push_back(bytesSnapshot(fmt::format("[{}]", index), change));
  parts.push_back(std::move(changes));
}

std::vector<std::string> modulesBeyond(const Ref &known) {
  std::vector<std::string> names;
  PyObject *name = nullptr, *module = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(PyImport_GetModuleDict(), &at, &name, &module) != 0;)
    if (PySet_Contains(known.get(), name) == 0)
      names.push_back(textOf(name));
  return names;
}

void isolate(const Experiment &experiment, const Start &start) {
  isSide = true;
  redirectToMemory(STDOUT_FILENO);
  redirectToMemory(STDERR_FILENO);
  start.descriptors.reopenFiles(experiment.freedom != Freedom::Confined);
  if (!unshareMemory())
    stopChild("could not be given its own copy of shared memory");
  if (experiment.freedom != Freedom::Unlimited &&
      !tightenSandbox(experiment.freedom == Freedom::Files))
    stopChild("could not be confined");
}

} // namespace

SideReport runSide(const Experiment &experiment, const Start &start, Side side) {
  isolate(experiment, start);
  std::optional<OutsideWatch> watch;
  if (experiment.freedom == Freedom::Unlimited)
    watch.emplace();
  Program &program = experiment.program;
  Ref modules = Ref::steal(PySet_New(PyImport_GetModuleDict()));
  SideReport report;
  while (report.runs.size() < experiment.runs) {
    bool isFirst = report.runs.empty();
    Run &run = report.runs.emplace_back();
    bool showsState = !experiment.isTimed || report.runs.size() == experiment.runs;
    uint64_t versions = program.stats.versions();
    Capture capture;
    Outcome outcome = timeCall([&] {
      return side == Side::Native ? program.call(experiment.arguments)
                                  : runReference(program.function, experiment.arguments);
    });
    if (Job::anyIsRunning() || program.stats.versions() != versions)
      report.warmUpRuns = report.runs.size();
    // The next run can then install what this one has begun.
    while (experiment.isTimed && Job::anyIsRunning())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    // When the collector runs may differ between the sides, but not what a full collection leaves.
    if (showsState)
      importModule("gc").attribute("collect")();
    std::array printed = capture.finish();
    run.milliseconds = outcome.milliseconds;
    if (std::string excuse = excuseFor(outcome); !excuse.empty())
      report.excuse = excuse;
    // Before the oracle itself draws on anything.
    report.hasDrawnEntropy = hasDrawnEntropy() || watch;
    report.hasReachedOutside = watch && watch->hasSeenAnything();
    report.imported = modulesBeyond(modules);
    if (showsState)
      addState(run, start, outcome);
    else
      run.call.children.push_back(Photographer().take(outcome.label(), outcome.object()));
    llvm::move(printed, std::back_inserter(run.call.children));
    run.call.children.push_back(capture.warnings());
    addOutside(run, start);
    report.hasChangedFiles |= !run.call.children.back().children.empty();
    if (isFirst && experiment.isForPeople)
      report.truth = groundTruthOf(outcome);
  }
  report.explained.record = program.record();
  if (side == Side::Native && experiment.isForPeople)
    report.explained = {program.record(), program.details(), program.annotations(),
                        program.listing()};
  return report;
}

bool isInSide() { return isSide; }

void perturbAllocators(unsigned seed) {
  std::minstd_rand random(seed + 1);
  mallopt(M_PERTURB, int(1 + (seed * 37 % 255)));
  // Nothing that is made here is freed. The counts are enough to empty the lists of spare objects.
  constexpr size_t largestSpare = 1024, step = 16;
  for (size_t size = step; size <= largestSpare; size += step)
    for (size_t count = 8 + (random() % 32); count > 0; --count)
      PyObject_Malloc(size);
  for (size_t count = 100 + (random() % 32); count > 0; --count)
    Py_BuildValue("([]{}d)", 0.5);
  // NumPy keeps seven blocks of each small size.
  Ref empty = numpy::isLoaded() ? importModule("numpy").attribute("empty") : Ref();
  for (size_t size = 1; empty && size < largestSpare; ++size)
    for (int count = 0; count < 7; ++count)
      PyObject_CallFunction(empty.get(), "ns", Py_ssize_t(size), "u1");
}

} // namespace pvjit::oracle
