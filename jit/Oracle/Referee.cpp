#include "Referee.h"

#include "Baseline/Baseline.h"
#include "Judge.h"
#include "Oracle/Process/Child.h"
#include "Oracle/Process/Sandbox.h"
#include "Oracle/Process/SharedMemory.h"
#include "Wire.h"

#include "pvjit/Runtime/CPython/CPython.h"

#include <csignal>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace pvjit::oracle {
namespace {

/// Cuts the ties that a fork leaves. Returns what went wrong, or "". It must use no Python.
std::string leaveProgram(Freedom freedom, Descriptors &descriptors) {
  // A crash is a finding, for no handler to see and no core file to record.
  for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGCHLD})
    std::signal(number, SIG_DFL);
  rlimit noCore{};
  setrlimit(RLIMIT_CORE, &noCore);
  // A signal for the program's whole group would reach one side only.
  if (freedom != Freedom::Unlimited)
    setpgid(0, 0);
  if (freedom != Freedom::Confined)
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  redirectToMemory(STDOUT_FILENO);
  redirectToMemory(STDERR_FILENO);
  if (!descriptors.list() || !unshareMemory())
    return std::string("/proc or memory is lacking: ") + strerror(errno);
  return freedom == Freedom::Unlimited ? "" : enterSandbox(descriptors);
}

void prepareInterpreter(const Ref &randomState) {
  PyOS_AfterFork_Child();
  baseline::stop();
  // Forking seeds `random` afresh, which would undo a program's own seed.
  if (randomState)
    importModule("random").attribute("setstate")(randomState);
  PySys_SetObject("dont_write_bytecode", Py_True);
  // The collector's callbacks would note when it runs, which may differ between the sides.
  importModule("gc").attribute("callbacks").attribute("clear")();
  // What the oracle itself uses has to be there before the census.
  for (const char *module : {"io", "warnings", "_signal"})
    importModule(module);
  PyErr_Clear();
}

} // namespace

std::optional<Finding> runExperiment(const Experiment &experiment) {
  cpython::Headroom headroom;
  Ref randomState =
      Ref::borrow(PyDict_GetItemString(PyImport_GetModuleDict(), "random")).attribute("getstate")();
  PyErr_Clear();
  bool hasOtherThreads = cpython::hasOtherThreads(PyThreadState_Get());
  Ending ending = forkProgram([&] {
    Descriptors descriptors;
    Finding finding;
    if (std::string problem = leaveProgram(experiment.freedom, descriptors); !problem.empty()) {
      finding.needsFreedom = true;
      finding.detail = "the call cannot be confined here (" + problem + ")";
      return toWire(finding);
    }
    prepareInterpreter(randomState);
    finding = judge(experiment, descriptors, hasOtherThreads);
    return toWire(finding);
  });
  if (ending.kind == Ending::Interrupted)
    return std::nullopt;
  if (ending.kind == Ending::Reported)
    return fromWire<Finding>(std::move(ending.text));
  return Finding{.detail = "the oracle's process " + ending.text};
}

} // namespace pvjit::oracle
